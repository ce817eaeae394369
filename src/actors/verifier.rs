//! Proves the runtime and the model against every job spec that is served. The profiles' own assets
//! were proved when they were read into memory, where they cannot drift.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use super::{EngineContext, Pause};
use crate::{
    contract::{Failure, RuntimeSpec, preflight},
    engine::Engine,
    ids::{Hash, Sha256},
};

/// Proof that the runtime and the model were the pinned ones when their files had this stamp.
#[derive(Debug, Clone)]
pub struct VerifiedModel {
    stamp: Hash,
    runtime: RuntimeSpec,
    model: Sha256,
}

impl VerifiedModel {
    pub fn stamp(&self) -> Hash {
        self.stamp
    }

    pub fn still_holds(&self, engine: &dyn Engine) -> bool {
        engine.stamp() == self.stamp
    }

    pub fn measured(&self) -> (RuntimeSpec, Sha256) {
        (self.runtime.clone(), self.model)
    }
}

pub enum Message {
    /// Enough to execute the runtime, so that it can load while the model is hashed.
    Runtime(RpcReplyPort<Result<RuntimeSpec, Failure>>),
    All(RpcReplyPort<Result<VerifiedModel, Failure>>),
}

#[derive(Clone)]
pub struct Verifier(pub Arc<EngineContext>);

impl Actor for Verifier {
    type Msg = Message;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, _: ActorRef<Message>, message: Message, (): &mut ()) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Runtime(reply) => {
                _ = reply.send(self.runtime().await.inspect_err(|failure| self.show(Some(failure))))
            }
            Message::All(reply) => {
                let verdict = self.all().await;
                self.show(verdict.as_ref().err());
                let _ = reply.send(verdict);
            }
        }
        Ok(())
    }
}

impl Verifier {
    async fn runtime(&self) -> Result<RuntimeSpec, Failure> {
        let runtime = self.0.engine.measure_runtime().await?;
        self.0.profiles.iter().try_for_each(|profile| preflight::check_runtime(&profile.job.spec, &runtime))?;
        Ok(runtime)
    }

    async fn all(&self) -> Result<VerifiedModel, Failure> {
        // Taken first, so that a file which changes while it is hashed voids the proof.
        let stamp = self.0.engine.stamp();
        let runtime = self.runtime().await?;
        let model = self.0.engine.measure_model().await?;
        self.0.profiles.iter().try_for_each(|profile| preflight::check_model(&profile.job.spec, Some(model)))?;
        Ok(VerifiedModel { stamp, runtime, model })
    }

    fn show(&self, drift: Option<&Failure>) {
        self.0.health.update(|health| {
            health.drift = drift.cloned();
            health.pause(Pause::Drift, drift.map(Failure::to_string));
        });
    }
}
