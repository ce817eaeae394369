//! The order in which tasks run, on the host's own engines and in a fleet: submitters take turns.

use std::collections::BTreeMap;

use crate::{
    ids::Address,
    journal::{Task, Unfinished},
};

/// Past this many submitters, turns start over.
const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Turns {
    /// The turn at which each submitter was last served.
    served_at: BTreeMap<Address, u64>,
    count: u64,
}

impl Turns {
    pub fn served(&mut self, submitter: Address) {
        if self.served_at.len() >= MOST_REMEMBERED {
            self.served_at.clear();
        }
        self.count += 1;
        self.served_at.insert(submitter, self.count);
    }

    /// The first queued tasks that are admitted. Each submitter's oldest comes before anyone's
    /// second, and whoever was served longest ago comes first.
    pub fn line<'a>(&self, tasks: &'a Unfinished, admits: impl Fn(&Task) -> bool, length: usize) -> Vec<&'a Task> {
        let mut line = Vec::new();
        for queue in tasks.queues() {
            line.extend(queue.filter(|task| admits(task)).take(length).enumerate());
        }
        line.sort_by_cached_key(|(round, task)| {
            let registered_at_ms = task.registration.map(|registration| registration.at_ms);
            (*round, self.served_at.get(&task.submitter), registered_at_ms)
        });
        line.into_iter().take(length).map(|(_, task)| task).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ids::TaskId, journal::State};

    #[test]
    fn a_newcomer_goes_ahead_of_a_long_queue() {
        let (regular, newcomer) = (Address([0; 32]), Address([1; 32]));
        let mut tasks = Unfinished::default();
        for number in 0..100 {
            let submitter = if number < 98 { regular } else { newcomer };
            let task = Task { state: State::Queued, submitter, ..Task::new(TaskId([number; 32])) };
            tasks.update(task.id, Some(&task));
        }
        let mut turns = Turns::default();
        turns.served(regular);
        let line = turns.line(&tasks, |task| task.id.0[0] != 0, 5);
        assert_eq!(line.iter().map(|task| task.id.0[0]).collect::<Vec<_>>(), [98, 1, 99, 2, 3]);
    }
}
