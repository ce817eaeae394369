//! What the actors know of an engine.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{
    contract::{Code, Failure, RuntimeSpec},
    decode::ModelError,
    ids::{Hash, Sha256},
    profile::Profile,
};

/// A runtime and a model on disk, from which processes can be started.
#[async_trait]
pub trait Engine: Send + Sync {
    /// Changes when a runtime or model file is touched, replaced or removed. Costs a stat a file.
    fn stamp(&self) -> Hash;

    /// Hashes the executable and its libraries, unless they are unchanged since the last call.
    async fn measure_runtime(&self) -> Result<RuntimeSpec, Failure>;

    /// Hashes the model, unless it is unchanged since the last call.
    async fn measure_model(&self) -> Result<Sha256, Failure>;

    /// The settings that a new task gets on a process that serves these profiles.
    fn preferred_preset(&self, profiles: &[Profile]) -> String;

    /// Spawns a process for these profiles, waits until it has loaded the model and checks its identity.
    /// Evaluates nothing, so it may overlap `measure_model`. Dropping the future kills the process.
    async fn start(&self, preset: &str, profiles: &[Profile]) -> Result<Arc<dyn Instance>, Failure>;
}

/// One running process. It is killed when the last handle drops.
#[async_trait]
pub trait Instance: Send + Sync {
    /// Evaluates or restores each profile's system prompt. Called once the model is verified.
    async fn warm(&self) -> Result<(), Fault>;

    /// Writes one answer, and touches `progress` only when the engine has really advanced.
    /// An instance whose call failed with [`Fault::Engine`], or was dropped, is not used again.
    async fn infer(&self, profile: &Profile, text: &str, progress: &watch::Sender<Progress>) -> Result<Answer, Fault>;

    /// Resolves once the process is gone and reaped, with a cause such as `engine exited: signal 9`.
    async fn exited(&self) -> String;

    /// SIGTERM, a short grace, SIGKILL; returns once the process is reaped.
    async fn stop(&self);

    fn pid(&self) -> u32;

    /// Resident memory.
    fn memory_bytes(&self) -> Option<u64>;

    /// None if the process's CPU time cannot be read. Progress alone then decides whether it has stalled.
    fn activity(&self) -> Option<Activity> {
        None
    }
}

/// What a process is doing between two signs of progress.
#[derive(Debug, Clone, Copy)]
pub struct Activity {
    pub awaited: Awaited,
    pub cpu_time: Duration,
}

/// What the host is waiting for from an engine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Awaited {
    #[default]
    Nothing,
    /// A batch of a prompt, or the reply to any request but a completion.
    Prompt,
    Token,
}

/// How far an attempt has come. It is in prefill while `output_tokens` is 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub input_tokens: u32,
    pub output_tokens: u32,
}

/// The model's raw output. It has no `Debug`, so that it cannot reach a log.
pub struct Answer {
    pub text: String,
    pub usage: Usage,
    /// What lets an audit follow an answer without a policy.
    pub trail: Option<String>,
}

/// What an answer cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, the reused prefix included.
    pub input_tokens: u32,
    /// The whole answer, generated or fed.
    pub output_tokens: u32,
    pub prefill_ms: u64,
    pub decode_ms: u64,
    /// The token budget ended the answer.
    pub cut_off: bool,
}

/// Why an attempt gave no result, by who is to blame.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    /// The same task would fail the same way again, and the engine is sound.
    #[error(transparent)]
    Task(Failure),
    /// The engine died, stalled or broke its protocol. The cause holds no private text.
    #[error("INFERENCE_FAILED: {0}")]
    Engine(String),
}

impl From<ModelError> for Fault {
    fn from(ModelError(cause): ModelError) -> Self {
        Self::Engine(cause)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Task(failure) => failure,
            Fault::Engine(cause) => Code::InferenceFailed.because(cause),
        }
    }
}
