//! The life of a task, as one `match` that names every legal transition. Live work and recovery
//! both go through it.
//!
//! ```text
//! seen ─▶ queued ⇄ running ─▶ stored ─▶ signed ─▶ sent ─▶ anchored
//!            └────────┴─▶ parked (a retry resumes from the last durable step), cancelled
//! ```

use super::{
    Usage,
    event::{Event, Owner, Record},
    task::{Anchor, Attempt, Registration, State, Task},
};
use crate::{
    contract::{Code, Failure},
    ids::AttemptNo,
};

const VANISHED: &str = "the task vanished from the chain";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{event}` is not possible for this task, which is {state}")]
pub struct Illegal {
    pub state: State,
    pub event: &'static str,
}

impl Task {
    /// Moves the task on by one record. An illegal record changes nothing.
    pub fn apply(&mut self, record: &Record) -> Result<(), Illegal> {
        let state = self.transition(record.event.clone(), record.at_ms)?;
        if self.version == 0 {
            self.seen_at_ms = record.at_ms;
        }
        if self.version == 0 || state != self.state {
            self.state_since_ms = record.at_ms;
        }
        (self.state, self.updated_at_ms, self.version) = (state, record.at_ms, self.version + 1);
        Ok(())
    }

    fn transition(&mut self, event: Event, at_ms: u64) -> Result<State, Illegal> {
        use State::*;
        Ok(match (self.state, event) {
            (state, Event::Seen { height, submitter, input_commitment, execution_spec }) if self.height.is_none() => {
                self.height = Some(height);
                (self.submitter, self.input_commitment, self.execution_spec) =
                    (submitter, input_commitment, execution_spec);
                if self.parked_for(Code::TaskNotOnChain) { self.resume() } else { state }
            }
            (Seen, Event::Registered { object_ref, uploaded_at_ms }) if self.height.is_some() => {
                self.registration = Some(Registration { object_ref, uploaded_at_ms, at_ms });
                self.has_input = true;
                Queued
            }

            (Queued, Event::AttemptStarted { number, engine }) if number == self.next_attempt() => {
                self.attempts.push(Attempt::start(number, engine, self.state_since_ms, at_ms));
                Running
            }
            (Running, Event::ReaderNoted { revision }) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.reader_revision = Some(revision);
                }
                Running
            }
            (Running, Event::TrailNoted { number, trail }) if self.is_running(number) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.trail = Some(trail);
                }
                Running
            }
            (Running, Event::AttemptFailed { number, failure, owner, usage }) if self.is_running(number) => {
                self.end_attempt(at_ms, usage, Some((failure.clone(), owner)));
                if owner == Owner::Task { self.park(failure) } else { Queued }
            }
            (Queued, Event::AttemptExcused { number }) if self.counts_against_it(number) => {
                self.excuse(number);
                Queued
            }
            (Running, Event::ResultCommitted { number, commitment, usage }) if self.is_running(number) => {
                self.end_attempt(at_ms, Some(usage), None);
                (self.result, self.has_result) = (Some(commitment), true);
                Stored
            }

            (Stored, Event::ReceiptSigned { signature }) => {
                self.signature = Some(signature);
                Signed
            }
            (Signed | Sent, Event::ReceiptSent { nonce }) => {
                self.nonce = Some(nonce);
                Sent
            }
            // The chain has the last word in any state: a restored backup may be far behind it.
            (state, Event::Anchored { height, commitment }) if self.height.is_some() && self.anchor.is_none() => {
                self.abandon_attempt(at_ms, "the task is already anchored");
                if !self.was_cancelled() {
                    self.ended_before_anchor = self.has_ended_unanchored().then_some(state);
                }
                if self.result != Some(commitment) {
                    (self.result, self.has_result, self.signature) = (None, false, None);
                }
                (self.anchor, self.anchored_at_ms) =
                    (Some(Anchor { height, commitment, at_ms }), self.result.map(|_| at_ms));
                (self.has_input, self.parked) = (false, None);
                Anchored
            }
            (state, Event::Unwound { height }) if self.newest_height().is_some_and(|newest| newest > height) => {
                self.height = self.height.filter(|own| *own <= height);
                (self.anchor, self.nonce) = (None, None);
                self.abandon_attempt(at_ms, VANISHED);
                match state {
                    _ if self.registration.is_none() => Seen,
                    Parked | Cancelled => state,
                    _ if self.height.is_none() => self.park(Code::TaskNotOnChain.because(VANISHED)),
                    _ => self.resume(),
                }
            }

            (Queued | Stored | Signed | Sent, Event::Parked { failure }) => self.park(failure),
            (Parked, Event::Retried) if self.height.is_some() && self.last_durable_step().is_some() => self.resume(),
            // One that was anchored may be parked only while the chain is read again.
            (Queued | Running | Parked, Event::Cancelled { by }) if self.anchored_at_ms.is_none() => {
                self.abandon_attempt(at_ms, &format!("cancelled by the {by}"));
                (self.result, self.has_result, self.signature) = (None, false, None);
                (self.has_input, self.parked) = (false, None);
                Cancelled
            }
            (Parked, Event::InputExpired) if self.has_input => {
                self.has_input = false;
                Parked
            }
            // A result is never generated again, so its input is of no use without it.
            (state @ (Anchored | Parked), Event::ResultDeleted { .. }) if self.has_result => {
                (self.has_input, self.has_result) = (false, false);
                state
            }

            (state, event) => return Err(Illegal { state, event: event.into() }),
        })
    }

    fn park(&mut self, failure: Failure) -> State {
        self.parked = Some(failure);
        State::Parked
    }

    /// Goes on from the last durable step, with a fresh allowance of attempts.
    fn resume(&mut self) -> State {
        (self.parked, self.nonce, self.forgiven_attempts) = (None, None, self.attempts.len());
        self.last_durable_step()
            .unwrap_or_else(|| self.park(Code::ResultPersistFailed.because("neither input nor result is held")))
    }

    fn last_durable_step(&self) -> Option<State> {
        // A receipt must not go out for a result that was deleted before anyone could rely on it.
        let owes_receipt = self.signature.is_some() && (self.has_result || self.anchored_at_ms.is_some());
        let steps = [(owes_receipt, State::Signed), (self.has_result, State::Stored), (self.has_input, State::Queued)];
        steps.into_iter().find_map(|(reached, state)| reached.then_some(state))
    }

    /// Whether it was cancelled and then anchored after all. If that block is lost too, it is parked with no payload.
    pub fn was_cancelled(&self) -> bool {
        self.ended_before_anchor == Some(State::Cancelled)
    }

    /// Whether it is parked only until a block holds it again.
    pub fn awaits_chain(&self) -> bool {
        self.height.is_none() && self.parked_for(Code::TaskNotOnChain) && self.last_durable_step().is_some()
    }

    /// Whether it has failed or was cancelled, so that only an order can move it.
    pub fn has_ended_unanchored(&self) -> bool {
        matches!(self.state, State::Parked | State::Cancelled) && !self.awaits_chain()
    }

    fn end_attempt(&mut self, at_ms: u64, usage: Option<Usage>, blame: Option<(Failure, Owner)>) {
        if let Some(attempt) = self.attempts.last_mut().filter(|attempt| attempt.ended_at_ms.is_none()) {
            (attempt.ended_at_ms, attempt.usage) = (Some(at_ms), usage);
            (attempt.failure, attempt.owner) = blame.unzip();
        }
    }

    /// Closes the open attempt, if there is one, whose answer is no longer wanted.
    fn abandon_attempt(&mut self, at_ms: u64, cause: &str) {
        if let Some(attempt) = self.attempts.last_mut().filter(|attempt| attempt.ended_at_ms.is_none()) {
            attempt.abandoned = true;
        }
        self.end_attempt(at_ms, None, Some((Code::InferenceFailed.because(cause), Owner::Host)));
    }

    fn counts_against_it(&self, number: AttemptNo) -> bool {
        self.attempts.iter().any(|attempt| attempt.number == number && attempt.owner == Some(Owner::Attempt))
    }

    fn excuse(&mut self, number: AttemptNo) {
        if let Some(attempt) = self.attempts.iter_mut().find(|attempt| attempt.number == number) {
            attempt.owner = Some(Owner::Host);
        }
    }
}
