//! When something is old enough to delete. That cannot be undone, so no single reading of the wall
//! clock decides it: time is counted while the host runs, and the wall clock must keep to a jump
//! for a whole trial period before it is believed. A stop of the host is such a jump.

use std::time::Duration;

use crate::{
    clock::millis,
    journal::{BelievedTime, Setback},
};

/// Six hours, at the default retention of a week.
const TRIALS_PER_RETENTION: u64 = 28;

pub struct Expiry {
    pub time: BelievedTime,
    trial_ms: u64,
    longest_keep_ms: u64,
    wall_ms: u64,
}

impl Expiry {
    pub fn new(time: BelievedTime, retention: Duration, history: Duration) -> Self {
        let trial_ms = millis(retention.min(history)) / TRIALS_PER_RETENTION;
        Self { trial_ms, longest_keep_ms: millis(retention.max(history)), wall_ms: time.now_ms, time }
    }

    /// Takes in a reading of the wall clock, made `elapsed` after the last by the monotonic one.
    pub fn observe(&mut self, wall_ms: u64, elapsed: Duration) {
        let elapsed_ms = millis(elapsed);
        let time = &mut self.time;
        self.wall_ms = wall_ms;
        time.now_ms += elapsed_ms;
        time.lowest_ms = wall_ms.min(time.lowest_ms + elapsed_ms);
        time.tried_for_ms += elapsed_ms;
        let agrees = wall_ms.abs_diff(time.now_ms) <= self.trial_ms;
        time.steady_for_ms = if agrees { time.steady_for_ms + elapsed_ms } else { 0 };

        if let Some(setback) = &mut time.setback {
            setback.age_ms += elapsed_ms;
        }
        time.setback.take_if(|setback| setback.age_ms >= self.longest_keep_ms);
        if !agrees && wall_ms < time.now_ms {
            // Records were dated by this clock since the last reading, and will be until the next.
            let (from_ms, to_ms) = (wall_ms.saturating_sub(elapsed_ms + self.trial_ms), wall_ms + self.trial_ms);
            let earlier = time.setback.unwrap_or(Setback { from_ms, to_ms, age_ms: 0 });
            let (from_ms, to_ms) = (from_ms.min(earlier.from_ms), to_ms.max(earlier.to_ms));
            time.setback = Some(Setback { from_ms, to_ms, age_ms: 0 });
        }
        if time.tried_for_ms >= self.trial_ms {
            (time.now_ms, time.lowest_ms, time.tried_for_ms) = (time.lowest_ms, wall_ms, 0);
        }
    }

    /// Of the dates that lie in the past, only earlier ones than this can be `keep` old.
    pub fn cutoff_ms(&self, keep: Duration) -> u64 {
        self.time.now_ms.min(self.wall_ms).saturating_sub(millis(keep))
    }

    /// Dates from here on were given by a clock that ran ahead.
    pub fn future_ms(&self) -> u64 {
        self.time.now_ms.max(self.wall_ms).saturating_add(self.trial_ms + 1)
    }

    /// Whether what bears this date is at least `keep` old, even if the clock that dated it was wrong.
    pub fn has_passed(&self, dated_ms: u64, keep: Duration) -> bool {
        if dated_ms >= self.future_ms() {
            return self.time.steady_for_ms >= millis(keep);
        }
        let may_be_younger =
            |setback: Setback| (setback.from_ms..=setback.to_ms).contains(&dated_ms) && setback.age_ms < millis(keep);
        dated_ms < self.cutoff_ms(keep) && !self.time.setback.is_some_and(may_be_younger)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR_MS: u64 = 3_600_000;
    const DAY_MS: u64 = 24 * HOUR_MS;
    const WEEK: Duration = Duration::from_millis(7 * DAY_MS);
    const START_MS: u64 = 20_000 * DAY_MS;

    /// For how many whole hours something is kept, under a clock that is off by `error_days(hour)`.
    fn kept_hours(dated_ms: u64, error_days: impl Fn(u64) -> i64) -> u64 {
        let mut expiry = Expiry::new(BelievedTime::starting_at(START_MS), WEEK, WEEK);
        let is_gone = |hour: &u64| {
            let wall_ms = (START_MS + hour * HOUR_MS).saturating_add_signed(error_days(*hour) * DAY_MS as i64);
            expiry.observe(wall_ms, Duration::from_millis(HOUR_MS));
            expiry.has_passed(dated_ms, WEEK)
        };
        (1..1000).find(is_gone).unwrap()
    }

    #[test]
    fn a_short_jump_ahead_deletes_nothing_whenever_it_comes() {
        for first in 1..20 {
            assert_eq!(kept_hours(START_MS, |hour| if (first..first + 5).contains(&hour) { 8 } else { 0 }), 169);
        }
    }

    #[test]
    fn a_jump_that_lasts_is_believed_within_two_trials() {
        assert_eq!(kept_hours(START_MS, |_| 8), 12);
    }

    #[test]
    fn what_a_wrong_clock_dated_is_kept_for_the_usual_time() {
        for days in [-3650, -8, 8, 3650] {
            let dated_ms = (START_MS + HOUR_MS).saturating_add_signed(days * DAY_MS as i64);
            let hours = kept_hours(dated_ms, |hour| if hour == 1 { days } else { 0 });
            assert!((169..=169 + 12).contains(&hours), "{hours} hours after {days} days");
        }
    }
}
