//! Waiting out a host or a node that is down, busy or behind.

use std::time::Duration;

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::{ClientError, Result};
use crate::{
    backoff::Backoff,
    protocol::{CLOCK_SKEW_S, ErrorCode},
};

/// A host refuses what is dated before its machine booted, and a clock may be slow by the whole allowed skew.
const STALE_TIMEOUT: Duration = Duration::from_secs(CLOCK_SKEW_S + 1);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const BETWEEN_WARNINGS: Backoff = Backoff { first: Duration::from_secs(15), longest: Duration::from_secs(3600) };
/// After so long without an error, the next one is news. It is longer than any pause between tries.
const OUTAGE_ENDS_AFTER: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Patience {
    outage: Mutex<Option<Outage>>,
}

struct Outage {
    last_error_at: Instant,
    warned_at: Instant,
    warnings: u32,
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

    /// Every task of a batch meets the same outage, and one of them reports it, ever more rarely.
    pub async fn warn(&self, error: &ClientError) {
        if error.code() != Some(ErrorCode::RateLimited) && self.is_warning_due().await {
            tracing::warn!("still trying: {error}");
        }
    }

    async fn is_warning_due(&self) -> bool {
        let (mut slot, now) = (self.outage.lock().await, Instant::now());
        slot.take_if(|outage| now - outage.last_error_at >= OUTAGE_ENDS_AFTER);
        let outage = slot.get_or_insert(Outage { last_error_at: now, warned_at: now, warnings: 0 });
        outage.last_error_at = now;
        let is_due = now - outage.warned_at >= BETWEEN_WARNINGS.after(outage.warnings);
        if is_due {
            (outage.warned_at, outage.warnings) = (now, outage.warnings + 1);
        }
        is_due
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
    async fn an_outage_of_an_hour_takes_a_few_lines_and_the_next_is_told_at_once() {
        let (patience, mut warned_at_s) = (Patience::default(), Vec::new());
        for second in 0..3600 {
            warned_at_s.extend(patience.is_warning_due().await.then_some(second));
            sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(warned_at_s, [0, 15, 45, 105, 225, 465, 945, 1905]);
        sleep(OUTAGE_ENDS_AFTER).await;
        assert!(patience.is_warning_due().await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_clock_is_waited_out_after_a_reboot_and_a_wrong_one_is_named() {
        stale_for(CLOCK_SKEW_S).await.unwrap();
        assert!(stale_for(CLOCK_SKEW_S + 5).await.unwrap_err().to_string().contains("clock"));
    }
}
