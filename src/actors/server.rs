//! Owns one engine process. When the process dies this actor fails, and the Supervisor starts the
//! next generation.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tokio::time::{Instant, sleep, timeout};

use super::{
    EngineContext, EngineHealth, HealthHandle, Profiles, supervisor, verifier,
    wiring::{Background, Peer},
};
use crate::{
    clock::millis,
    contract::{Code, Failure},
    engine::{
        Instance,
        verify::{VerifiedModel, Verify, start_verified},
    },
    ids::Generation,
    journal::{EngineTag, HostEvent},
};

const DRIFT_PROBE_INTERVAL: Duration = Duration::from_secs(2);
/// Enough for long system prompts on a slow CPU.
const WARMING_LIMIT: Duration = Duration::from_secs(1800);

/// An engine that may be given work.
#[derive(Clone)]
pub struct ReadyEngine {
    pub instance: Arc<dyn Instance>,
    pub tag: EngineTag,
    pub proof: VerifiedModel,
    /// What it was started for.
    pub profiles: Arc<Profiles>,
}

pub enum Message {
    /// Answered once an engine is ready.
    AwaitEngine(RpcReplyPort<ReadyEngine>),
    /// How a start ended, and how long it took.
    Started(Result<Box<ReadyEngine>, Failure>, Duration),
    /// The engine has finished an answer.
    Answered,
    /// This generation has died or cannot be trusted, for this cause.
    Broken(Generation, String),
    /// This generation is sound but must go, for this cause. The next gets this preset, or else the preferred one.
    Replace(Generation, String, Option<String>),
}

#[derive(Clone)]
pub struct Server {
    pub context: Arc<EngineContext>,
    pub verifier: Peer<verifier::Message>,
    pub name: String,
}

pub struct State {
    owned: Option<OwnedEngine>,
    asker: Option<RpcReplyPort<ReadyEngine>>,
    /// Bringing an engine up, and then waiting for its exit.
    work: Background,
}

/// Stops its engine on drop, since a panic or a kill skips `post_stop`.
struct OwnedEngine {
    engine: ReadyEngine,
    name: String,
    health: HealthHandle,
}

impl Drop for OwnedEngine {
    fn drop(&mut self) {
        let instance = self.engine.instance.clone();
        self.health.update(|health| {
            // The Server's next life may already show its own engine under this name.
            if health.engines.get(&self.name).is_some_and(|shown| shown.tag == self.engine.tag) {
                health.engines.remove(&self.name);
            }
        });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { instance.stop().await });
        }
    }
}

impl Actor for Server {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        Ok(State { owned: None, asker: None, work: self.bring_up(&myself, None) })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let current = state.owned.as_ref().map(|owned| owned.engine.tag.generation);
        match message {
            Message::AwaitEngine(asker) => state.asker = Some(asker),
            Message::Started(Ok(engine), load_time) => {
                self.adopt(&myself, *engine, load_time, state).await;
                self.context.lifecycle.report_start(Ok(()));
            }
            Message::Started(Err(failure), _) => {
                // The files are the pinned ones, and the rest is the Supervisor's business.
                self.context.lifecycle.report_start(Ok(()));
                return Err(failure.into());
            }
            Message::Answered => supervisor::report_work(&myself.get_cell()),
            Message::Broken(generation, cause) if Some(generation) == current => {
                self.retire(state, &cause).await;
                return Err(Code::InferenceFailed.because(cause).into());
            }
            Message::Replace(generation, cause, preset) if Some(generation) == current => {
                self.retire(state, &cause).await;
                state.work = self.bring_up(&myself, preset);
            }
            // Late news of a generation that is already gone.
            Message::Broken(..) | Message::Replace(..) => {}
        }
        if let Some(owned) = &state.owned
            && let Some(asker) = state.asker.take()
        {
            let _ = asker.send(owned.engine.clone());
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        self.retire(state, "the host stopped it").await;
        Ok(())
    }
}

impl Server {
    fn bring_up(&self, myself: &ActorRef<Message>, preset: Option<String>) -> Background {
        let this = self.clone();
        Background::report(myself, async move { this.start_once_verified(preset).await })
    }

    async fn start_once_verified(&self, preset: Option<String>) -> Message {
        let engine = &*self.context.engine;
        loop {
            let began = Instant::now();
            let profiles = self.context.profiles.get();
            let preset = preset.clone().unwrap_or_else(|| engine.preferred_preset(&profiles.runnable));
            let started = start_verified(engine, &self.verifier, engine.start(&preset, &profiles.runnable)).await;
            match started {
                Ok((proof, Ok(instance))) => {
                    let ready = self.warm(instance, proof, &preset, profiles).await;
                    return Message::Started(ready.map(Box::new), began.elapsed());
                }
                Ok((_, Err(failure))) => return Message::Started(Err(failure), began.elapsed()),
                // Drift is no failure of ours, and no process is started until it has cleared.
                Err(_) => {
                    while self.verifier.runtime_and_model().await.is_err() {
                        sleep(DRIFT_PROBE_INTERVAL).await;
                    }
                }
            }
        }
    }

    async fn warm(
        &self,
        instance: Arc<dyn Instance>,
        proof: VerifiedModel,
        preset: &str,
        profiles: Arc<Profiles>,
    ) -> Result<ReadyEngine, Failure> {
        let stalled = |_| Code::InferenceFailed.because("engine stalled while evaluating the system prompts");
        timeout(WARMING_LIMIT, instance.warm()).await.map_err(stalled)??;
        let tag = EngineTag {
            node: self.context.settings.node.clone(),
            generation: self.context.generations.take_next(),
            preset: preset.to_owned(),
        };
        Ok(ReadyEngine { instance, tag, proof, profiles })
    }

    async fn adopt(&self, myself: &ActorRef<Message>, engine: ReadyEngine, load_time: Duration, state: &mut State) {
        let (instance, tag) = (engine.instance.clone(), engine.tag.clone());
        let (pid, generation) = (instance.pid(), tag.generation);
        let health = &self.context.health;
        state.owned = Some(OwnedEngine { engine, name: self.name.clone(), health: health.clone() });
        health.note(HostEvent::EngineStarted { engine: tag.clone(), pid, load_ms: millis(load_time) }).await;
        let shown = EngineHealth { tag, pid, memory_bytes: instance.memory_bytes() };
        health.update(|health| health.engines.insert(self.name.clone(), shown));
        state.work = Background::report(myself, async move { Message::Broken(generation, instance.exited().await) });
    }

    /// Returns once the process is reaped, so that two generations never hold memory at once.
    async fn retire(&self, state: &mut State, cause: &str) {
        if let Some(ReadyEngine { instance, tag, .. }) = state.owned.take().map(|owned| owned.engine.clone()) {
            instance.stop().await;
            self.context.health.note(HostEvent::EngineExited { engine: tag, cause: cause.to_owned() }).await;
        }
    }
}
