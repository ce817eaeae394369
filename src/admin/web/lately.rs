//! The tasks that were anchored last. No index of the journal holds them all in that order.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::{Mutex, PoisonError},
};

use crate::journal::{Error, Event, Filter, Journal, Position, Record, State, Task};

const KEPT: usize = 8;

#[derive(Default)]
pub(super) struct AnchoredLately(Mutex<BTreeSet<Position>>);

impl AnchoredLately {
    pub fn note(&self, task: &Task, record: &Record) {
        if matches!(record.event, Event::Anchored { .. }) {
            let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            noted.insert((record.at_ms, task.id));
            if noted.len() > KEPT {
                noted.pop_first();
            }
        }
    }

    /// The latest first. For the time before what was noted, the journal has the newest results and the newest tasks.
    pub fn tasks(&self, journal: &Journal) -> Result<Vec<Task>, Error> {
        let noted = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut candidates = journal.retained_before(u64::MAX, KEPT)?;
        candidates.extend(journal.list(&Filter { state: Some(State::Anchored), ..Filter::default() }, KEPT)?);
        for (_, id) in noted {
            candidates.extend(journal.task(id)?);
        }
        let with_place = |task: Task| Some((Reverse((task.anchor?.at_ms, task.position())), task));
        let by_anchor: BTreeMap<_, _> = candidates.into_iter().filter_map(with_place).collect();
        Ok(by_anchor.into_values().take(KEPT).collect())
    }
}
