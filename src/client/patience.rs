//! Waiting out a host or a node that is down, busy or behind.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::{ClientError, Result};
use crate::protocol::{CLOCK_SKEW_S, ErrorCode};

/// A host refuses what is dated before its machine booted, and a clock may be slow by the whole allowed skew.
const STALE_TIMEOUT: Duration = Duration::from_secs(CLOCK_SKEW_S + 1);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const WARNING_INTERVAL: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Patience {
    warned_at: Mutex<Option<Instant>>,
}

impl Patience {
    /// Repeats the call until it succeeds or fails in a way that will not pass.
    pub async fn retry<T, F: Future<Output = Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        let mut pauses = Pauses::default();
        let mut stale_since = None;
        let mut may_pass = |error: &ClientError| match error.code() {
            Some(ErrorCode::AuthStale) => stale_since.get_or_insert_with(Instant::now).elapsed() < STALE_TIMEOUT,
            _ => error.is_transient(),
        };
        loop {
            let error = match call().await {
                Err(error) if may_pass(&error) => error,
                answer => return answer,
            };
            self.warn(&error).await;
            if let ClientError::Refused { retry_after: Some(asked), .. } = error {
                sleep(asked.min(LONGEST_RETRY_AFTER)).await;
            }
            pauses.take().await;
        }
    }

    /// Every task of a batch meets the same outage, and one of them reports it.
    pub async fn warn(&self, error: &ClientError) {
        let mut warned_at = self.warned_at.lock().await;
        let is_due = warned_at.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL);
        if is_due && error.code() != Some(ErrorCode::RateLimited) {
            *warned_at = Some(Instant::now());
            tracing::warn!("still trying: {error}");
        }
    }
}

/// Pauses between polls. Each is a third of the wait so far, since doubling would notice a block late.
/// Their sum leaves out the time that a peer was down, which a deadline would count.
#[derive(Default)]
pub struct Pauses {
    pub slept: Duration,
}

impl Pauses {
    /// Gives the length of the pause.
    pub async fn take(&mut self) -> Duration {
        let pause = (self.slept / 3).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        sleep(pause).await;
        self.slept += pause;
        pause
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A call that is refused as stale for so long.
    async fn stale_for(seconds: u64) -> Result<()> {
        let (code, start) = (ErrorCode::AuthStale, Instant::now());
        let signer = Default::default();
        let stale =
            || ClientError::Refused { code: code.to_string(), status: code.status(), retry_after: None, signer };
        let call = || async { if start.elapsed().as_secs() < seconds { Err(stale()) } else { Ok(()) } };
        Patience::default().retry(call).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_clock_is_waited_out_after_a_reboot_and_a_wrong_one_is_named() {
        stale_for(CLOCK_SKEW_S).await.unwrap();
        assert!(stale_for(CLOCK_SKEW_S + 5).await.unwrap_err().to_string().contains("clock"));
    }
}
