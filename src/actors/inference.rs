//! Takes one assignment at a time and runs it on its Server's engine, through to `finish`.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::watch;
use tracing::Instrument;

use super::{
    Assignment, EngineContext, FreeEngine, Report, WorkOrder,
    server::{self, ReadyEngine},
    wiring::{Background, Peer},
};
use crate::{
    contract::Code,
    engine::{self, Fault, Outcome, Progress},
    profile::Profile,
};

const LEASE_WAIT: Duration = Duration::from_secs(60);
/// The pause after a claim that got nothing, so that a work source in trouble is not hammered.
const CLAIM_PAUSE: Duration = Duration::from_millis(20);
/// An engine may grow by half, and by this much more, over its size after its first task. Its
/// cache pages are touched only as inputs get longer, and that is no leak.
const MEMORY_SLACK_BYTES: u64 = 1 << 30;
const FILES_CHANGED: &str = "the runtime or model files changed";

#[derive(Clone)]
pub struct Inference {
    pub engine_context: Arc<EngineContext>,
    pub server: Peer<server::Message>,
    pub server_name: String,
}

/// Why an engine is given up.
enum Parting {
    Broken(String),
    Replace { cause: String, preset: Option<String> },
}

fn replace(cause: impl Into<String>) -> Parting {
    Parting::Replace { cause: cause.into(), preset: None }
}

/// Tells the Server on drop, since an engine that was left in mid-answer must not get another task.
struct Tenancy<'a> {
    inference: &'a Inference,
    lease: ReadyEngine,
    parting: Parting,
}

impl Drop for Tenancy<'_> {
    fn drop(&mut self) {
        let Self { inference: Inference { engine_context, server, .. }, lease, parting } = self;
        let generation = lease.tag.generation;
        if !engine_context.health.read(|health| health.stopping) {
            server.cast(match std::mem::replace(parting, replace("")) {
                Parting::Broken(cause) => server::Message::Broken(generation, cause),
                Parting::Replace { cause, preset } => server::Message::Replace(
                    generation,
                    cause,
                    preset.unwrap_or_else(|| engine_context.engine.preferred_preset()),
                ),
            });
        }
    }
}

impl Actor for Inference {
    type Msg = ();
    type State = Option<Background>;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<()>, (): ()) -> Result<Self::State, ActorProcessingErr> {
        let this = self.clone();
        Ok(Some(Background::spawn(&myself, async move {
            loop {
                if let Some(lease) = this.server.call(LEASE_WAIT, server::Message::ReadyEngine).await {
                    let mut tenancy =
                        Tenancy { inference: &this, lease, parting: replace("its Inference actor ended") };
                    tenancy.parting = this.work(&tenancy.lease).await;
                }
            }
        })))
    }

    /// ractor drops the state only when the Supervisor reads of the stop, which at shutdown is never.
    async fn post_stop(&self, _: ActorRef<()>, work: &mut Self::State) -> Result<(), ActorProcessingErr> {
        *work = None;
        Ok(())
    }
}

impl Inference {
    /// Runs assignments on one engine for as long as it is fit.
    async fn work(&self, lease: &ReadyEngine) -> Parting {
        let (engine_context, instance) = (&self.engine_context, &lease.instance);
        let mut settled_bytes = None;
        loop {
            let wanted = tokio::select! {
                biased;
                cause = instance.exited() => return Parting::Broken(cause),
                wanted = engine_context.work_source.wait() => wanted,
            };
            if !lease.proof.still_holds(&*engine_context.engine) {
                return replace(FILES_CHANGED);
            }
            match if wanted { engine_context.work_source.claim(self.offer(lease)).await } else { None } {
                None => tokio::time::sleep(CLAIM_PAUSE).await,
                Some(WorkOrder::Switch(preset)) => {
                    return Parting::Replace {
                        cause: format!("the next task needs the preset {preset}"),
                        preset: Some(preset),
                    };
                }
                Some(WorkOrder::Run(assignment)) => {
                    if let Err(parting) =
                        self.run(lease, assignment).await.and_then(|()| self.weigh(lease, &mut settled_bytes))
                    {
                        return parting;
                    }
                }
            }
        }
    }

    fn offer(&self, lease: &ReadyEngine) -> FreeEngine {
        let (runtime, model) = lease.proof.measured();
        FreeEngine {
            task: None,
            engine: lease.tag.clone(),
            preferred_preset: self.engine_context.engine.preferred_preset(),
            runtime,
            model,
        }
    }

    async fn run(&self, lease: &ReadyEngine, assignment: Assignment) -> Result<(), Parting> {
        let Assignment { attempt, spec, text, progress, mut done } = assignment;
        let Some(profile) = self.engine_context.profiles.iter().find(|profile| profile.job.digest == spec) else {
            let _ = done.send(Report::Void(Code::JobSpecNotFound.because("this engine does not serve the job spec")));
            return Ok(());
        };
        let span = attempt.map_or_else(
            || tracing::info_span!("probe"),
            |(task, number)| tracing::info_span!("attempt", %task, %number),
        );
        let outcome = tokio::select! {
            biased;
            () = done.closed() => return Err(replace("its answer was no longer wanted")),
            outcome = self.attempt(lease, profile, &text, &progress).instrument(span) => outcome,
        };
        let Some(outcome) = outcome else {
            let _ = done.send(Report::Void(Code::InferenceFailed.because(FILES_CHANGED)));
            return Err(replace(FILES_CHANGED));
        };
        let fit = match &outcome.result {
            Err(Fault::Engine(cause)) => Err(Parting::Broken(cause.clone())),
            _ => {
                self.engine_context.health.update(|health| health.actor_worked(&self.server_name));
                Ok(())
            }
        };
        let _ = done.send(Report::Ran(outcome));
        fit
    }

    /// `None` unless the files are the verified ones both before and after: the engine maps the
    /// model's file, so a change to it reaches an answer that is under way.
    async fn attempt(
        &self,
        lease: &ReadyEngine,
        profile: &Profile,
        text: &str,
        progress: &watch::Sender<Progress>,
    ) -> Option<Outcome> {
        let verified = || lease.proof.still_holds(&*self.engine_context.engine).then_some(());
        let announce = async {
            let _ = progress.subscribe().wait_for(|progress| progress.output_tokens > 0).await;
            tracing::debug!("the answer has begun");
            std::future::pending().await
        };
        verified()?;
        let outcome = tokio::select! {
            biased;
            outcome = engine::attempt(&*lease.instance, profile, text, progress, self.engine_context.settings.stall_timeout) => outcome,
            never = announce => never,
        };
        verified().map(|()| outcome)
    }

    /// Gives up an engine whose memory is creeping up, now that no task is harmed by it.
    fn weigh(&self, lease: &ReadyEngine, settled_bytes: &mut Option<u64>) -> Result<(), Parting> {
        let Some(bytes) = lease.instance.memory_bytes() else { return Ok(()) };
        self.engine_context
            .health
            .update(|health| health.engines.get_mut(&self.server_name).map(|engine| engine.memory_bytes = Some(bytes)));
        let settled = *settled_bytes.get_or_insert(bytes);
        if bytes > settled + settled / 2 + MEMORY_SLACK_BYTES {
            return Err(replace(format!("its memory grew from {} to {} MiB", settled >> 20, bytes >> 20)));
        }
        Ok(())
    }
}
