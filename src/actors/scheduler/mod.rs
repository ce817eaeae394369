//! Hands tasks to free engines, one journalled attempt at a time, and records how each ended.

mod claim;
pub mod message;
mod settle;
mod state;

use std::{sync::Arc, time::Duration};

use message::Message;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use state::SchedulerState;

use super::{Context, Pause, policy::retry::Step};
use crate::journal::HostEvent;

/// How late a change of health, such as the end of a pause, is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Scheduler(pub Arc<Context>);

impl Actor for Scheduler {
    type Msg = Message;
    type State = SchedulerState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<SchedulerState, ActorProcessingErr> {
        self.0.health.update(|health| health.pause(Pause::EngineFailing, None));
        Ok(SchedulerState::new(self.0.clone(), myself))
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut SchedulerState,
    ) -> Result<(), ActorProcessingErr> {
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
            Message::Probed(node, report) => state.probed(node, report).await,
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
        if self.is_held() {
            return LONGEST_SLEEP;
        }
        let now_ms = self.context.journal.now_ms();
        self.context.journal.unfinished(|tasks| match self.retry.next(tasks, &None, None, now_ms) {
            Step::Idle { until_ms: Some(until_ms) } => LONGEST_SLEEP.min(Duration::from_millis(until_ms - now_ms)),
            Step::Idle { until_ms: None } => LONGEST_SLEEP,
            Step::Probe if self.probes.contains_key(&None) => LONGEST_SLEEP,
            Step::Probe | Step::Run(_) => {
                self.waiting.drain(..).for_each(|reply| _ = reply.send(()));
                LONGEST_SLEEP
            }
        })
    }

    async fn note_pause(&mut self) {
        let Context { health, journal, .. } = &*self.context;
        let fault = journal.fault().map(|fault| format!("disk error: {fault}"));
        let pause = health.update(|health| {
            health.pause(Pause::Disk, fault);
            health.running.retain(|id, _| self.running.contains_key(id));
            health.pause_reason().cloned()
        });
        if pause != self.noted_pause {
            self.noted_pause = pause.clone();
            health.note(pause.map_or(HostEvent::Resumed, |reason| HostEvent::Paused { reason })).await;
        }
    }
}
