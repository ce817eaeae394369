//! Whether the machine has room: memory for the model, and disk for the journal.

use std::path::Path;

use indicatif::HumanBytes;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::report::{Report, Verdict};

/// A rule of thumb for the engine's buffers, beside the weights and a context of about their size.
const ENGINE_OVERHEAD_BYTES: u64 = 256 << 20;
const DISK_LEAST_BYTES: u64 = 64 << 20;
const DISK_COMFORTABLE_BYTES: u64 = 1 << 30;

pub fn memory(model_bytes: u64, report: &mut Report) {
    let Some(mut system) = report.need("memory", System::new(), "make /proc readable") else { return };
    system.refresh_memory();
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let (limit_bytes, whose) = match cgroup.map(|cgroup| cgroup.total_memory) {
        Some(limit_bytes) if limit_bytes < system.total_memory() => (limit_bytes, "this cgroup"),
        _ => (system.total_memory(), "this machine"),
    };
    let found = format!("{whose} has {} for a model of {}", HumanBytes(limit_bytes), HumanBytes(model_bytes));
    report.add("memory", memory_verdict(limit_bytes, model_bytes), found);
}

fn memory_verdict(limit_bytes: u64, model_bytes: u64) -> Verdict<'static> {
    const REMEDY: &str = "allow at least twice the model's size plus 256 MiB, or choose a smaller --model";
    match limit_bytes.saturating_sub(ENGINE_OVERHEAD_BYTES) / model_bytes.max(1) {
        0 => Verdict::Fail(REMEDY),
        1 => Verdict::Warn(REMEDY),
        _ => Verdict::Ok,
    }
}

pub fn disk(data_dir: &Path, report: &mut Report) -> Option<()> {
    let remedy = "make the data folder with `mbongo-worker init`, and run this as its owner";
    let in_folder = |error: &dyn std::error::Error| format!("cannot write in {}: {error}", data_dir.display());
    report.need("disk", tempfile::tempfile_in(data_dir).map_err(|error| in_folder(&error)), remedy)?;
    let space = report.need("disk", nix::sys::statvfs::statvfs(data_dir).map_err(|error| in_folder(&error)), remedy)?;
    let free_bytes = space.blocks_available() * space.fragment_size();
    let remedy = "free some space; on a full disk the host pauses";
    let verdict = match free_bytes {
        0..DISK_LEAST_BYTES => Verdict::Fail(remedy),
        DISK_LEAST_BYTES..DISK_COMFORTABLE_BYTES => Verdict::Warn(remedy),
        _ => Verdict::Ok,
    };
    report.add("disk", verdict, format!("{} free in {}", HumanBytes(free_bytes), data_dir.display()));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_that_cannot_hold_the_weights_fails_and_a_tight_one_warns() {
        let of_gib = |limit: u64| memory_verdict(limit << 30, 2_500_000_000);
        assert!(matches!([of_gib(2), of_gib(4), of_gib(8)], [Verdict::Fail(_), Verdict::Warn(_), Verdict::Ok]));
    }
}
