//! Owns one engine process. When the process dies this actor fails, and the Supervisor starts the
//! next generation.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tokio::time::{Instant, sleep, timeout};

use super::{
    EngineContext, EngineHealth, HealthHandle,
    verifier::{self, VerifiedModel},
    wiring::Background,
};
use crate::{
    clock::millis,
    contract::{Code, Failure},
    engine::Instance,
    ids::Generation,
    journal::{EngineTag, HostEvent},
};

const DRIFT_PROBE_INTERVAL: Duration = Duration::from_secs(2);
/// Hashing a large model on a slow disk, or evaluating long prompts on a slow CPU.
const SLOW_STEP_LIMIT: Duration = Duration::from_secs(1800);

/// An engine that may be given work.
#[derive(Clone)]
pub struct ReadyEngine {
    pub instance: Arc<dyn Instance>,
    pub tag: EngineTag,
    pub proof: VerifiedModel,
}

pub enum Message {
    /// Answered once an engine is ready.
    ReadyEngine(RpcReplyPort<ReadyEngine>),
    Up(Result<Box<ReadyEngine>, Failure>, Duration),
    /// This generation has died or cannot be trusted, for this cause.
    Broken(Generation, String),
    /// This generation is sound but must go, for this cause. The next gets this preset.
    Replace(Generation, String, String),
}

#[derive(Clone)]
pub struct Server {
    pub engine_context: Arc<EngineContext>,
    pub name: String,
}

pub struct State {
    ready: Option<Ready>,
    asker: Option<RpcReplyPort<ReadyEngine>>,
    /// Bringing an engine up, and then waiting for its exit.
    work: Background,
}

/// Stops its engine on drop, since a panic or a kill skips `post_stop`.
struct Ready {
    lease: ReadyEngine,
    name: String,
    health: HealthHandle,
}

impl Drop for Ready {
    fn drop(&mut self) {
        let instance = self.lease.instance.clone();
        self.health.update(|health| {
            health.engines.retain(|name, engine| (name, &engine.tag) != (&self.name, &self.lease.tag))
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
        Ok(State {
            ready: None,
            asker: None,
            work: self.bring_up(&myself, self.engine_context.engine.preferred_preset()),
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let current = state.ready.as_ref().map(|ready| ready.lease.tag.generation);
        match message {
            Message::ReadyEngine(asker) => state.asker = Some(asker),
            Message::Up(lease, load_time) => self.adopt(&myself, *lease?, load_time, state).await,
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
        if let Some(ready) = &state.ready
            && let Some(asker) = state.asker.take()
        {
            let _ = asker.send(ready.lease.clone());
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        self.retire(state, "the host stopped it").await;
        Ok(())
    }
}

impl Server {
    fn bring_up(&self, myself: &ActorRef<Message>, preset: String) -> Background {
        let engine_context = self.engine_context.clone();
        Background::report(myself, async move {
            loop {
                let began = Instant::now();
                if let Some(lease) = start_verified(&engine_context, &preset).await {
                    return Message::Up(lease.map(Box::new), began.elapsed());
                }
                // Drift is no failure of ours, and no process is started until it has cleared.
                while verify(&engine_context).await.is_none() {
                    sleep(DRIFT_PROBE_INTERVAL).await;
                }
            }
        })
    }

    async fn adopt(&self, myself: &ActorRef<Message>, lease: ReadyEngine, load_time: Duration, state: &mut State) {
        let (instance, tag) = (lease.instance.clone(), lease.tag.clone());
        let (pid, generation, health) = (instance.pid(), tag.generation, self.engine_context.health.clone());
        state.ready = Some(Ready { lease, name: self.name.clone(), health: health.clone() });
        health.note(HostEvent::EngineStarted { engine: tag.clone(), pid, load_ms: millis(load_time) }).await;
        let shown = EngineHealth { tag, pid, memory_bytes: instance.memory_bytes() };
        health.update(|health| health.engines.insert(self.name.clone(), shown));
        state.work = Background::report(myself, async move { Message::Broken(generation, instance.exited().await) });
    }

    /// Returns once the process is reaped, so that two generations never hold memory at once.
    async fn retire(&self, state: &mut State, cause: &str) {
        if let Some(ReadyEngine { instance, tag, .. }) = state.ready.take().map(|ready| ready.lease.clone()) {
            instance.stop().await;
            self.engine_context.health.note(HostEvent::EngineExited { engine: tag, cause: cause.to_owned() }).await;
        }
    }
}

async fn verify(engine_context: &EngineContext) -> Option<VerifiedModel> {
    engine_context.verifier.call(SLOW_STEP_LIMIT, verifier::Message::All).await?.ok()
}

/// Loads the engine while the model is hashed. `None` if the files are not the pinned ones, or changed meanwhile.
async fn start_verified(engine_context: &EngineContext, preset: &str) -> Option<Result<ReadyEngine, Failure>> {
    let stamp = engine_context.engine.stamp();
    engine_context.verifier.call(SLOW_STEP_LIMIT, verifier::Message::Runtime).await?.ok()?;
    let (proof, instance) = tokio::join!(verify(engine_context), engine_context.engine.start(preset));
    let proof = proof.filter(|proof| proof.stamp() == stamp && proof.still_holds(&*engine_context.engine))?;
    let warmed = async {
        let instance = instance?;
        let stalled = |_| Code::InferenceFailed.because("engine stalled while evaluating the system prompts");
        timeout(SLOW_STEP_LIMIT, instance.warm()).await.map_err(stalled)??;
        let generation = engine_context.health.update(|health| {
            health.last_generation.0 += 1;
            health.last_generation
        });
        Ok(ReadyEngine {
            instance,
            tag: EngineTag { node: engine_context.settings.node.clone(), generation, preset: preset.to_owned() },
            proof,
        })
    };
    Some(warmed.await)
}
