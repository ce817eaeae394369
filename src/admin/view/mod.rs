//! A task as an operator reads it, on the command line and on the dashboard. Nothing here is private.

mod action;
mod jobs;
mod remedy;
mod search;
mod timeline;

pub use action::Action;
pub use jobs::{Jobs, spec_digest};
pub use remedy::remedy;
pub use search::{Submitter, find, parse_time, time_span};
use serde::{Deserialize, Serialize};
pub use timeline::{Moment, date, duration, time};

use crate::{
    contract::{Code, Failure},
    ids::{Address, AttemptNo, Commitment, Generation, SpecDigest, TaskId},
    journal::{Attempt, Journal, Owner, State, Task},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskView {
    pub task_id: TaskId,
    pub state: State,
    pub submitter: Address,
    /// From the config of whoever asks.
    pub submitter_name: Option<String>,
    /// Null for a task that is no inference task.
    pub job_spec: Option<SpecDigest>,
    /// Null, like `model`, for a job spec that is not known here.
    pub profile: Option<String>,
    pub model: Option<String>,
    pub task_height: Option<u64>,
    pub seen_at_ms: u64,
    pub updated_at_ms: u64,
    /// Why it is parked, or else why its last failed attempt failed.
    pub failure_code: Option<Code>,
    pub cause: Option<String>,
    pub output_commitment: Option<Commitment>,
    pub receipt_height: Option<u64>,
    /// What comes next, or what to do.
    pub hint: Option<String>,
    /// What `task` can do for it, if it is parked.
    pub actions: Vec<Action>,
    pub attempts: Vec<AttemptView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptView {
    pub number: AttemptNo,
    pub failure_code: Option<Code>,
    pub cause: Option<String>,
    /// Stopped because its answer was not wanted any more, as after a cancellation. That is no failure.
    pub abandoned: bool,
    /// Null while it runs.
    pub duration_ms: Option<u64>,
    pub started_at_ms: u64,
    pub node: Option<String>,
    pub generation: Generation,
    pub preset: String,
    pub reader_revision: Option<u32>,
    pub owner: Option<Owner>,
    pub queue_ms: u64,
    pub prefill_ms: Option<u64>,
    pub decode_ms: Option<u64>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub hint: Option<String>,
}

/// A task with everything that happened to it, and to the host meanwhile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    #[serde(flatten)]
    pub task: TaskView,
    pub timeline: Vec<Moment>,
}

impl Detail {
    pub fn read(journal: &Journal, id: TaskId) -> anyhow::Result<Self> {
        let history = journal.history(id)?.ok_or(crate::journal::Error::Unknown(id))?;
        let task = TaskView::new(&history.task, &Jobs::read(journal)?);
        Ok(Self { task, timeline: timeline::of(journal, &history)? })
    }
}

impl TaskView {
    pub fn new(task: &Task, jobs: &Jobs) -> Self {
        let (failure_code, cause) = split(task.last_failure());
        // An abandoned attempt has a cause, and is no failure.
        let failure_code = failure_code.filter(|_| task.own_failures().next_back() == task.last_failure());
        let job_spec = spec_digest(task);
        Self {
            task_id: task.id,
            state: task.state,
            submitter: task.submitter,
            submitter_name: None,
            job_spec,
            profile: jobs.name(job_spec).map(|name| name.profile.clone()),
            model: jobs.model(job_spec),
            task_height: task.height,
            seen_at_ms: task.seen_at_ms,
            updated_at_ms: task.updated_at_ms,
            failure_code,
            cause,
            output_commitment: task.anchor.map(|anchor| anchor.commitment).or(task.result),
            receipt_height: task.anchor.map(|anchor| anchor.height),
            hint: remedy::next_step(task).map(str::to_owned),
            actions: Action::open_to(task, jobs),
            attempts: task.attempts.iter().map(AttemptView::from).collect(),
        }
    }
}

impl From<&Attempt> for AttemptView {
    fn from(attempt: &Attempt) -> Self {
        let (failure_code, cause) = split(attempt.failure.as_ref());
        let failure_code = failure_code.filter(|_| !attempt.abandoned);
        let usage = attempt.usage;
        Self {
            number: attempt.number,
            failure_code,
            cause,
            abandoned: attempt.abandoned,
            duration_ms: attempt.duration_ms(),
            started_at_ms: attempt.started_at_ms,
            node: attempt.engine.node.clone(),
            generation: attempt.engine.generation,
            preset: attempt.engine.preset.clone(),
            reader_revision: attempt.reader_revision,
            owner: attempt.owner,
            queue_ms: attempt.started_at_ms.saturating_sub(attempt.queued_at_ms),
            prefill_ms: usage.map(|usage| usage.prefill_ms),
            decode_ms: usage.map(|usage| usage.decode_ms),
            input_tokens: usage.map(|usage| usage.input_tokens),
            output_tokens: usage.map(|usage| usage.output_tokens),
            hint: failure_code.zip(attempt.owner).map(|(code, owner)| remedy::after_attempt(code, owner).to_owned()),
        }
    }
}

fn split(failure: Option<&Failure>) -> (Option<Code>, Option<String>) {
    failure.map(|failure| (failure.code, failure.cause.clone())).unzip()
}
