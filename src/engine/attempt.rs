//! The rules of one attempt that hold for any engine: it must keep making progress, and its answer must pass
//! `finish`.

use std::time::Duration;

use tokio::sync::watch;

use super::{Answer, Fault, Instance, Progress, Usage, stall::stalled};
use crate::{
    contract::{self, CanonicalResult, Code},
    profile::Profile,
};

/// How long a broken stream waits for the exit status that would explain it.
const EXIT_STATUS_WAIT: Duration = Duration::from_secs(1);

/// How an attempt ended, with its cost if the engine got as far as an answer.
#[derive(Debug)]
pub struct Outcome {
    pub result: Result<CanonicalResult, Fault>,
    pub usage: Option<Usage>,
    pub trail: Option<String>,
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Self { result: Err(fault), usage: None, trail: None }
    }
}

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
        cause = stalled(progress.subscribe(), || instance.activity(), stall_timeout) => Err(Fault::Engine(cause)),
    };
    match answer {
        Ok(Answer { text, usage, trail }) => {
            let result = contract::finish(&profile.job, text.as_bytes()).map_err(|failure| match failure.code {
                Code::OutputNotJson if usage.cut_off => Code::OutputNotJson.because("token budget"),
                _ => failure,
            });
            Outcome { result: result.map_err(Fault::Task), usage: Some(usage), trail }
        }
        Err(Fault::Engine(cause)) => {
            let cause = tokio::time::timeout(EXIT_STATUS_WAIT, instance.exited()).await.unwrap_or(cause);
            Fault::Engine(cause).into()
        }
        Err(fault) => fault.into(),
    }
}
