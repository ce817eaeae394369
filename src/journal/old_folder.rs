//! What a data folder that is being replaced still knows of withdrawn tasks. It may be damaged, and is not changed.

use std::{
    collections::HashSet,
    fs, io,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use super::{
    Event, History, Order, Store, Withdrawals,
    layout::{last_link, position, task_keys},
    salvage::finds_in,
    sled_store::Remains,
    withdrawals::{OldVault, is_withdrawn},
};
use crate::{
    ids::{Hash, TaskId},
    vault::{Payload, SealKey},
};

pub struct OldFolder {
    pub journal: PathBuf,
    pub vault: PathBuf,
}

/// What sled could read.
#[derive(Default)]
struct Reading {
    is_whole: bool,
    /// The tasks whose records are known to be their last.
    up_to_date: HashSet<TaskId>,
    /// Of the withdrawn tasks.
    links: HashSet<Hash>,
}

impl OldFolder {
    /// Whether the journal's header names this key.
    pub fn was_made_with(&self, key: &SealKey) -> bool {
        let fingerprint = key.fingerprint().to_string();
        self.remains().pieces().any(|piece| String::from_utf8_lossy(&piece).contains(&fingerprint))
    }

    /// Says whether the journal was whole. A copy of it is made in `scratch`; if that cannot be, nothing is known of
    /// it, which is an error. `since_ms` is the time of the export.
    pub fn read_into(&self, withdrawals: &mut Withdrawals, since_ms: u64, scratch: &Path) -> io::Result<bool> {
        let by_sled = AssertUnwindSafe(|| self.read_by_sled(withdrawals, &scratch.join("journal")));
        let reading = catch_unwind(by_sled).unwrap_or_else(|_| Ok(Reading::default()))?;
        // Whatever sled says, since it may pass over a damaged stretch of its log without a word.
        self.salvage(withdrawals, reading.links);
        if !reading.is_whole
            && let Some(mut accounted_for) = self.tasks_with_files(since_ms)
        {
            accounted_for.extend(reading.up_to_date);
            withdrawals.note_vault(OldVault { accounted_for });
        }
        Ok(reading.is_whole)
    }

    fn remains(&self) -> Remains {
        Remains(self.journal.clone())
    }

    fn read_by_sled(&self, withdrawals: &mut Withdrawals, copy: &Path) -> io::Result<Reading> {
        let Some((store, is_current)) = self.remains().open_copy(copy)? else { return Ok(Reading::default()) };
        let mut reading = Reading { is_whole: is_current, ..Reading::default() };
        // In parts, so that a damaged page does not hide the tasks after it.
        for first_byte in 0..=u8::MAX {
            let (mut first, mut last) = (TaskId([0; 32]), TaskId([0xff; 32]));
            (first.0[0], last.0[0]) = (first_byte, first_byte);
            let scanned = store.scan(task_keys(first, last), Order::Ascending, &mut |key, value| {
                let id = position(key).1;
                match History::decode(id, value) {
                    Ok(History { records, .. }) => {
                        reading.up_to_date.extend(is_current.then_some(id));
                        reading.links.extend(is_withdrawn(&records).then(|| last_link(id, &records)));
                        withdrawals.note(id, records);
                    }
                    Err(_) => reading.is_whole = false,
                }
                ControlFlow::Continue(())
            });
            reading.is_whole &= scanned.is_ok();
        }
        Ok(reading)
    }

    fn salvage(&self, withdrawals: &mut Withdrawals, mut known_links: HashSet<Hash>) {
        for piece in self.remains().pieces() {
            for (before, find) in finds_in(&piece) {
                if !is_withdrawn(&find.records) || known_links.contains(&find.link) {
                    continue;
                }
                // The search is slow, and a deleted result matters only if the export holds it, and so its id.
                let is_cancelled = find.records.iter().any(|record| matches!(record.event, Event::Cancelled { .. }));
                match is_cancelled.then(|| find.id_at_end_of(before)).flatten() {
                    Some(id) => {
                        known_links.insert(find.link);
                        withdrawals.note(id, find.records);
                    }
                    None => withdrawals.note_unnamed(find),
                }
            }
        }
    }

    /// `None` if the vault cannot be listed, or has had no file removed since that time.
    fn tasks_with_files(&self, since_ms: u64) -> Option<HashSet<TaskId>> {
        let changed_at = fs::metadata(&self.vault).ok()?.modified().ok()?;
        if changed_at < UNIX_EPOCH + Duration::from_millis(since_ms) {
            return None;
        }
        let entries: Vec<_> = fs::read_dir(&self.vault).ok()?.collect::<Result<_, _>>().ok()?;
        let payloads = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse::<Payload>().ok());
        Some(payloads.map(|payload| payload.task).collect())
    }
}
