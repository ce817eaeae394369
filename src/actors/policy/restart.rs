//! When a dead actor starts again. The host never gives up: past the intensity limit it says so,
//! and goes on trying, ever more slowly.

use std::time::Duration;

use tokio::time::Instant;

use crate::backoff::Backoff;

const DELAY: Backoff = Backoff { first: Duration::from_millis(50), longest: Duration::from_secs(30) };
/// Failures count together until this long passes without one.
const CALM: Duration = Duration::from_secs(120);
const INTENSITY_LIMIT: u32 = 6;

/// An actor's run of failures, with no calm and no useful work between them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Streak {
    failures: u32,
    last: Option<Instant>,
}

impl Streak {
    /// Counts a failure, and says how long to wait before the restart.
    pub fn fail(&mut self, now: Instant) -> Duration {
        *self = Self { failures: self.length(now) + 1, last: Some(now) };
        DELAY.after(self.failures)
    }

    pub fn too_intense(&self, now: Instant) -> bool {
        self.length(now) >= INTENSITY_LIMIT
    }

    fn length(&self, now: Instant) -> u32 {
        if self.last.is_some_and(|last| now - last < CALM) { self.failures } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_to_a_ceiling_and_start_over_after_a_calm() {
        let (mut streak, now) = (Streak::default(), Instant::now());
        let delays: Vec<_> = (0..12).map(|_| (streak.fail(now).as_millis(), streak.too_intense(now))).collect();
        assert_eq!(delays[..2], [(50, false), (100, false)]);
        assert_eq!(delays[4..6], [(800, false), (1600, true)]);
        assert_eq!(delays[11], (30_000, true));
        assert!(!streak.too_intense(now + CALM));
        assert_eq!(streak.fail(now + CALM), DELAY.first);
    }
}
