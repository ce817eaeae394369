//! What is known of a task once its records have been replayed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Usage,
    event::{EngineTag, Owner},
};
use crate::{
    chain::Signature,
    clock::millis,
    contract::{Code, Failure},
    ids::{Address, AttemptNo, Commitment, ObjectRef, TaskId},
    vault::Kind,
};

/// The journal's indexes store a state by its position: add new ones at the end.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// On chain, and its input not yet handed over.
    #[default]
    Seen,
    Queued,
    Running,
    Stored,
    Signed,
    Sent,
    Anchored,
    Parked,
    Cancelled,
}

impl State {
    /// The states in which the host has work to do.
    pub const UNFINISHED: [Self; 5] = [Self::Queued, Self::Running, Self::Stored, Self::Signed, Self::Sent];

    pub fn is_unfinished(self) -> bool {
        Self::UNFINISHED.contains(&self)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub state: State,
    /// How many records it has.
    pub version: u32,
    pub seen_at_ms: u64,
    pub state_since_ms: u64,
    pub updated_at_ms: u64,

    /// The block that holds the task, unless the chain has lost it.
    pub height: Option<u64>,
    pub submitter: Address,
    pub input_commitment: Commitment,
    pub execution_spec: Vec<u8>,
    pub registration: Option<Registration>,

    pub attempts: Vec<Attempt>,
    /// How many attempts came before the last retry, and so no longer count.
    pub forgiven_attempts: usize,
    /// Why it is parked.
    pub parked: Option<Failure>,

    pub result: Option<Commitment>,
    pub signature: Option<Signature>,
    pub nonce: Option<u64>,
    pub anchor: Option<Anchor>,
    /// When its result was last anchored, even if the chain has lost that block since.
    pub anchored_at_ms: Option<u64>,
    /// How it had ended when a receipt that was already on its way reached a block. Its submitter was told so.
    pub ended_before_anchor: Option<State>,

    pub has_input: bool,
    pub has_result: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    pub object_ref: ObjectRef,
    pub uploaded_at_ms: u64,
    pub at_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub height: u64,
    pub commitment: Commitment,
    pub at_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub number: AttemptNo,
    pub engine: EngineTag,
    /// None without a decoding policy, and in the records of 0.1.0, which had revision 1.
    pub reader_revision: Option<u32>,
    /// That of its answer, if the profile has no decoding policy.
    pub trail: Option<String>,
    pub queued_at_ms: u64,
    pub started_at_ms: u64,
    pub ended_at_ms: Option<u64>,
    pub failure: Option<Failure>,
    pub owner: Option<Owner>,
    pub usage: Option<Usage>,
    /// Closed because its answer was not wanted any more. It has a `failure` all the same, by which format 1 indexes it.
    pub abandoned: bool,
}

impl Attempt {
    pub(super) fn start(number: AttemptNo, engine: EngineTag, queued_at_ms: u64, started_at_ms: u64) -> Self {
        Self {
            number,
            engine,
            reader_revision: None,
            trail: None,
            queued_at_ms,
            started_at_ms,
            ended_at_ms: None,
            failure: None,
            owner: None,
            usage: None,
            abandoned: false,
        }
    }

    pub fn duration_ms(&self) -> Option<u64> {
        self.ended_at_ms.map(|ended| ended.saturating_sub(self.started_at_ms))
    }
}

impl Task {
    /// A task with no record yet, for which only `Seen` is legal.
    pub fn new(id: TaskId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn next_attempt(&self) -> AttemptNo {
        AttemptNo(self.attempts.last().map_or(1, |attempt| attempt.number.0 + 1))
    }

    pub fn is_running(&self, number: AttemptNo) -> bool {
        self.state == State::Running && self.attempts.last().is_some_and(|attempt| attempt.number == number)
    }

    /// The failed attempts that count toward the limit.
    pub fn spent_attempts(&self) -> u32 {
        let counted = self.attempts.iter().skip(self.forgiven_attempts);
        counted.map(|attempt| u32::from(attempt.owner == Some(Owner::Attempt))).sum()
    }

    /// Why it is parked, or else why its last failed attempt failed.
    pub fn last_failure(&self) -> Option<&Failure> {
        self.failures().next_back()
    }

    /// Every failure so far, oldest first.
    pub fn failures(&self) -> impl DoubleEndedIterator<Item = &Failure> {
        self.attempts.iter().filter_map(|attempt| attempt.failure.as_ref()).chain(&self.parked)
    }

    /// The attempts that went wrong, which an abandoned one did not.
    pub fn failed_attempts(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.failure.is_some() && !attempt.abandoned)
    }

    /// Like [`Self::failures`], without those of abandoned attempts.
    pub fn own_failures(&self) -> impl DoubleEndedIterator<Item = &Failure> {
        self.failed_attempts().filter_map(|attempt| attempt.failure.as_ref()).chain(&self.parked)
    }

    pub fn parked_for(&self, code: Code) -> bool {
        self.parked.as_ref().is_some_and(|failure| failure.code == code)
    }

    /// The highest block that the task's state rests on.
    pub fn newest_height(&self) -> Option<u64> {
        self.anchor.map(|anchor| anchor.height).or(self.height)
    }

    /// Whether its submitter may have the result. It stays theirs whatever the chain loses, unless it is damaged.
    pub fn can_deliver(&self) -> bool {
        let is_damaged = self.parked_for(Code::ResultPersistFailed) && self.anchored_at_ms.is_none();
        self.has_result && !is_damaged
    }

    /// Whether it had a result, which has been deleted.
    pub fn result_is_gone(&self) -> bool {
        self.result.is_some() && !self.has_result
    }

    pub fn holds(&self, kind: Kind) -> bool {
        match kind {
            Kind::Input => self.has_input,
            Kind::Result => self.has_result,
        }
    }

    /// When retention began: at anchoring for a result that was anchored, and otherwise at parking.
    pub fn kept_since_ms(&self) -> Option<u64> {
        let has_parked_result = self.state == State::Parked && self.has_result;
        self.retained_since_ms().or(has_parked_result.then_some(self.state_since_ms))
    }

    /// The time in the index of retained payloads. In format 1 that lacks a parked result with neither input nor anchor.
    pub fn retained_since_ms(&self) -> Option<u64> {
        match self.state {
            State::Parked if self.has_input => Some(self.state_since_ms),
            State::Anchored | State::Parked if self.has_result => self.anchored_at_ms,
            _ => None,
        }
    }

    pub fn expires_at_ms(&self, retention: Duration) -> Option<u64> {
        self.kept_since_ms().map(|since_ms| since_ms.saturating_add(millis(retention)))
    }
}
