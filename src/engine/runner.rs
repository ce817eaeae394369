//! Inference without a host, for `run`, `profile eval`, `tune` and `bench`: the same checks, the same
//! engine and the same attempt, with no journal and no chain.

use tokio::sync::watch;

use super::{Engine, Fault, Instance, Llama, Outcome, Preset, Progress, STALL_TIMEOUT, Session, attempt};
use crate::{
    contract::{Failure, preflight},
    ids::Hash,
    profile::Profile,
};

const MAX_ATTEMPTS: usize = 3;

pub struct Runner {
    engine: Llama,
    preset: Preset,
    /// With the files' stamp from before they were verified.
    live: Option<(Session, Hash)>,
}

impl Runner {
    /// Starts nothing yet, so that a bad input is refused at once.
    pub fn new(engine: Llama, preset: Preset) -> Self {
        Self { engine, preset, live: None }
    }

    /// A verified engine. It is started if there is none, or if its files have changed.
    pub async fn session(&mut self) -> Result<&Session, Failure> {
        let stamp = self.engine.stamp();
        let session = match self.live.take().filter(|(_, verified)| *verified == stamp) {
            Some((session, _)) => session,
            None => verified(&self.engine, self.engine.session(self.preset)).await?,
        };
        Ok(&self.live.insert((session, stamp)).0)
    }

    /// Starts the engine and evaluates the system prompts, which the first task would otherwise pay for.
    pub async fn warm(&mut self) -> Result<(), Failure> {
        Ok(self.session().await?.warm().await?)
    }

    /// Checks `text` as the contract does and answers it, on a new engine if one fails.
    pub async fn run(&mut self, profile: &Profile, text: &str) -> Outcome {
        let refused = |failure| Outcome { result: Err(Fault::Task(failure)), usage: None };
        if let Err(failure) = Self::check(profile, text) {
            return refused(failure);
        }
        let progress = watch::Sender::new(Progress::default());
        let mut attempts = 0;
        loop {
            attempts += 1;
            let outcome = match self.session().await {
                Ok(session) => attempt(session, profile, text, &progress, STALL_TIMEOUT).await,
                Err(failure) => return refused(failure),
            };
            let Err(Fault::Engine(cause)) = &outcome.result else { return outcome };
            tracing::warn!(attempt = attempts, cause, "the engine failed");
            self.stop().await;
            if attempts == MAX_ATTEMPTS {
                return outcome;
            }
        }
    }

    /// The contract's rules for an input.
    pub fn check(profile: &Profile, text: &str) -> Result<(), Failure> {
        let job = &profile.job;
        job.input.decode(&job.spec, &job.input.encode(text)?).map(drop)
    }

    pub async fn stop(&mut self) {
        if let Some((session, _)) = self.live.take() {
            session.stop().await;
        }
    }
}

/// Proves the runtime before it is run, and the model while it loads.
pub(crate) async fn verified<T>(engine: &Llama, start: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let specs = || engine.profiles().iter().map(|profile| &profile.job.spec);
    let runtime = engine.measure_runtime().await?;
    specs().try_for_each(|spec| preflight::check_runtime(spec, &runtime))?;
    let (model, started) = tokio::join!(engine.measure_model(), start);
    let model = model?;
    specs().try_for_each(|spec| preflight::check_model(spec, Some(model)))?;
    started
}
