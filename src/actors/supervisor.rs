//! Starts the other actors in order, restarts each one that dies, and stops them in reverse.
//! ractor only reports a death; when to restart is the restart policy's decision.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::{task::JoinHandle, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    HealthHandle, Lifecycle, Pause,
    policy::restart::Streak,
    wiring::{Background, Peer},
};
use crate::{clock::millis, contract::Failure, journal::HostEvent};

/// How long an actor may take to finish its message, and its clean-up, before it is killed.
const STOP_GRACE: Duration = Duration::from_secs(3);
const REVIEW_INTERVAL: Duration = Duration::from_secs(10);

type Spawn = dyn Fn(ActorCell) -> BoxFuture<'static, Result<ActorCell, SpawnErr>> + Send + Sync;

/// How to start one actor, as often as needed.
pub struct Child {
    name: String,
    spawn: Box<Spawn>,
}

impl Child {
    /// `address` follows the actor from one life to the next.
    pub fn new<A: Actor<Arguments = ()> + Clone>(name: &str, actor: A, address: Peer<A::Msg>) -> Self {
        let spawn = move |supervisor| {
            let (actor, address) = (actor.clone(), address.clone());
            async move {
                // Unnamed, because ractor's names are global to the process.
                let (actor, _) = Actor::spawn_linked(None, actor, (), supervisor).await?;
                address.set(actor.clone());
                Ok(actor.get_cell())
            }
            .boxed()
        };
        Self { name: name.to_owned(), spawn: Box::new(spawn) }
    }
}

/// A running Supervisor with its actors. Dropping it stops them too, without waiting.
pub struct Tree {
    stop: DropGuard,
    keeper: JoinHandle<()>,
}

impl Tree {
    pub fn start(children: Vec<Child>, health: HealthHandle, lifecycle: &Lifecycle) -> Self {
        let supervisor = Supervisor { children: children.into(), health };
        let stop = lifecycle.stop.clone();
        Self { keeper: tokio::spawn(keep(supervisor, stop.clone())), stop: stop.drop_guard() }
    }

    pub async fn stop(self) {
        drop(self.stop);
        if let Err(error) = self.keeper.await {
            tracing::error!(%error, "the supervisor did not stop cleanly");
        }
    }
}

/// Keeps the Supervisor itself alive. When it dies ractor kills its children, and all start afresh.
async fn keep(supervisor: Supervisor, stop: CancellationToken) {
    while !stop.is_cancelled() {
        if let Ok((actor, mut ended)) = Actor::spawn(None, supervisor.clone(), ()).await
            && stop.run_until_cancelled(&mut ended).await.is_none()
        {
            supervisor.health.update(|health| health.stopping = true);
            actor.stop(None);
            let _ = ended.await;
            return;
        }
        let (actor, cause) = ("supervisor".to_owned(), "it ended unasked".to_owned());
        supervisor.health.note(HostEvent::ActorFailed { actor, cause, restart_in_ms: millis(STOP_GRACE) }).await;
        stop.run_until_cancelled(tokio::time::sleep(STOP_GRACE)).await;
    }
}

#[derive(Clone)]
struct Supervisor {
    children: Arc<[Child]>,
    health: HealthHandle,
}

/// Tells the child's Supervisor that it has done useful work, which ends its run of failures.
pub(super) fn report_work(child: &ActorCell) {
    if let Some(supervisor) = child.try_get_supervisor() {
        let _ = supervisor.send_message(Message::Worked(child.clone()));
    }
}

enum Message {
    Start(usize),
    Worked(ActorCell),
    /// Time to see whether an actor that kept failing has settled.
    Review,
}

/// What is known of one child.
#[derive(Default)]
struct Slot {
    running: Option<ActorCell>,
    restart_timer: Option<Background>,
    streak: Streak,
    last_failure: String,
}

fn index_of(slots: &[Slot], cell: &ActorCell) -> Option<usize> {
    slots.iter().position(|slot| slot.running.as_ref() == Some(cell))
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = Vec<Slot>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<Vec<Slot>, ActorProcessingErr> {
        myself.send_interval(REVIEW_INTERVAL, || Message::Review);
        Ok(self.children.iter().map(|_| Slot::default()).collect())
    }

    async fn post_start(&self, myself: ActorRef<Message>, slots: &mut Vec<Slot>) -> Result<(), ActorProcessingErr> {
        for index in 0..self.children.len() {
            self.start(&myself, slots, index).await;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        slots: &mut Vec<Slot>,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Start(index) => self.start(&myself, slots, index).await,
            Message::Worked(cell) => {
                if let Some(index) = index_of(slots, &cell) {
                    slots[index].streak = Streak::default();
                    self.show_intensity(slots);
                }
            }
            Message::Review => self.show_intensity(slots),
        }
        Ok(())
    }

    /// Any exit counts as a failure: the ones we ask for come only in `post_stop`.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        slots: &mut Vec<Slot>,
    ) -> Result<(), ActorProcessingErr> {
        let (cell, cause) = match event {
            // A panic's message may quote the text that was being worked on, so only our own failures speak.
            SupervisionEvent::ActorFailed(cell, error) => {
                (cell, error.downcast_ref::<Failure>().map_or("it panicked", |failure| &failure.cause).to_owned())
            }
            SupervisionEvent::ActorTerminated(cell, _, reason) => (cell, reason.unwrap_or_else(|| "it stopped".into())),
            _ => return Ok(()),
        };
        if let Some(index) = index_of(slots, &cell) {
            self.failed(&myself, slots, index, cause).await;
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, slots: &mut Vec<Slot>) -> Result<(), ActorProcessingErr> {
        while let Some(slot) = slots.pop() {
            if let Some(cell) = slot.running
                && cell.stop_and_wait(None, Some(STOP_GRACE)).await.is_err()
            {
                cell.kill();
            }
        }
        Ok(())
    }
}

impl Supervisor {
    async fn start(&self, myself: &ActorRef<Message>, slots: &mut [Slot], index: usize) {
        let child = &self.children[index];
        match (child.spawn)(myself.get_cell()).await {
            Ok(cell) => {
                slots[index].running = Some(cell);
                self.health.update(|health| health.actors.entry(child.name.clone()).or_default().up = true);
            }
            Err(error) => self.failed(myself, slots, index, error.to_string()).await,
        }
    }

    async fn failed(&self, myself: &ActorRef<Message>, slots: &mut [Slot], index: usize, cause: String) {
        let name = &self.children[index].name;
        let slot = &mut slots[index];
        slot.running = None;
        slot.last_failure = cause.clone();
        let delay = slot.streak.fail(Instant::now());
        self.health.update(|health| {
            let actor = health.actors.entry(name.clone()).or_default();
            actor.up = false;
            actor.restarts += 1;
            actor.last_failure = Some(cause.clone());
        });
        self.show_intensity(slots);
        self.health.note(HostEvent::ActorFailed { actor: name.clone(), cause, restart_in_ms: millis(delay) }).await;
        let restart = tokio::time::sleep(delay).map(move |()| Message::Start(index));
        slots[index].restart_timer = Some(Background::report(myself, restart));
    }

    fn show_intensity(&self, slots: &[Slot]) {
        let failing = self.children.iter().zip(slots).find(|(_, slot)| slot.streak.too_intense(Instant::now()));
        let reason = failing.map(|(child, slot)| format!("{} keeps failing: {}", child.name, slot.last_failure));
        self.health.update(|health| health.pause(Pause::RestartIntensity, reason));
    }
}
