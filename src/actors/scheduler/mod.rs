//! Hands tasks to free engines, one journalled attempt at a time, and records how each ended.

mod claim;
mod settle;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use super::{
    Context, FreeEngine, Pause, Report, WorkOrder, WorkSource,
    policy::retry::{Node, Retry, Step},
    wiring::{Background, Peer, Wake},
};
use crate::{
    ids::{AttemptNo, TaskId},
    journal::{Event, HostEvent},
};

const IDLE_WAIT: Duration = Duration::from_secs(2);
const CLAIM_LIMIT: Duration = Duration::from_secs(60);
/// How late a change of health, such as the end of a pause, is noticed.
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

pub enum Message {
    Wake(Wake),
    /// Answered once there is something for the host's own engines to claim.
    Wait(RpcReplyPort<()>),
    Claim(FreeEngine, RpcReplyPort<Option<WorkOrder>>),
    Ended(TaskId, AttemptNo, Report),
    Probed(Node, Report),
}

#[async_trait]
impl WorkSource for Peer<Message> {
    async fn wait(&self) -> bool {
        self.call(IDLE_WAIT, Message::Wait).await.is_some()
    }

    async fn claim(&self, offer: FreeEngine) -> Option<WorkOrder> {
        self.call(CLAIM_LIMIT, |reply| Message::Claim(offer, reply)).await?
    }
}

#[derive(Clone)]
pub struct Scheduler(pub Arc<Context>);

pub struct SchedulerState {
    context: Arc<Context>,
    myself: ActorRef<Message>,
    retry: Retry,
    running: BTreeMap<TaskId, Running>,
    probes: BTreeMap<Node, Background>,
    waiting: Vec<RpcReplyPort<()>>,
    /// Events on their way to the journal. They stay here while the disk is failing.
    outbox: Vec<(TaskId, Event)>,
    noted_pause: Option<String>,
    _alarm: Background,
}

struct Running {
    number: AttemptNo,
    node: Node,
    /// Waits for the report. Dropping it tells the engine's side to give up.
    _listener: Background,
}

impl Actor for Scheduler {
    type Msg = Message;
    type State = SchedulerState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<SchedulerState, ActorProcessingErr> {
        let context = self.0.clone();
        context.health.update(|health| health.pause(Pause::EngineFailing, None));
        let _alarm = Background::alarm(&myself, context.journal.follow(), Message::Wake);
        let retry = Retry::new(context.settings.max_attempts);
        let (running, probes, waiting, outbox, noted_pause) = Default::default();
        Ok(SchedulerState { context, myself, retry, running, probes, waiting, outbox, noted_pause, _alarm })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        queue: &mut SchedulerState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Wake(reply) => {
                queue.settle().await;
                queue.note_pause().await;
                let _ = reply.send(queue.call_waiters());
            }
            Message::Wait(reply) => {
                queue.waiting.push(reply);
                queue.call_waiters();
            }
            Message::Claim(offer, reply) => queue.claim(offer, reply).await,
            Message::Ended(id, number, report) => queue.ended(id, number, report).await,
            Message::Probed(node, report) => queue.probed(node, report).await,
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, queue: &mut SchedulerState) -> Result<(), ActorProcessingErr> {
        queue.running.clear();
        queue.settle().await;
        Ok(())
    }
}

impl SchedulerState {
    /// Whether the journal is behind what has happened, or behind the chain.
    fn is_held(&self) -> bool {
        let health = |health: &super::Health| health.stopping || health.pauses.contains_key(&Pause::Reconciling);
        !self.outbox.is_empty() || self.context.journal.fault().is_some() || self.context.health.read(health)
    }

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
