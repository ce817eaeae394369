//! Hands tasks to free engines, one journalled attempt at a time, and records how each ended.

mod claim;
pub mod message;
mod settle;
mod show;
mod state;

use std::{sync::Arc, time::Duration};

use message::Message;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use state::SchedulerState;

use super::{Context, policy::retry::Step};
use crate::contract::execution_spec;

/// How late a change that is not journalled, such as the end of a disk fault, is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Scheduler(pub Arc<Context>);

impl Actor for Scheduler {
    type Msg = Message;
    type State = SchedulerState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<SchedulerState, ActorProcessingErr> {
        let state = SchedulerState::new(self.0.clone(), myself);
        state.show_blame();
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut SchedulerState,
    ) -> Result<(), ActorProcessingErr> {
        let journal = &self.0.journal;
        state.retry.max_attempts = self.0.settings.get().max_attempts;
        match message {
            Message::Wake(reply) => {
                state.settle().await;
                state.note_pause().await;
                let _ = reply.send(state.call_waiters());
            }
            Message::Wait(reply) => {
                state.waiting.push(reply);
                state.call_waiters();
            }
            Message::Claim(offer, reply) => state.claim(offer, reply).await,
            Message::Ended(id, number, report) => state.ended(id, number, report).await,
            Message::Probed(machine, report) => state.probed(&machine, report).await,
            Message::Line(spec, length, reply) => {
                let (spec, now_ms) = (execution_spec::encode(spec), journal.now_ms());
                let _ = reply.send(journal.unfinished(|tasks| state.retry.line(tasks, &spec, length, now_ms)));
            }
            Message::IsInLine(id, reply) => {
                let _ = reply.send(journal.unfinished(|tasks| state.retry.is_in_line(tasks, id, journal.now_ms())));
            }
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut SchedulerState) -> Result<(), ActorProcessingErr> {
        state.running.clear();
        state.settle().await;
        Ok(())
    }
}

impl SchedulerState {
    /// Answers the waiters if there is work, and says when that may next change by itself.
    fn call_waiters(&mut self) -> Duration {
        self.waiting.retain(|reply| !reply.is_closed());
        let own_engines = None;
        if !self.may_use(&own_engines) {
            return LONGEST_SLEEP;
        }
        let now_ms = self.context.journal.now_ms();
        self.context.journal.unfinished(|tasks| match self.retry.next(tasks, &own_engines, None, now_ms) {
            Step::Idle { until_ms: Some(until_ms) } => LONGEST_SLEEP.min(Duration::from_millis(until_ms - now_ms)),
            Step::Idle { until_ms: None } => LONGEST_SLEEP,
            Step::Probe | Step::Run(_) => {
                self.waiting.drain(..).for_each(|reply| _ = reply.send(()));
                LONGEST_SLEEP
            }
        })
    }
}
