//! A task as an operator reads it, on the command line and on the dashboard. Nothing here is private.

mod remedy;
mod timeline;

use anyhow::{Context, bail, ensure};
pub use remedy::remedy;
use serde::{Deserialize, Serialize};
pub use timeline::{Moment, duration, time};

use crate::{
    contract::{Code, Failure},
    ids::{Address, AttemptNo, Commitment, Generation, TaskId},
    journal::{Attempt, Journal, Owner, State, Task},
};

/// How many hex digits of a task id a listing shows.
pub const SHORT_ID: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskView {
    pub task_id: TaskId,
    pub state: State,
    pub submitter: Address,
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
    pub attempts: Vec<AttemptView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttemptView {
    pub number: AttemptNo,
    pub failure_code: Option<Code>,
    pub cause: Option<String>,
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
        Ok(Self { task: (&history.task).into(), timeline: timeline::of(journal, &history)? })
    }
}

impl From<&Task> for TaskView {
    fn from(task: &Task) -> Self {
        let (failure_code, cause) = split(task.last_failure());
        Self {
            task_id: task.id,
            state: task.state,
            submitter: task.submitter,
            task_height: task.height,
            seen_at_ms: task.seen_at_ms,
            updated_at_ms: task.updated_at_ms,
            failure_code,
            cause,
            output_commitment: task.anchor.map(|anchor| anchor.commitment).or(task.result),
            receipt_height: task.anchor.map(|anchor| anchor.height),
            hint: remedy::next_step(task).map(str::to_owned),
            attempts: task.attempts.iter().map(AttemptView::from).collect(),
        }
    }
}

impl From<&Attempt> for AttemptView {
    fn from(attempt: &Attempt) -> Self {
        let (failure_code, cause) = split(attempt.failure.as_ref());
        let usage = attempt.usage;
        Self {
            number: attempt.number,
            failure_code,
            cause,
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

/// The one task whose id begins with `prefix`.
pub fn find(journal: &Journal, prefix: &str) -> anyhow::Result<TaskId> {
    const NAMED_MATCHES: usize = 3;
    let digits = prefix.strip_prefix("0x").unwrap_or(prefix);
    ensure!(!digits.is_empty(), "give a task id, or its first few digits");
    let bound = |padded: String| padded.parse().ok().context("a task id is up to 64 hex digits");
    match &journal.ids(bound(format!("{digits:0<64}"))?, bound(format!("{digits:f<64}"))?, NAMED_MATCHES)?[..] {
        [] => bail!("no task's id begins with {digits}"),
        [id] => Ok(*id),
        several => {
            let ids: Vec<_> = several.iter().map(TaskId::to_string).collect();
            bail!("more than one task's id begins with {digits}, among them:\n{}", ids.join("\n"))
        }
    }
}
