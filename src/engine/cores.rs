//! How many threads an engine should get. Its threads wait for each other at every step, so one on an efficiency
//! core, or on the second thread of a busy core, slows them all.

use std::{collections::HashSet, fs, num::NonZeroUsize, path::Path};

use nix::{
    sched::{CpuSet, sched_getaffinity},
    unistd::Pid,
};

/// The physical performance cores that this process may use.
pub fn usable() -> usize {
    let quota = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let Ok(affinity) = sched_getaffinity(Pid::from_raw(0)) else { return quota };
    let allowed: Vec<_> = (0..CpuSet::count()).filter(|cpu| affinity.is_set(*cpu) == Ok(true)).collect();
    performance_cores(Path::new("/sys/devices"), &allowed).clamp(1, quota)
}

/// Efficiency cores count only where no other is allowed.
fn performance_cores(devices: &Path, allowed: &[usize]) -> usize {
    let read = |cpu: usize, name: &str| fs::read_to_string(devices.join(format!("system/cpu/cpu{cpu}/{name}"))).ok();
    // Intel lists its efficiency cores. Arm rates every core, and its little ones come to under half of the best.
    let atoms = fs::read_to_string(devices.join("cpu_atom/cpus")).unwrap_or_default();
    let capacity = |cpu: usize| read(cpu, "cpu_capacity")?.trim().parse::<u32>().ok();
    let best = allowed.iter().filter_map(|cpu| capacity(*cpu)).max().unwrap_or_default();
    let is_efficient = |cpu: usize| lists(&atoms, cpu) || capacity(cpu).is_some_and(|capacity| 2 * capacity < best);

    let (efficient, fast): (Vec<usize>, Vec<usize>) = allowed.iter().partition(|cpu| is_efficient(**cpu));
    let chosen = if fast.is_empty() { efficient } else { fast };
    let core_of = |cpu: usize| read(cpu, "topology/thread_siblings_list").unwrap_or_else(|| cpu.to_string());
    chosen.into_iter().map(core_of).collect::<HashSet<_>>().len()
}

/// Whether a list such as `0-3,8` has `cpu`.
fn lists(list: &str, cpu: usize) -> bool {
    list.trim().split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        matches!((first.parse::<usize>(), last.parse()), (Ok(first), Ok(last)) if (first..=last).contains(&cpu))
    })
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn devices(per_cpu: &str, values: &[&str]) -> TempDir {
        let devices = tempfile::tempdir().unwrap();
        for (cpu, value) in values.iter().enumerate() {
            let path = devices.path().join(format!("system/cpu/cpu{cpu}/{per_cpu}"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{value}\n")).unwrap();
        }
        devices
    }

    #[test]
    fn intels_efficiency_cores_and_second_threads_are_left_out() {
        let devices = devices("topology/thread_siblings_list", &["0-1", "0-1", "2-3", "2-3", "4", "5", "6"]);
        fs::create_dir(devices.path().join("cpu_atom")).unwrap();
        fs::write(devices.path().join("cpu_atom/cpus"), "4-5,6\n").unwrap();
        assert_eq!(performance_cores(devices.path(), &[0, 1, 2, 3, 4, 5, 6]), 2);
        assert_eq!(performance_cores(devices.path(), &[0, 1, 4]), 1);
        assert_eq!(performance_cores(devices.path(), &[4, 5, 6]), 3);
    }

    #[test]
    fn arms_little_cores_are_left_out_and_its_middle_ones_kept() {
        let devices = devices("cpu_capacity", &["400", "400", "850", "1024"]);
        assert_eq!(performance_cores(devices.path(), &[0, 1, 2, 3]), 2);
    }
}
