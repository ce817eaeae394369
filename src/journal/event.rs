//! What the journal records. Nothing here is private.
//!
//! Records are stored by position (postcard), so a new variant goes at the end of its enum, and any
//! other change needs a new journal format with a migration.

use serde::{Deserialize, Serialize};

use crate::{
    chain::Signature,
    contract::Failure,
    ids::{Address, AttemptNo, Commitment, Generation, ObjectRef, TaskId},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record<E = Event> {
    pub at_ms: u64,
    pub event: E,
}

/// Something that happened to one task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    /// A block holds the task, and it names our executor.
    Seen {
        height: u64,
        submitter: Address,
        input_commitment: Commitment,
        execution_spec: Vec<u8>,
    },
    /// Its input is in the vault.
    Registered {
        object_ref: ObjectRef,
        uploaded_at_ms: u64,
    },
    AttemptStarted {
        number: AttemptNo,
        engine: EngineTag,
    },
    AttemptFailed {
        number: AttemptNo,
        failure: Failure,
        owner: Owner,
        usage: Option<Usage>,
    },
    /// The engine turned out to fail on any task, so this attempt's failure is the host's after all.
    AttemptExcused {
        number: AttemptNo,
    },
    /// Its result is in the vault.
    ResultCommitted {
        number: AttemptNo,
        commitment: Commitment,
        usage: Usage,
    },
    ReceiptSigned {
        signature: Signature,
    },
    /// The receipt is about to go out under this nonce, and again until a block holds it.
    ReceiptSent {
        nonce: u64,
    },
    /// A block holds a receipt for the task.
    Anchored {
        height: u64,
        commitment: Commitment,
    },
    /// The chain has lost the blocks above this height.
    Unwound {
        height: u64,
    },
    Parked {
        failure: Failure,
    },
    Retried,
    Cancelled {
        by: Party,
    },
    InputExpired,
    ResultDeleted {
        by: Party,
    },
    /// The attempt that has just started follows a decoding policy, with this revision of the reader.
    ReaderNoted {
        revision: u32,
    },
    /// The trail of the answer that is about to be stored. It says nothing to anyone who lacks the input.
    TrailNoted {
        number: AttemptNo,
        trail: String,
    },
}

/// Which engine ran an attempt, and with which settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EngineTag {
    /// The fleet node, unless the engine is the host's own.
    pub node: Option<String>,
    pub generation: Generation,
    pub preset: String,
}

/// Who is to blame for a failed attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Owner {
    /// It would fail the same way again, so it is parked at once.
    Task,
    /// Bad luck, until it has happened too often.
    Attempt,
    /// Not the task's fault, and not counted against it.
    Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Party {
    Submitter,
    Operator,
    Retention,
}

/// Something that happened to the host as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostEvent {
    Started { version: String },
    Stopped,
    EngineStarted { engine: EngineTag, pid: u32, load_ms: u64 },
    EngineExited { engine: EngineTag, cause: String },
    ActorFailed { actor: String, cause: String, restart_in_ms: u64 },
    Paused { reason: String },
    Resumed,
    DrainStarted,
    ChainUnwound { height: u64 },
    Reloaded { changes: Vec<String>, needs_restart: Vec<String>, overridden: Vec<String> },
    ReloadRefused { cause: String },
    ChainLost { cause: String },
    ChainBack,
    BlocksStopped { cause: String },
    BlocksResumed { height: u64 },
    CertificateExpiring { notice: String },
    CertificateUnusable { notice: String },
    CertificateCleared { notice: String },
    ProfileUnrunnable { profile: String },
    ProfileCleared { profile: String },
    NodeJoined { node: String },
    NodeLost { node: String, cause: String },
}

/// A record that has just become durable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Task(TaskId, Record),
    Host(Record<HostEvent>),
}

/// What an answer cost, as it is stored: a new field needs a new journal format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, the reused prefix included.
    pub input_tokens: u32,
    /// The whole answer, generated or fed.
    pub output_tokens: u32,
    pub prefill_ms: u64,
    pub decode_ms: u64,
    /// The token budget ended the answer.
    pub cut_off: bool,
}
