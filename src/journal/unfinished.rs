//! The tasks that the host still has work to do on, in memory. They are indexed so that no step of
//! one task costs a walk over the whole queue.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
};

use super::{State, Task};
use crate::ids::{Address, TaskId};

/// Reads as a map by id.
#[derive(Debug, Default)]
pub struct Unfinished {
    tasks: BTreeMap<TaskId, Task>,
    /// Each submitter's tasks, by the time of their registration.
    lines: BTreeMap<Address, BTreeSet<(u64, TaskId)>>,
    begun: BTreeSet<TaskId>,
}

impl Deref for Unfinished {
    type Target = BTreeMap<TaskId, Task>;

    fn deref(&self) -> &Self::Target {
        &self.tasks
    }
}

impl Unfinished {
    /// For each submitter, its queued tasks, oldest first.
    pub fn queues(&self) -> impl Iterator<Item = impl Iterator<Item = &Task>> {
        self.lines
            .values()
            .map(|line| line.iter().map(|(_, id)| &self.tasks[id]).filter(|task| task.state == State::Queued))
    }

    /// The tasks that have had an attempt.
    pub fn begun(&self) -> impl Iterator<Item = &Task> {
        self.begun.iter().map(|id| &self.tasks[id])
    }

    pub fn count_of(&self, submitter: Address) -> usize {
        self.lines.get(&submitter).map_or(0, BTreeSet::len)
    }

    /// Takes in a task's new state, or its absence.
    pub(crate) fn update(&mut self, id: TaskId, task: Option<&Task>) {
        let place = |task: &Task| (task.registration.map_or(0, |registration| registration.at_ms), id);
        if let Some(old) = self.tasks.remove(&id) {
            self.begun.remove(&id);
            let line = self.lines.entry(old.submitter).or_default();
            if line.remove(&place(&old)) && line.is_empty() {
                self.lines.remove(&old.submitter);
            }
        }
        if let Some(task) = task.filter(|task| task.state.is_unfinished()) {
            self.begun.extend(task.attempts.first().map(|_| id));
            self.lines.entry(task.submitter).or_default().insert(place(task));
            self.tasks.insert(id, task.clone());
        }
    }
}
