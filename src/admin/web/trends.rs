//! The last day in one slot a minute, for the charts. What the journal knows is read back from it
//! at start; engine memory is sampled, and starts afresh with the host.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::journal::{Error, Event, Filter, History, Journal, Record, Task};

pub(super) const MINUTE_MS: u64 = 60_000;
const KEPT_MINUTES: u64 = 24 * 60;
const RECALL_PAGE: usize = 500;
const RECALL_PAGES: usize = 400;

/// What happened in a stretch of time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Slot {
    pub anchored: u64,
    pub failed_attempts: u64,
    latency_sum_ms: u64,
    pub slowest_ms: u64,
    /// The most that any one engine held.
    pub memory_bytes: u64,
}

impl Slot {
    const FAILED_ATTEMPT: Self =
        Self { anchored: 0, failed_attempts: 1, latency_sum_ms: 0, slowest_ms: 0, memory_bytes: 0 };

    fn anchored(latency_ms: u64) -> Self {
        Self { anchored: 1, latency_sum_ms: latency_ms, slowest_ms: latency_ms, ..Self::default() }
    }

    pub fn mean_ms(&self) -> u64 {
        self.latency_sum_ms.checked_div(self.anchored).unwrap_or(0)
    }

    pub fn merge(self, other: &Self) -> Self {
        Self {
            anchored: self.anchored + other.anchored,
            failed_attempts: self.failed_attempts + other.failed_attempts,
            latency_sum_ms: self.latency_sum_ms + other.latency_sum_ms,
            slowest_ms: self.slowest_ms.max(other.slowest_ms),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
        }
    }
}

/// From registration to anchoring.
pub(super) fn latency_ms(task: &Task) -> Option<u64> {
    Some(task.anchor?.at_ms.saturating_sub(task.registration?.at_ms))
}

#[derive(Default)]
pub(super) struct Trends {
    by_minute: Mutex<BTreeMap<u64, Slot>>,
}

impl Trends {
    pub fn count(&self, task: &Task, record: &Record) {
        match (&record.event, latency_ms(task)) {
            (Event::AttemptFailed { .. }, _) => self.add(record.at_ms, Slot::FAILED_ATTEMPT),
            (Event::Anchored { .. }, Some(latency_ms)) => self.add(record.at_ms, Slot::anchored(latency_ms)),
            _ => {}
        }
    }

    pub fn sample_memory(&self, at_ms: u64, memory_bytes: u64) {
        self.add(at_ms, Slot { memory_bytes, ..Slot::default() });
    }

    /// The last `count` slots of `minutes` each, oldest first, with the time at which each begins.
    pub fn slots(&self, now_ms: u64, minutes: u64, count: u64) -> Vec<(u64, Slot)> {
        let (by_minute, end) = (self.by_minute(), now_ms / MINUTE_MS / minutes + 1);
        let slot = |first: u64| {
            let within = by_minute.range(first..first + minutes);
            (first * MINUTE_MS, within.fold(Slot::default(), |sum, (_, slot)| sum.merge(slot)))
        };
        (end.saturating_sub(count)..end).map(|index| slot(index * minutes)).collect()
    }

    fn add(&self, at_ms: u64, more: Slot) {
        let mut by_minute = self.by_minute();
        let slot = by_minute.entry(at_ms / MINUTE_MS).or_default();
        *slot = slot.merge(&more);
        if by_minute.len() as u64 > KEPT_MINUTES {
            by_minute.pop_first();
        }
    }

    fn by_minute(&self) -> MutexGuard<'_, BTreeMap<u64, Slot>> {
        self.by_minute.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Goes through what befell the tasks of the day before `until_ms`, newest first and a page at a time.
pub(super) async fn recall(journal: &Journal, until_ms: u64, remember: impl Fn(&Task, &Record)) -> anyhow::Result<()> {
    let since_ms = Some(until_ms.saturating_sub(KEPT_MINUTES * MINUTE_MS));
    let mut before = None;
    for _ in 0..RECALL_PAGES {
        let (journal, filter) = (journal.clone(), Filter { since_ms, before, ..Filter::default() });
        let page = tokio::task::spawn_blocking(move || page_of_histories(&journal, &filter)).await??;
        let Some(last) = page.last() else { break };
        before = Some(last.task.position());
        for history in &page {
            let earlier = history.records.iter().filter(|record| record.at_ms < until_ms);
            earlier.for_each(|record| remember(&history.task, record));
        }
    }
    Ok(())
}

fn page_of_histories(journal: &Journal, filter: &Filter) -> Result<Vec<History>, Error> {
    journal.positions(filter, RECALL_PAGE)?.into_iter().filter_map(|(_, id)| journal.history(id).transpose()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_slot_sums_counts_and_keeps_peaks() {
        let trends = Trends::default();
        trends.add(10 * MINUTE_MS, Slot::anchored(100));
        trends.add(14 * MINUTE_MS, Slot::anchored(300));
        trends.add(15 * MINUTE_MS, Slot::FAILED_ATTEMPT);
        let [(from_ms, first), (_, second)] = trends.slots(16 * MINUTE_MS, 5, 2)[..] else { panic!("two slots") };
        assert_eq!((from_ms, first.anchored, first.mean_ms(), first.slowest_ms), (10 * MINUTE_MS, 2, 200, 300));
        assert_eq!(second, Slot::FAILED_ATTEMPT);
    }

    #[test]
    fn only_the_newest_day_is_kept() {
        let trends = Trends::default();
        (0..3 * KEPT_MINUTES).for_each(|minute| trends.sample_memory(minute * MINUTE_MS, 1));
        assert!(trends.by_minute().keys().copied().eq(2 * KEPT_MINUTES..3 * KEPT_MINUTES));
    }
}
