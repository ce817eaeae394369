//! Tells an engine that is slow from one that will never answer. A working engine has no total deadline.

use std::time::Duration;

use humantime::format_duration;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::{Activity, Awaited, Progress};

/// The default for how long a busy engine may go without a new token.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// A prompt reports progress only once a batch, so it gets this many times as long.
const PROMPT_PATIENCE: u32 = 5;

const CPU_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Checks are counted rather than timed, so that a host that was itself suspended blames nobody.
const IDLE_CHECKS_WHEN_FROZEN: u32 = 10;

/// Resolves with the cause, once the engine has made no progress for too long.
pub(super) async fn stalled(
    mut progress: watch::Receiver<Progress>,
    activity: impl Fn() -> Option<Activity>,
    stall_timeout: Duration,
) -> String {
    loop {
        let has_written = progress.borrow_and_update().output_tokens > 0;
        // Under a policy, more of the input is fed after the answer has begun.
        let is_generating = || activity().map_or(has_written, |activity| activity.awaited == Awaited::Token);
        tokio::select! {
            biased;
            Ok(()) = progress.changed() => {}
            cause = frozen(&activity) => return cause,
            cause = overdue(is_generating, stall_timeout) => return cause,
        }
    }
}

/// Resolves with the cause, once the engine has owed a reply and used no CPU for ten seconds.
pub(super) async fn frozen(activity: impl Fn() -> Option<Activity>) -> String {
    let (mut last_cpu_time, mut idle_checks) = (None, 0);
    // A first look only after a moment spares one for every token.
    sleep(CPU_CHECK_INTERVAL / 10).await;
    loop {
        let owing = activity().filter(|activity| activity.awaited != Awaited::Nothing);
        let cpu_time = owing.map(|activity| activity.cpu_time);
        idle_checks = if cpu_time.is_some() && cpu_time == last_cpu_time { idle_checks + 1 } else { 0 };
        if idle_checks == IDLE_CHECKS_WHEN_FROZEN {
            let idle = format_duration(CPU_CHECK_INTERVAL * idle_checks);
            return format!("engine frozen: no progress and no CPU time for {idle}");
        }
        last_cpu_time = cpu_time;
        sleep(CPU_CHECK_INTERVAL).await;
    }
}

async fn overdue(is_generating: impl Fn() -> bool, stall_timeout: Duration) -> String {
    let since = Instant::now();
    sleep(stall_timeout).await;
    if is_generating() {
        return format!("engine stalled: no progress in generation for {}", format_duration(stall_timeout));
    }
    let limit = stall_timeout * PROMPT_PATIENCE;
    tokio::time::sleep_until(since + limit).await;
    format!("engine stalled: no progress in prefill for {}", format_duration(limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cause and the seconds until it, for an engine that has written a token and then makes no progress.
    async fn verdict(awaited: Awaited, is_busy: bool) -> (String, u64) {
        let progress = watch::Sender::new(Progress { input_tokens: 900, output_tokens: 1 });
        let started = Instant::now();
        let activity =
            || Some(Activity { awaited, cpu_time: if is_busy { started.elapsed() } else { Duration::ZERO } });
        let cause = stalled(progress.subscribe(), activity, STALL_TIMEOUT).await;
        (cause, started.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn an_engine_that_uses_no_cpu_is_frozen_after_ten_seconds() {
        for awaited in [Awaited::Prompt, Awaited::Token] {
            assert_eq!(
                verdict(awaited, false).await,
                ("engine frozen: no progress and no CPU time for 10s".into(), 10)
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_engine_gets_the_long_limit_for_a_prompt_in_mid_answer() {
        assert_eq!(verdict(Awaited::Prompt, true).await, ("engine stalled: no progress in prefill for 5m".into(), 300));
        assert_eq!(
            verdict(Awaited::Token, true).await,
            ("engine stalled: no progress in generation for 1m".into(), 60)
        );
    }

    #[tokio::test(start_paused = true)]
    async fn an_engine_that_has_been_asked_nothing_is_not_frozen() {
        assert_eq!(verdict(Awaited::Nothing, false).await.1, 300);
    }

    #[tokio::test(start_paused = true)]
    async fn progress_starts_every_limit_anew() {
        let progress = watch::Sender::new(Progress::default());
        let idle = || Some(Activity { awaited: Awaited::Token, cpu_time: Duration::ZERO });
        let writer = async {
            for _ in 0..100 {
                sleep(Duration::from_secs(9)).await;
                progress.send_modify(|progress| progress.output_tokens += 1);
            }
        };
        let started = Instant::now();
        tokio::join!(stalled(progress.subscribe(), idle, STALL_TIMEOUT), writer);
        assert_eq!(started.elapsed().as_secs(), 910);
    }
}
