//! Starts the other actors in order, restarts each one that dies, and stops them in reverse.
//! ractor only reports a death; when to restart is the restart policy's decision.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::{task::JoinHandle, time::Instant};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Health, HealthHandle,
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
    pub fn start(children: Vec<Child>, health: HealthHandle) -> Self {
        let (stop, supervisor) = (CancellationToken::new(), Supervisor { children: children.into(), health });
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

enum Message {
    Start(usize),
    /// Time to see whether an actor that kept failing has settled.
    Review,
}

enum Slot {
    Up(ActorCell),
    Down(#[expect(dead_code, reason = "held for its drop")] Background),
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = Vec<Slot>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<Vec<Slot>, ActorProcessingErr> {
        myself.send_interval(REVIEW_INTERVAL, || Message::Review);
        Ok(Vec::new())
    }

    async fn post_start(&self, myself: ActorRef<Message>, slots: &mut Vec<Slot>) -> Result<(), ActorProcessingErr> {
        for index in 0..self.children.len() {
            slots.push(self.start(&myself, index).await);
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
            Message::Start(index) => slots[index] = self.start(&myself, index).await,
            Message::Review => self.health.update(Health::show_intensity),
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
        if let Some(index) = slots.iter().position(|slot| matches!(slot, Slot::Up(up) if *up == cell)) {
            slots[index] = self.failed(&myself, index, cause).await;
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, slots: &mut Vec<Slot>) -> Result<(), ActorProcessingErr> {
        while let Some(slot) = slots.pop() {
            if let Slot::Up(cell) = slot
                && cell.stop_and_wait(None, Some(STOP_GRACE)).await.is_err()
            {
                cell.kill();
            }
        }
        Ok(())
    }
}

impl Supervisor {
    async fn start(&self, myself: &ActorRef<Message>, index: usize) -> Slot {
        let child = &self.children[index];
        match (child.spawn)(myself.get_cell()).await {
            Ok(cell) => {
                self.health.update(|health| health.actors.entry(child.name.clone()).or_default().up = true);
                Slot::Up(cell)
            }
            Err(error) => self.failed(myself, index, error.to_string()).await,
        }
    }

    async fn failed(&self, myself: &ActorRef<Message>, index: usize, cause: String) -> Slot {
        let name = &self.children[index].name;
        let delay = self.health.update(|health| {
            let actor = health.actors.entry(name.clone()).or_default();
            (actor.up, actor.restarts, actor.last_failure) = (false, actor.restarts + 1, Some(cause.clone()));
            let delay = actor.streak.fail(Instant::now());
            health.show_intensity();
            delay
        });
        self.health.note(HostEvent::ActorFailed { actor: name.clone(), cause, restart_in_ms: millis(delay) }).await;
        Slot::Down(Background::report(myself, tokio::time::sleep(delay).map(move |()| Message::Start(index))))
    }
}
