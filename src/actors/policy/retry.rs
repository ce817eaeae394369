//! Which task runs next, and who is blamed when an engine fails. A task is parked for killing the
//! engine only once an engine has finished something else: another task, or a probe.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{
    backoff::Backoff,
    clock::millis,
    ids::{Address, AttemptNo, TaskId},
    journal::{State, Task, Unfinished},
};

const RETRY_PAUSE: Backoff = Backoff { first: Duration::from_millis(250), longest: LONGEST_WAIT };
const PROBE_PAUSE: Backoff = Backoff { first: Duration::from_secs(1), longest: LONGEST_WAIT };
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After this many failures in a row an engine gets a probe instead of a task.
const FAILURES_BEFORE_PROBE: usize = 2;
const MOST_SWITCHES: usize = 12;
/// Past this many, turns and suspicions start over.
const MOST_REMEMBERED: usize = 4096;

/// A fleet node's name, or `None` for the host's own engines.
pub type Node = Option<String>;

pub enum Step<'a> {
    Run(&'a Task),
    Probe,
    /// Nothing, until this time at the earliest.
    Idle {
        until_ms: Option<u64>,
    },
}

#[derive(Default)]
pub struct Retry {
    max_attempts: u32,
    /// When each submitter was last served, so that they take turns.
    turns: BTreeMap<Address, u64>,
    turn: u64,
    suspects: BTreeMap<Node, Suspect>,
    /// The tasks that an engine has failed on since any engine last worked.
    unproven: BTreeSet<TaskId>,
    /// Tasks that could not even be looked at, and when to try again.
    resting: BTreeMap<TaskId, u64>,
    /// Since when, and how often, each preset has been asked for without an engine showing up with it.
    switches: BTreeMap<String, (u64, usize)>,
}

#[derive(Default)]
struct Suspect {
    failed: Vec<(TaskId, AttemptNo)>,
    failed_probes: u32,
    next_probe_ms: u64,
}

impl Retry {
    pub fn new(max_attempts: u32) -> Self {
        Self { max_attempts, ..Self::default() }
    }

    /// What an engine of this node should do, if it may take any task or `only` one.
    pub fn next<'a>(&self, tasks: &'a Unfinished, node: &Node, only: Option<TaskId>, now_ms: u64) -> Step<'a> {
        let suspect = self.suspects.get(node);
        if let Some(suspect) = suspect.filter(|suspect| suspect.failed_probes > 0) {
            let waiting = is_ahead(suspect.next_probe_ms, now_ms);
            return if waiting { Step::Idle { until_ms: Some(suspect.next_probe_ms) } } else { Step::Probe };
        }
        let awaits_verdict = self.unproven.iter().filter_map(|id| tasks.get(id)).any(|task| self.is_exhausted(task));
        if awaits_verdict || suspect.is_some_and(|suspect| suspect.failed.len() >= FAILURES_BEFORE_PROBE) {
            return Step::Probe;
        }
        let is_due = |task: &&Task| !self.is_exhausted(task) && !is_ahead(self.due_ms(task), now_ms);
        let place =
            |task: &&Task| (self.turns.get(&task.submitter), task.registration.map(|registration| registration.at_ms));
        let next = match only {
            Some(id) => tasks.get(&id).filter(|task| task.state == State::Queued).filter(is_due),
            None => tasks.queues().filter_map(|mut queue| queue.find(is_due)).min_by_key(place),
        };
        let waits = || tasks.begun().map(|task| self.due_ms(task)).filter(|due_ms| is_ahead(*due_ms, now_ms));
        next.map_or_else(|| Step::Idle { until_ms: waits().min() }, Step::Run)
    }

    /// Whether the task has used its attempts, and an engine that works has shown the fault to be its own.
    pub fn should_park(&self, task: &Task) -> bool {
        self.is_exhausted(task) && !self.unproven.contains(&task.id)
    }

    pub fn started(&mut self, task: &Task) {
        if self.turns.len() >= MOST_REMEMBERED {
            self.turns.clear();
        }
        self.turn += 1;
        self.turns.insert(task.submitter, self.turn);
    }

    /// Whether it is still worth restarting an engine with this preset.
    pub fn may_switch(&mut self, preset: &str, now_ms: u64) -> bool {
        let (since_ms, count) = self.switches.entry(preset.to_owned()).or_insert((now_ms, 0));
        *count += 1;
        let may = *count <= MOST_SWITCHES || now_ms < *since_ms + millis(LONGEST_WAIT);
        if !may {
            self.switches.remove(preset);
        }
        may
    }

    pub fn preset_starts(&mut self, preset: &str) {
        self.switches.remove(preset);
    }

    /// Steps over a task for a while, so that it cannot hold up the others.
    pub fn rest(&mut self, id: TaskId, now_ms: u64) {
        self.resting.retain(|_, until_ms| is_ahead(*until_ms, now_ms));
        self.resting.insert(id, now_ms + 5_000);
    }

    pub fn engine_worked(&mut self, node: &Node) {
        self.suspects.remove(node);
        self.unproven.clear();
    }

    pub fn engine_failed(&mut self, node: &Node, id: TaskId, number: AttemptNo) {
        self.suspect(node).failed.push((id, number));
        self.unproven.insert(id);
    }

    /// The engine fails on anything. Gives the attempts that it had been charging to tasks.
    pub fn probe_failed(&mut self, node: &Node, now_ms: u64) -> Vec<(TaskId, AttemptNo)> {
        let suspect = self.suspect(node);
        suspect.failed_probes += 1;
        suspect.next_probe_ms = now_ms + millis(PROBE_PAUSE.after(suspect.failed_probes));
        std::mem::take(&mut suspect.failed)
    }

    fn suspect(&mut self, node: &Node) -> &mut Suspect {
        if self.suspects.len() >= MOST_REMEMBERED {
            self.suspects.clear();
        }
        self.suspects.entry(node.clone()).or_default()
    }

    fn is_exhausted(&self, task: &Task) -> bool {
        task.state == State::Queued && task.spent_attempts() >= self.max_attempts
    }

    fn due_ms(&self, task: &Task) -> u64 {
        let retry_ms = match task.spent_attempts() {
            0 => 0,
            spent => task.state_since_ms + millis(RETRY_PAUSE.after(spent)),
        };
        retry_ms.max(self.resting.get(&task.id).copied().unwrap_or(0))
    }
}

/// A time further ahead than any wait was set by a clock that has since been put back.
fn is_ahead(at_ms: u64, now_ms: u64) -> bool {
    (now_ms + 1..=now_ms + millis(LONGEST_WAIT)).contains(&at_ms)
}
