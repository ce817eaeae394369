//! Proves the runtime and the model against every job spec that is served, and starts a process on
//! them. The profiles' own assets were proved when they were read into memory, where they cannot drift.

use async_trait::async_trait;

use super::Engine;
use crate::{
    contract::{Code, Failure, RuntimeSpec, preflight},
    ids::{Hash, Sha256},
    profile::Profile,
};

pub const FILES_CHANGED: &str = "the runtime or model files changed";

/// Proof that the runtime and the model were the pinned ones when their files had this stamp.
#[derive(Debug, Clone)]
pub struct VerifiedModel {
    stamp: Hash,
    runtime: RuntimeSpec,
    model: Sha256,
}

impl VerifiedModel {
    pub fn still_holds(&self, engine: &dyn Engine) -> bool {
        engine.stamp() == self.stamp
    }

    pub fn measured(&self) -> (RuntimeSpec, Sha256) {
        (self.runtime.clone(), self.model)
    }
}

/// Whoever checks the files: [`PinnedFiles`] itself, or on a host the Verifier that holds it.
#[async_trait]
pub trait Verify {
    /// Enough to execute the runtime, so that it can load while the model is hashed.
    async fn runtime(&self) -> Result<RuntimeSpec, Failure>;

    async fn runtime_and_model(&self) -> Result<VerifiedModel, Failure>;
}

/// An engine's files, and the profiles that say what they must be.
pub struct PinnedFiles<'a> {
    pub engine: &'a dyn Engine,
    pub profiles: &'a [Profile],
}

#[async_trait]
impl Verify for PinnedFiles<'_> {
    async fn runtime(&self) -> Result<RuntimeSpec, Failure> {
        let runtime = self.engine.measure_runtime().await?;
        for profile in self.profiles {
            preflight::check_runtime(&profile.job.spec, &runtime)?;
        }
        Ok(runtime)
    }

    async fn runtime_and_model(&self) -> Result<VerifiedModel, Failure> {
        // Taken first, so that a file which changes while it is hashed voids the proof.
        let stamp = self.engine.stamp();
        let runtime = self.runtime().await?;
        let model = self.engine.measure_model().await?;
        for profile in self.profiles {
            preflight::check_model(&profile.job.spec, Some(model))?;
        }
        Ok(VerifiedModel { stamp, runtime, model })
    }
}

/// Proves the runtime before `start` runs it, and the model while it loads. Fails, and drops what
/// was started, if the files are not the pinned ones or have changed meanwhile.
pub async fn start_verified<T>(
    engine: &dyn Engine,
    verifier: &impl Verify,
    start: impl Future<Output = T>,
) -> Result<(VerifiedModel, T), Failure> {
    let stamp_before = engine.stamp();
    verifier.runtime().await?;
    let (proof, started) = tokio::join!(verifier.runtime_and_model(), start);
    let proof = proof?;
    if proof.stamp != stamp_before || !proof.still_holds(engine) {
        return Err(Code::InferenceFailed.because(FILES_CHANGED));
    }
    Ok((proof, started))
}
