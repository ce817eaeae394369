//! A token bucket for each submitter. When many are active, the overall rate is divided evenly
//! among them, so nobody's requests come out of another's share.

use std::collections::HashMap;

use tokio::time::Instant;

use super::Limits;
use crate::ids::Address;

/// A full bucket holds this many seconds of a submitter's rate.
const BURST_S: f64 = 4.0;
const MOST_SUBMITTERS: usize = 10_000;

pub struct Rates {
    overall: f64,
    per_submitter: f64,
    /// Those whose bucket is not full.
    active: HashMap<Address, Bucket>,
}

struct Bucket {
    used: f64,
    at: Instant,
}

impl Bucket {
    fn refill(&mut self, per_s: f64, now: Instant) {
        *self = Self { used: (self.used - (now - self.at).as_secs_f64() * per_s).max(0.0), at: now };
    }
}

impl Rates {
    pub fn new(limits: &Limits) -> Self {
        Self { overall: limits.rate.into(), per_submitter: limits.rate_per_submitter.into(), active: HashMap::new() }
    }

    /// What each submitter has used still counts.
    pub fn limit_to(&mut self, limits: &Limits) {
        (self.overall, self.per_submitter) = (limits.rate.into(), limits.rate_per_submitter.into());
    }

    pub fn admit(&mut self, submitter: Address, now: Instant) -> bool {
        if self.active.len() >= MOST_SUBMITTERS && !self.active.contains_key(&submitter) {
            return false;
        }
        let share = self.share();
        let bucket = self.active.entry(submitter).or_insert(Bucket { used: 0.0, at: now });
        bucket.refill(share, now);
        let admitted = bucket.used + 1.0 <= self.per_submitter * BURST_S;
        bucket.used += f64::from(admitted);
        admitted
    }

    /// Counts an admitted request as this many more, now that its cost is known.
    pub fn surcharge(&mut self, submitter: Address, requests: usize, now: Instant) {
        self.active.entry(submitter).or_insert(Bucket { used: 0.0, at: now }).used += requests as f64;
    }

    pub fn forget_rested(&mut self, now: Instant) {
        let share = self.share();
        self.active.retain(|_, bucket| {
            bucket.refill(share, now);
            bucket.used > 0.0
        });
    }

    fn share(&self) -> f64 {
        self.per_submitter.min(self.overall / self.active.len().max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn drain(rates: &mut Rates, submitter: u8, now: Instant) -> usize {
        (0..1000).filter(|_| rates.admit(Address([submitter; 32]), now)).count()
    }

    #[test]
    fn a_burst_is_followed_by_the_rate_or_by_an_even_share_of_the_overall_one() {
        let mut rates = Rates::new(&Limits { rate: 20, rate_per_submitter: 10, ..Limits::default() });
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        assert_eq!([0, 1].map(|second| drain(&mut rates, 0, at(second))), [40, 10]);
        assert_eq!([1, 2, 3].map(|submitter| drain(&mut rates, submitter, at(1))), [40; 3]);
        assert_eq!([0, 1, 2, 3].map(|submitter| drain(&mut rates, submitter, at(2))), [5; 4]);
        rates.forget_rested(at(9));
        assert_eq!(rates.active.len(), 4);
        rates.forget_rested(at(10));
        assert!(rates.active.is_empty());
    }
}
