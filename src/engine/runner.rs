//! Inference without a host, for `run`, `profile eval`, `tune` and `bench`: the same checks, the same
//! engine and the same attempt, with no journal and no chain.

use serde_json::Value;
use tokio::sync::watch;

use super::{
    Fault, Instance, Llama, Outcome, Preset, Progress, STALL_TIMEOUT, Session, attempt,
    verify::{PinnedFiles, VerifiedModel, start_verified},
};
use crate::{contract::Failure, decode::audit::Comparison, profile::Profile};

const MAX_ATTEMPTS: usize = 3;

pub struct Runner {
    engine: Llama,
    preset: Preset,
    live: Option<(Session, VerifiedModel)>,
}

impl Runner {
    /// Starts nothing yet, so that a bad input is refused at once.
    pub fn new(engine: Llama, preset: Preset) -> Self {
        Self { engine, preset, live: None }
    }

    /// A verified engine. It is started if there is none, or if its files have changed.
    pub async fn session(&mut self) -> Result<&Session, Failure> {
        let still_verified = self.live.take().filter(|(_, proof)| proof.still_holds(&self.engine));
        let live = match still_verified {
            Some(live) => live,
            None => verified(&self.engine, self.engine.session(self.preset)).await?,
        };
        let (session, _) = self.live.insert(live);
        Ok(session)
    }

    /// Starts the engine and evaluates the system prompts, which the first task would otherwise pay for.
    pub async fn warm(&mut self) -> Result<(), Failure> {
        Ok(self.session().await?.warm().await?)
    }

    /// Checks `text` as the contract does and answers it, on a new engine if one fails.
    pub async fn run(&mut self, profile: &Profile, text: &str) -> Outcome {
        let refused = |failure| Outcome::from(Fault::Task(failure));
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

    /// Answers `text` again, led by the answer that is claimed for it.
    pub async fn audit(
        &mut self,
        profile: &Profile,
        text: &str,
        claim: &Value,
        trail: Option<&str>,
    ) -> Result<Comparison, Failure> {
        let compared = self.session().await?.audit(profile, text, claim, trail).await;
        if matches!(compared, Err(Fault::Engine(_))) {
            self.stop().await;
        }
        Ok(compared?)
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

/// [`start_verified`] for a command, which has no Verifier to ask.
pub(crate) async fn verified<T>(
    engine: &Llama,
    start: impl Future<Output = Result<T, Failure>>,
) -> Result<(T, VerifiedModel), Failure> {
    let files = PinnedFiles { engine, profiles: engine.profiles() };
    let (proof, started) = start_verified(engine, &files, start).await?;
    Ok((started?, proof))
}
