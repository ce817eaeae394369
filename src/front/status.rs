//! A task of the journal, as Mbongo's status object.

use super::{refusal::require, state::FrontState};
use crate::{
    contract::{Code, Failure},
    journal::{Attempt, State, Task},
    protocol::{self, ErrorCode, Status},
};

impl FrontState {
    /// While the chain is read again, a task that has ended or was taken back may yet turn out to be anchored.
    /// Nothing is said of it until then, since what a client is told is final must stay so.
    pub(super) fn status(&self, task: &Task) -> Result<Status, ErrorCode> {
        let was_taken_back = task.anchored_at_ms.is_some() && task.anchor.is_none();
        let is_in_doubt = task.state == State::Parked || was_taken_back;
        require(!(is_in_doubt && self.context.chain_view.is_reconciling()), ErrorCode::ChainUnavailable)?;
        let state = state_of(task);
        let (attempt, usage) = (task.attempts.last(), task.attempts.last().and_then(|attempt| attempt.usage));
        let failure = failure_of(task);
        let has_stopped = matches!(state, protocol::State::Failed | protocol::State::Cancelled);
        Ok(Status {
            task_id: task.id,
            task_height: task.height.unwrap_or(0),
            attempts: attempt.map_or(0, |attempt| attempt.number.0),
            attempts_exhausted: has_stopped && !task.awaits_chain(),
            result_available: task.can_deliver(),
            receipt_submitted: matches!(task.state, State::Sent | State::Anchored),
            // Our view is never a stale one.
            worker_busy: false,
            as_of: self.context.journal.now_ms() / 1000,
            last_failure: failure.as_ref().map(|failure| failure.code.class().to_string()),
            failure_code: failure.as_ref().map(|failure| failure.code.to_string()),
            uploaded_at: task.registration.map(|registration| registration.uploaded_at_ms / 1000),
            registered_at: task.registration.map(|registration| registration.at_ms / 1000),
            started_at_ms: attempt.map(|attempt| attempt.started_at_ms),
            completed_at_ms: attempt.and_then(|attempt| attempt.ended_at_ms),
            inference_ms: attempt.and_then(Attempt::duration_ms),
            input_tokens: usage.map(|usage| usage.input_tokens.into()),
            output_tokens: usage.map(|usage| usage.output_tokens.into()),
            finish_reason: usage.map(|usage| if usage.cut_off { "length" } else { "stop" }.into()),
            receipt_height: task.anchor.map(|anchor| anchor.height),
            expires_at: task.expires_at_ms(self.context.settings.get().retention).map(|at_ms| at_ms / 1000),
            cause: failure.map(|failure| failure.cause),
            reader_revision: attempt.and_then(|attempt| attempt.reader_revision),
            trail: attempt.filter(|_| task.can_deliver()).and_then(|attempt| attempt.trail.clone()),
            version: Some(task.version.into()),
            node_behind: self.context.chain_view.lag(),
            state,
        })
    }
}

/// An ending stands even if a receipt that was already on its way is anchored after it.
fn shown_state(task: &Task) -> State {
    task.ended_before_anchor.filter(|_| task.state == State::Anchored || task.was_cancelled()).unwrap_or(task.state)
}

fn state_of(task: &Task) -> protocol::State {
    use protocol::State::*;
    match shown_state(task) {
        _ if task.registration.is_none() => NotRegistered,
        State::Seen => NotRegistered,
        State::Queued => Queued,
        State::Running => Executing,
        State::Stored | State::Signed => ResultPersisted,
        State::Sent => ReceiptSubmitted,
        State::Anchored if task.result.is_some() => Completed,
        State::Anchored | State::Parked => Failed,
        State::Cancelled => Cancelled,
    }
}

/// A failure that a later attempt made good is history, and is not reported.
fn failure_of(task: &Task) -> Option<Failure> {
    match task.state {
        State::Anchored if state_of(task) == protocol::State::Failed => {
            Some(Code::ResultPersistFailed.because("the host does not hold the result that the receipt commits to"))
        }
        State::Queued | State::Running | State::Parked => task.last_failure().cloned(),
        _ => None,
    }
}
