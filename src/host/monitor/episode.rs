//! When a fault that is looked for again and again has begun, and when it has ended.

use std::time::Duration;

use tokio::time::Instant;

/// A fault that comes back within this time must stay away for as long, so one that flickers is told once.
const CALM: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Began,
    Ended,
}

#[derive(Default)]
pub struct Episode {
    is_open: bool,
    is_relapse: bool,
    last_held_at: Option<Instant>,
}

impl Episode {
    pub fn observe(&mut self, holds: bool, now: Instant) -> Option<Turn> {
        let held_lately = self.last_held_at.is_some_and(|at| now - at < CALM);
        if holds {
            self.last_held_at = Some(now);
        }
        match (self.is_open, holds) {
            (false, true) => {
                (self.is_open, self.is_relapse) = (true, held_lately);
                Some(Turn::Began)
            }
            (true, false) if self.is_relapse && held_lately => None,
            (true, false) => {
                self.is_open = false;
                Some(Turn::Ended)
            }
            (true, true) | (false, false) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Turn::*, *};

    /// The turns of ten minutes, with the second of each.
    fn turns(holds_at: impl Fn(u64) -> bool) -> Vec<(u64, Turn)> {
        let (mut episode, start) = (Episode::default(), Instant::now());
        let turn = |second| Some((second, episode.observe(holds_at(second), start + Duration::from_secs(second))?));
        (0..600).filter_map(turn).collect()
    }

    #[test]
    fn each_fault_is_told_as_it_begins_and_ends() {
        let told = turns(|second| (10..100).contains(&second) || second == 300);
        assert_eq!(told, [(10, Began), (100, Ended), (300, Began), (301, Ended)]);
    }

    #[test]
    fn a_fault_that_flickers_ends_after_a_calm() {
        let told = turns(|second| second <= 400 && second % 2 == 0);
        assert_eq!(told, [(0, Began), (1, Ended), (2, Began), (460, Ended)]);
    }
}
