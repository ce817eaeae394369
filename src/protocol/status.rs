//! The status object: Mbongo's twenty fields, always sent, and five of ours.

use serde::{Deserialize, Serialize};

use crate::{contract::Code, ids::TaskId};

/// A front may skip states.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    #[default]
    NotRegistered,
    Queued,
    Leased,
    InputAuthorized,
    InputConsumed,
    Executing,
    ResultPersisted,
    ReceiptSubmitted,
    /// A block holds the receipt.
    Completed,
    /// Final only together with `attempts_exhausted`.
    Failed,
    /// Ours. Sent with `attempts_exhausted`, which is what ends the wait of Mbongo's client.
    Cancelled,
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

/// Times are Unix seconds unless the name says otherwise.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub task_id: TaskId,
    pub state: State,
    pub task_height: u64,
    pub attempts: u32,
    /// The task has failed for good, after however many attempts.
    pub attempts_exhausted: bool,
    pub result_available: bool,
    pub receipt_submitted: bool,
    /// This view dates from before the running attempt, of any task.
    pub worker_busy: bool,
    pub as_of: u64,
    /// The class of `failure_code`.
    pub last_failure: Option<String>,
    pub failure_code: Option<String>,
    pub uploaded_at: Option<u64>,
    pub registered_at: Option<u64>,
    pub started_at_ms: Option<u64>,
    pub completed_at_ms: Option<u64>,
    pub inference_ms: Option<u64>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub finish_reason: Option<String>,
    pub receipt_height: Option<u64>,
    /// Ours: when the host deletes the result, or the input of a failed task.
    pub expires_at: Option<u64>,
    /// Ours: `failure_code` in words.
    pub cause: Option<String>,
    /// Ours: changes whenever the state does. A front that sends it honours [`super::Watch`].
    pub version: Option<u64>,
    /// Ours: by how many blocks the host's node is behind what the host has already read.
    pub node_behind: Option<u64>,
    /// Ours: the revision of the reader in the last attempt, if the profile has a decoding policy.
    pub reader_revision: Option<u32>,
    /// Ours: lets an audit follow a result whose profile has no decoding policy.
    pub trail: Option<String>,
}

impl Status {
    /// Whether the host will do no more. Mbongo's front shows a task from before its restart as not
    /// registered, even one that has a receipt.
    pub fn is_final(&self) -> bool {
        let forgotten = self.state == State::NotRegistered && self.receipt_height.is_some();
        self.state == State::Completed || self.attempts_exhausted || forgotten
    }

    /// Whether the task has failed for good, or was cancelled.
    pub fn gave_up(&self) -> bool {
        self.attempts_exhausted && self.state != State::Completed
    }

    /// Whether the chain has lost the task. The host goes on with it once a block holds it again.
    pub fn is_off_chain(&self) -> bool {
        self.state == State::Failed
            && !self.attempts_exhausted
            && self.failure_code == Some(Code::TaskNotOnChain.to_string())
    }

    /// Why the task failed, in as much detail as the front gives.
    pub fn failure(&self) -> String {
        let code = self.failure_code.clone().unwrap_or_else(|| self.state.to_string());
        self.cause.as_ref().map_or_else(|| code.clone(), |cause| format!("{code}: {cause}"))
    }
}
