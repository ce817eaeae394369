//! What the actors know of an engine, and the rules of one attempt that hold for any engine:
//! it must keep making progress, and its answer must pass `finish`.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{
    contract::{self, CanonicalResult, Code, Failure, RuntimeSpec},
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

    /// The settings that a new task gets.
    fn preferred_preset(&self) -> String;

    /// Spawns a process, waits until it has loaded the model and checks its identity. Evaluates
    /// nothing, so it may overlap `measure_model`. Dropping the future kills the process.
    async fn start(&self, preset: &str) -> Result<Arc<dyn Instance>, Failure>;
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

/// How an attempt ended, with its cost if the engine got as far as an answer.
#[derive(Debug)]
pub struct Outcome {
    pub result: Result<CanonicalResult, Fault>,
    pub usage: Option<Usage>,
}

/// The default for how long an engine may go without a new token. Prefill, which reports once a
/// batch, gets [`PREFILL_PATIENCE`] times as long. A working engine has no total deadline.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(60);
pub const PREFILL_PATIENCE: u32 = 5;

/// How long a broken stream waits for the exit status that would explain it.
const EXIT_STATUS_WAIT: Duration = Duration::from_secs(1);

/// Runs one attempt to its end: the answer, then `finish`.
pub async fn attempt(
    instance: &dyn Instance,
    profile: &Profile,
    text: &str,
    progress: &watch::Sender<Progress>,
    stall_timeout: Duration,
) -> Outcome {
    let answer = tokio::select! {
        biased;
        answer = instance.infer(profile, text, progress) => answer,
        cause = stalled(progress.subscribe(), stall_timeout) => Err(Fault::Engine(cause)),
    };
    match answer {
        Ok(Answer { text, usage }) => {
            let result = contract::finish(&profile.job, text.as_bytes()).map_err(|failure| match failure.code {
                Code::OutputNotJson if usage.cut_off => Code::OutputNotJson.because("token budget"),
                _ => failure,
            });
            Outcome { result: result.map_err(Fault::Task), usage: Some(usage) }
        }
        Err(Fault::Engine(cause)) => {
            let cause = tokio::time::timeout(EXIT_STATUS_WAIT, instance.exited()).await.unwrap_or(cause);
            Outcome { result: Err(Fault::Engine(cause)), usage: None }
        }
        Err(fault) => Outcome { result: Err(fault), usage: None },
    }
}

pub(super) async fn stalled(mut progress: watch::Receiver<Progress>, stall_timeout: Duration) -> String {
    loop {
        let (phase, limit) = match progress.borrow_and_update().output_tokens {
            0 => ("prefill", stall_timeout * PREFILL_PATIENCE),
            _ => ("generation", stall_timeout),
        };
        if tokio::time::timeout(limit, progress.changed()).await.is_err() {
            return format!("engine stalled: no progress in {phase} for {}", humantime::format_duration(limit));
        }
    }
}
