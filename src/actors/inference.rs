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
    decode::READER_REVISION,
    engine::{self, Fault, Outcome, Progress, verify::FILES_CHANGED},
    profile::Profile,
};

const ENGINE_WAIT: Duration = Duration::from_secs(60);
/// The pause after a claim that got nothing, so that a work source in trouble is not hammered.
const CLAIM_PAUSE: Duration = Duration::from_millis(20);
/// An engine may grow by half, and by this much more, over its size after its first task. Its
/// cache pages are touched only as inputs get longer, and that is no leak.
const MEMORY_SLACK_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Inference {
    pub context: Arc<EngineContext>,
    pub server: Peer<server::Message>,
    pub server_name: String,
}

/// Why an engine is given up.
enum Release {
    Broken(String),
    Replace { cause: String, preset: Option<String> },
}

fn replace(cause: impl Into<String>) -> Release {
    Release::Replace { cause: cause.into(), preset: None }
}

/// Tells the Server on drop, since an engine that was left in mid-answer must not get another task.
struct EngineInUse<'a> {
    inference: &'a Inference,
    ready: ReadyEngine,
    /// `None` until the work on it has come to an orderly end.
    release: Option<Release>,
}

impl Drop for EngineInUse<'_> {
    fn drop(&mut self) {
        let Inference { context, server, .. } = self.inference;
        if context.lifecycle.is_stopping() {
            return;
        }
        let generation = self.ready.tag.generation;
        match self.release.take().unwrap_or_else(|| replace("its Inference actor ended")) {
            Release::Broken(cause) => server.cast(server::Message::Broken(generation, cause)),
            Release::Replace { cause, preset } => server.cast(server::Message::Replace(generation, cause, preset)),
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
                if let Some(ready) = this.server.call(ENGINE_WAIT, server::Message::AwaitEngine).await {
                    let mut in_use = EngineInUse { inference: &this, ready, release: None };
                    in_use.release = Some(this.work(&in_use.ready).await);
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
    async fn work(&self, ready: &ReadyEngine) -> Release {
        let (context, instance) = (&self.context, &ready.instance);
        let mut settled_bytes = None;
        loop {
            let wanted = tokio::select! {
                biased;
                cause = instance.exited() => return Release::Broken(cause),
                wanted = context.work_source.wait() => wanted,
            };
            if !ready.proof.still_holds(&*context.engine) {
                return replace(FILES_CHANGED);
            }
            // Its context size and its preset were chosen for the profiles that it was started for.
            if !ready.profiles.covers(&context.profiles.get()) {
                return replace("a profile was added");
            }
            let order = if wanted { context.work_source.claim(self.offer(ready)).await } else { None };
            match order {
                None => tokio::time::sleep(CLAIM_PAUSE).await,
                Some(WorkOrder::Switch(preset)) => {
                    return Release::Replace {
                        cause: format!("the next task needs the preset {preset}"),
                        preset: Some(preset),
                    };
                }
                Some(WorkOrder::Run(assignment)) => {
                    let ran = self.run(ready, assignment).await;
                    if let Err(release) = ran.and_then(|()| self.check_memory(ready, &mut settled_bytes)) {
                        return release;
                    }
                }
            }
        }
    }

    fn offer(&self, ready: &ReadyEngine) -> FreeEngine {
        let (runtime, model) = ready.proof.measured();
        FreeEngine {
            task: None,
            engine: ready.tag.clone(),
            job_specs: ready.profiles.runnable_specs(),
            preferred_preset: self.context.engine.preferred_preset(&ready.profiles.runnable),
            reader_revision: READER_REVISION,
            runtime,
            model,
        }
    }

    async fn run(&self, ready: &ReadyEngine, assignment: Assignment) -> Result<(), Release> {
        let Assignment { attempt, spec, text, progress, mut done } = assignment;
        let Some(profile) = ready.profiles.find_runnable(spec) else {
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
            outcome = self.attempt(ready, profile, &text, &progress).instrument(span) => outcome,
        };
        let Some(outcome) = outcome else {
            let _ = done.send(Report::Void(Code::InferenceFailed.because(FILES_CHANGED)));
            return Err(replace(FILES_CHANGED));
        };
        let fit = match &outcome.result {
            Err(Fault::Engine(cause)) => Err(Release::Broken(cause.clone())),
            _ => {
                self.server.cast(server::Message::Answered);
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
        ready: &ReadyEngine,
        profile: &Profile,
        text: &str,
        progress: &watch::Sender<Progress>,
    ) -> Option<Outcome> {
        let verified = || ready.proof.still_holds(&*self.context.engine).then_some(());
        let announce = async {
            let _ = progress.subscribe().wait_for(|progress| progress.output_tokens > 0).await;
            tracing::debug!("the answer has begun");
            std::future::pending().await
        };
        verified()?;
        let outcome = tokio::select! {
            biased;
            outcome = engine::attempt(&*ready.instance, profile, text, progress, self.context.settings.stall_timeout) => outcome,
            never = announce => never,
        };
        verified().map(|()| outcome)
    }

    /// Gives up an engine whose memory is creeping up, now that no task is harmed by it.
    fn check_memory(&self, ready: &ReadyEngine, settled_bytes: &mut Option<u64>) -> Result<(), Release> {
        let Some(bytes) = ready.instance.memory_bytes() else { return Ok(()) };
        self.context.health.update(|health| {
            if let Some(shown) = health.engines.get_mut(&self.server_name) {
                shown.memory_bytes = Some(bytes);
            }
        });
        let settled = *settled_bytes.get_or_insert(bytes);
        if bytes > settled + settled / 2 + MEMORY_SLACK_BYTES {
            return Err(replace(format!("its memory grew from {} to {} MiB", settled >> 20, bytes >> 20)));
        }
        Ok(())
    }
}
