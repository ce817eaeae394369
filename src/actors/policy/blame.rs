//! Whether failed and lost attempts are their tasks' fault. A task that kills its engine, node or
//! host looks just like a machine that dies anyway, so the test is whether anything else finishes:
//! another task, or probes of public text.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    backoff::Backoff,
    clock::millis,
    ids::{AttemptNo, TaskId},
    journal::{Meta, Owner, State, Task, Unfinished},
};

const PROBE_PAUSE: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
/// After this many failures in a row a machine gets a probe instead of a task.
const FAILURES_BEFORE_PROBE: u32 = 2;
/// One loss is an accident.
const LOSSES_OF_A_CRASH_LOOP: u32 = 2;
/// A machine that dies every minute finishes a short probe and no long task. So a trial is a run of
/// probes that lasts this many times as long as the longest attempt that failed.
const TRIAL_MARGIN: u64 = 2;
/// A lost attempt's length includes the time that its host was down, which may be days.
const LONGEST_TRIAL_MS: u64 = 300_000;
/// The least that a probe counts for, which bounds the number of probes in a trial.
const SHORTEST_PROBE_MS: u64 = 100;
/// Past this many machines, what is known of each starts over.
const MOST_REMEMBERED: usize = 1024;

/// A fleet node's name, or `None` for the host's own engines.
pub type Machine = Option<String>;

/// The attempts that no longer count against their tasks.
pub type Excused = Vec<(TaskId, AttemptNo)>;

#[derive(Debug, Clone)]
pub struct OpenAttempt {
    pub task: TaskId,
    pub number: AttemptNo,
    pub machine: Machine,
    pub started_at_ms: u64,
}

impl OpenAttempt {
    pub fn of(task: &Task) -> Option<Self> {
        let attempt = task.attempts.last().filter(|_| task.state == State::Running)?;
        let machine = attempt.engine.node.clone();
        Some(Self { task: task.id, number: attempt.number, machine, started_at_ms: attempt.started_at_ms })
    }
}

/// What must outlive a restart. The journal holds it as JSON, in the commit of the failures that it is about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    run: Option<FailureRun>,
    suspects: Vec<Suspect>,
    stopped_cleanly: bool,
}

impl Meta for Evidence {
    const NAME: &'static str = "blame";
}

/// The failures since any task last finished.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct FailureRun {
    /// How often a host or node has died.
    losses: u32,
    /// The task that failed last, and when, unless a probe has passed since.
    latest: Option<(TaskId, u64)>,
    /// How long a trial must last, unless one has passed since the last failure.
    trial_ms: Option<u64>,
}

/// A machine that has failed since it last finished a task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Suspect {
    machine: Machine,
    counted: Vec<(TaskId, AttemptNo)>,
    /// Since it last passed a probe.
    failures: u32,
    /// Why its engine fails even on a probe.
    fault: Option<String>,
}

/// How a machine's probes have gone since the host started.
#[derive(Default)]
struct Probes {
    failed_in_a_row: u32,
    next_at_ms: u64,
    /// The time spent on those that have passed in a row.
    passed_ms: u64,
}

#[derive(Default)]
pub struct Blame {
    evidence: Evidence,
    probes: BTreeMap<Machine, Probes>,
}

