//! Audits of made-up models, whose odds are a hash of what they have seen plus the rounding of one machine.

mod free;
mod policy;

use std::hash::{DefaultHasher, Hash, Hasher};

use super::NEAR_TIE;

#[derive(Clone, Copy)]
struct Odds {
    model: u64,
    machine: u64,
    /// The odds of its tokens are spread over this many near ties.
    spread: f32,
}

impl Odds {
    /// Two machines disagree on a gap by less than a near tie.
    fn of(self, seen: impl Hash + Copy) -> f32 {
        let rounding = 0.49 * fraction((self.model, self.machine, seen));
        -NEAR_TIE * (self.spread * fraction((self.model, seen)) + rounding)
    }
}

fn fraction(of: impl Hash) -> f32 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish()).f32()
}

fn machines(model: u64) -> (Odds, Odds) {
    let odds = |machine| Odds { model, machine, spread: 6.0 };
    (odds(1), odds(2))
}
