//! What a free engine does next: a task, a probe or nothing. A task's last attempt, and its parking,
//! wait until something else has finished since the last failure.

use std::{collections::BTreeMap, time::Duration};

use super::{
    blame::{Blame, Machine, OpenAttempt},
    turns::Turns,
};
use crate::{
    backoff::Backoff,
    clock::millis,
    ids::TaskId,
    journal::{State, Task, Unfinished},
};

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Backoff = Backoff { first: Duration::from_millis(250), longest: LONGEST_WAIT };
const UNREADABLE_PAUSE: Backoff = Backoff { first: Duration::from_secs(5), longest: LONGEST_WAIT };

pub enum Step {
    Run(TaskId),
    Probe,
    /// Nothing, until this time at the earliest.
    Idle {
        until_ms: Option<u64>,
    },
}

pub struct Retry {
    pub blame: Blame,
    pub max_attempts: u32,
    turns: Turns,
    unreadable: BTreeMap<TaskId, Unreadable>,
}

/// A task that preflight could not even look at.
#[derive(Default)]
struct Unreadable {
    tries: u32,
    next_try_ms: u64,
}

impl Retry {
    pub fn new(max_attempts: u32, blame: Blame) -> Self {
        Self { blame, max_attempts, turns: Turns::default(), unreadable: BTreeMap::new() }
    }

    /// What an engine of this machine should do. A fleet node may take only the task of its ticket.
    pub fn next(&self, tasks: &Unfinished, machine: &Machine, ticket: Option<TaskId>, now_ms: u64) -> Step {
        let runs_here = |task: &Task| OpenAttempt::of(task).is_some_and(|attempt| attempt.machine == *machine);
        let is_busy = tasks.begun().any(runs_here);
        // Probes and last attempts have their machine to themselves, so that its death has one explanation.
        let probe = if is_busy { Step::Idle { until_ms: None } } else { Step::Probe };
        match self.blame.probe_due_ms(machine) {
            Some(due_ms) if is_ahead(due_ms, now_ms) => return Step::Idle { until_ms: Some(due_ms) },
            Some(_) => return probe,
            None => {}
        }

        let ticket_task = ticket.and_then(|id| tasks.get(&id));
        let admits = self.admission(tasks, ticket_task.map(|task| &*task.execution_spec), now_ms);
        let needs_machine = |task: &Task| self.has_failed_up_to_last_attempt(task) && (runs_here(task) || admits(task));
        if is_busy && tasks.begun().any(needs_machine) {
            return Step::Idle { until_ms: None };
        }
        let next = match ticket {
            Some(_) => ticket_task.filter(|task| admits(task)),
            None => self.turns.line(tasks, &admits, 1).pop(),
        };
        match next {
            Some(task) if self.attempts_left(task) <= 1 && self.blame.awaits_trial() => probe,
            Some(task) => Step::Run(task.id),
            None => {
                let waits = tasks.begun().map(|task| self.due_ms(task)).filter(|due_ms| is_ahead(*due_ms, now_ms));
                Step::Idle { until_ms: waits.min() }
            }
        }
    }

    /// The first tasks with this execution spec that engines should come for, in order.
    pub fn line(&self, tasks: &Unfinished, execution_spec: &[u8], length: usize, now_ms: u64) -> Vec<TaskId> {
        let admits = self.admission(tasks, Some(execution_spec), now_ms);
        self.turns.line(tasks, admits, length).into_iter().map(|task| task.id).collect()
    }

    pub fn is_in_line(&self, tasks: &Unfinished, id: TaskId, now_ms: u64) -> bool {
        let Some(task) = tasks.get(&id) else { return false };
        let admits = self.admission(tasks, Some(&task.execution_spec), now_ms);
        admits(task)
    }

    /// Whether the task has used its attempts, and something else has shown the fault to be its own.
    pub fn should_park(&self, task: &Task) -> bool {
        task.state == State::Queued && self.attempts_left(task) == 0 && !self.blame.awaits_trial()
    }

    pub fn started(&mut self, task: &Task) {
        self.turns.served(task.submitter);
    }

    /// Steps over a task for a while, so that it cannot hold up the others.
    pub fn could_not_read(&mut self, id: TaskId, now_ms: u64) {
        let unreadable = self.unreadable.entry(id).or_default();
        unreadable.tries += 1;
        unreadable.next_try_ms = now_ms + millis(UNREADABLE_PAUSE.after(unreadable.tries));
    }

    /// Forgets the tasks that have moved on.
    pub fn tidy(&mut self, tasks: &Unfinished, is_stopping: bool) {
        self.unreadable.retain(|id, _| tasks.get(id).is_some_and(|task| task.state == State::Queued));
        self.blame.tidy(tasks, is_stopping);
    }

    /// Tells which tasks are in line: those that are due. While attempts are failing it is only
    /// the ones that have failed least, so that a task which kills its machine cannot block the others.
    fn admission(&self, tasks: &Unfinished, execution_spec: Option<&[u8]>, now_ms: u64) -> impl Fn(&Task) -> bool {
        let is_due = move |task: &Task| {
            task.state == State::Queued
                && execution_spec.is_none_or(|spec| task.execution_spec == spec)
                && !is_ahead(self.due_ms(task), now_ms)
                && !self.should_park(task)
        };
        let mut most_spent = u32::MAX;
        if self.blame.is_failing() {
            for task in tasks.queues().flatten().filter(|task| is_due(task)) {
                most_spent = most_spent.min(task.spent_attempts());
                if most_spent == 0 {
                    break;
                }
            }
        }
        move |task| is_due(task) && task.spent_attempts() <= most_spent
    }

    fn attempts_left(&self, task: &Task) -> u32 {
        self.max_attempts.saturating_sub(task.spent_attempts())
    }

    fn has_failed_up_to_last_attempt(&self, task: &Task) -> bool {
        task.spent_attempts() > 0 && self.attempts_left(task) == 1
    }

    fn due_ms(&self, task: &Task) -> u64 {
        let retry_ms = match task.spent_attempts() {
            0 => 0,
            spent => task.state_since_ms + millis(RETRY_PAUSE.after(spent)),
        };
        let readable_ms = self.unreadable.get(&task.id).map_or(0, |unreadable| unreadable.next_try_ms);
        retry_ms.max(readable_ms)
    }
}

/// A time further ahead than any wait was set by a clock that has since been put back.
fn is_ahead(at_ms: u64, now_ms: u64) -> bool {
    (now_ms + 1..=now_ms + millis(LONGEST_WAIT)).contains(&at_ms)
}
