//! Checks the runtime and the model for all of a machine's Servers, one question at a time, and
//! says when they have drifted from the pin.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};

use super::{HealthHandle, Lifecycle, Pause, wiring::Peer};
use crate::{
    contract::{Code, Failure, RuntimeSpec},
    engine::{
        Engine,
        verify::{PinnedFiles, VerifiedModel, Verify},
    },
    profile::Profile,
};

/// Enough for a large model on a slow disk.
const HASHING_LIMIT: Duration = Duration::from_secs(1800);

pub enum Message {
    Runtime(RpcReplyPort<Result<RuntimeSpec, Failure>>),
    RuntimeAndModel(RpcReplyPort<Result<VerifiedModel, Failure>>),
}

#[async_trait]
impl Verify for Peer<Message> {
    async fn runtime(&self) -> Result<RuntimeSpec, Failure> {
        self.call(HASHING_LIMIT, Message::Runtime).await.ok_or_else(no_verdict)?
    }

    async fn runtime_and_model(&self) -> Result<VerifiedModel, Failure> {
        self.call(HASHING_LIMIT, Message::RuntimeAndModel).await.ok_or_else(no_verdict)?
    }
}

fn no_verdict() -> Failure {
    Code::InferenceFailed.because("the Verifier gave no verdict")
}

#[derive(Clone)]
pub struct Verifier {
    pub engine: Arc<dyn Engine>,
    /// Those of the start. A reload adds only profiles that name the same files.
    pub profiles: Arc<[Profile]>,
    pub health: HealthHandle,
    pub lifecycle: Lifecycle,
}

impl Actor for Verifier {
    type Msg = Message;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(&self, _: ActorRef<Message>, message: Message, (): &mut ()) -> Result<(), ActorProcessingErr> {
        let files = PinnedFiles { engine: &*self.engine, profiles: &self.profiles };
        match message {
            Message::Runtime(reply) => {
                let verdict = files.runtime().await;
                // A sound runtime says nothing of the model, so it clears no drift.
                if let Err(drift) = &verdict {
                    self.report(Some(drift));
                }
                let _ = reply.send(verdict);
            }
            Message::RuntimeAndModel(reply) => {
                let verdict = files.runtime_and_model().await;
                self.report(verdict.as_ref().err());
                let _ = reply.send(verdict);
            }
        }
        Ok(())
    }
}

impl Verifier {
    fn report(&self, drift: Option<&Failure>) {
        self.health.update(|health| {
            health.drift = drift.cloned();
            health.pause(Pause::Drift, drift.map(Failure::to_string));
        });
        if let Some(drift) = drift {
            self.lifecycle.report_start(Err(drift.clone()));
        }
    }
}