impl Blame {
    /// Goes on from what the journal holds. A host that died with no task running has cleared them all.
    pub fn resume(evidence: Evidence, tasks: &Unfinished) -> (Self, Excused) {
        let mut blame = Self { evidence, probes: BTreeMap::new() };
        let a_task_was_running = tasks.begun().any(|task| task.state == State::Running);
        if blame.evidence.stopped_cleanly || a_task_was_running {
            return (blame, Excused::new());
        }
        blame.count_loss();
        let excused = blame.evidence.suspects.iter_mut().flat_map(|suspect| suspect.counted.drain(..)).collect();
        (blame, excused)
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Whether an attempt has failed since any task last finished.
    pub fn is_failing(&self) -> bool {
        self.evidence.run.is_some()
    }

    /// Whether neither a task nor a trial has been finished since the last failure.
    pub fn awaits_trial(&self) -> bool {
        self.evidence.run.as_ref().is_some_and(|run| run.trial_ms.is_some())
    }

    /// When the machine's next probe is due, if it is to get only probes.
    pub fn probe_due_ms(&self, machine: &Machine) -> Option<u64> {
        let suspect = self.evidence.suspects.iter().find(|suspect| suspect.machine == *machine)?;
        let gets_probes = suspect.fault.is_some() || suspect.failures >= FAILURES_BEFORE_PROBE;
        gets_probes.then(|| self.probes.get(machine).map_or(0, |probes| probes.next_at_ms))
    }

    /// How often work has been lost, if it keeps happening.
    pub fn crash_loop(&self) -> Option<u32> {
        self.evidence.run.as_ref().map(|run| run.losses).filter(|losses| *losses >= LOSSES_OF_A_CRASH_LOOP)
    }

    /// The machines whose engines fail even on a probe, and why.
    pub fn faults(&self) -> impl Iterator<Item = (&Machine, &String)> {
        self.evidence.suspects.iter().filter_map(|suspect| Some((&suspect.machine, suspect.fault.as_ref()?)))
    }

    pub fn task_finished(&mut self, machine: &Machine) {
        self.evidence.suspects.retain(|suspect| suspect.machine != *machine);
        self.probes.remove(machine);
        self.end_run();
    }

    /// The engine died, stalled or broke its protocol.
    pub fn attempt_failed(&mut self, attempt: &OpenAttempt, now_ms: u64) -> Owner {
        self.count_failure(attempt, now_ms);
        self.charge(attempt)
    }

    /// Whoever held the attempt vanished. Attempts that were lost together come with the same `now_ms`.
    pub fn attempt_lost(&mut self, attempt: &OpenAttempt, now_ms: u64) -> Owner {
        let latest = self.evidence.run.as_ref().and_then(|run| run.latest);
        let is_same_loss = latest.is_some_and(|(_, at_ms)| at_ms == now_ms);
        let follows_another_task = latest.is_some_and(|(task, _)| task != attempt.task) && !is_same_loss;
        self.count_failure(attempt, now_ms);
        if !is_same_loss {
            self.count_loss();
        }
        // A loss has no cause to go by, and one that strikes two tasks in a row says nothing of the second.
        if follows_another_task { Owner::Host } else { self.charge(attempt) }
    }

    pub fn probe_passed(&mut self, machine: &Machine, took_ms: u64) {
        let suspect = self.suspect(machine);
        suspect.failures = 0;
        suspect.fault = None;
        let probes = self.probes_of(machine);
        let passed_ms = probes.passed_ms + took_ms.max(SHORTEST_PROBE_MS);
        *probes = Probes { passed_ms, ..Probes::default() };
        if let Some(run) = &mut self.evidence.run {
            run.latest = None;
            run.trial_ms.take_if(|trial_ms| passed_ms >= *trial_ms);
        }
    }

    /// The engine fails on anything.
    pub fn probe_failed(&mut self, machine: &Machine, fault: String, now_ms: u64) -> Excused {
        let probes = self.probes_of(machine);
        probes.failed_in_a_row += 1;
        probes.next_at_ms = now_ms + millis(PROBE_PAUSE.after(probes.failed_in_a_row));
        self.suspect(machine).fault = Some(fault);
        self.excuse(machine)
    }

    /// The machine dies with no task on it. Its restart is pause enough before the next probe.
    pub fn probe_lost(&mut self, machine: &Machine) -> Excused {
        self.count_loss();
        self.excuse(machine)
    }

    /// Forgets what concerns only tasks that need no engine any more.
    pub fn tidy(&mut self, tasks: &Unfinished, is_stopping: bool) {
        let needs_engine = |task: &Task| matches!(task.state, State::Queued | State::Running);
        if !tasks.begun().any(needs_engine) {
            self.end_run();
        }
        self.evidence.suspects.retain_mut(|suspect| {
            suspect.counted.retain(|(id, _)| tasks.get(id).is_some_and(needs_engine));
            !suspect.counted.is_empty() || suspect.failures > 0 || suspect.fault.is_some()
        });
        // With no evidence there is nothing to clear, and a stop need write nothing.
        let has_evidence = self.is_failing() || !self.evidence.suspects.is_empty();
        self.evidence.stopped_cleanly = is_stopping && has_evidence;
    }

    fn end_run(&mut self) {
        self.evidence.run = None;
        self.probes.values_mut().for_each(|probes| probes.passed_ms = 0);
    }

    fn count_failure(&mut self, attempt: &OpenAttempt, now_ms: u64) {
        let lasted_ms = now_ms.saturating_sub(attempt.started_at_ms);
        let trial_ms = lasted_ms.saturating_mul(TRIAL_MARGIN).min(LONGEST_TRIAL_MS);
        let run = self.evidence.run.get_or_insert_default();
        run.latest = Some((attempt.task, now_ms));
        run.trial_ms = run.trial_ms.max(Some(trial_ms));
        self.suspect(&attempt.machine).failures += 1;
        self.probes_of(&attempt.machine).passed_ms = 0;
    }

    fn count_loss(&mut self) {
        if let Some(run) = &mut self.evidence.run {
            run.losses = run.losses.saturating_add(1);
        }
    }

    fn charge(&mut self, attempt: &OpenAttempt) -> Owner {
        self.suspect(&attempt.machine).counted.push((attempt.task, attempt.number));
        Owner::Attempt
    }

    fn excuse(&mut self, machine: &Machine) -> Excused {
        self.probes_of(machine).passed_ms = 0;
        std::mem::take(&mut self.suspect(machine).counted)
    }

    fn suspect(&mut self, machine: &Machine) -> &mut Suspect {
        let suspects = &mut self.evidence.suspects;
        let index = suspects.iter().position(|suspect| suspect.machine == *machine).unwrap_or_else(|| {
            if suspects.len() >= MOST_REMEMBERED {
                suspects.clear();
            }
            suspects.push(Suspect { machine: machine.clone(), ..Suspect::default() });
            suspects.len() - 1
        });
        &mut suspects[index]
    }

    fn probes_of(&mut self, machine: &Machine) -> &mut Probes {
        if self.probes.len() >= MOST_REMEMBERED {
            self.probes.clear();
        }
        self.probes.entry(machine.clone()).or_default()
    }
}
