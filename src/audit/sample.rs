//! Which results of a batch are audited, and what it shows if all of those are consistent.

use std::str::FromStr;

use crate::ids::random;

/// The chance that a clean sample leaves for a batch with as many bad results as it rules out.
pub const DOUBT: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Size {
    Percent(f64),
    Count(usize),
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let size = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| *share > 0.0 && *share <= 100.0).map(Self::Percent),
            None => text.parse().ok().filter(|count| *count > 0).map(Self::Count),
        };
        size.ok_or("give a share such as 5%, or a number of results such as 60")
    }
}

impl Size {
    fn of(self, population: usize) -> usize {
        match self {
            Self::Percent(percent) => (percent * population as f64 / 100.0).ceil() as usize,
            Self::Count(count) => count,
        }
    }

    /// Draws with the system's randomness, which no provider can foresee. The order is kept.
    pub fn draw<T>(self, population: Vec<T>) -> Vec<T> {
        let size = self.of(population.len());
        let mut drawn: Vec<_> = population.into_iter().enumerate().collect();
        drawn.sort_by_cached_key(|_| random::<16>());
        drawn.truncate(size);
        drawn.sort_by_key(|(index, _)| *index);
        drawn.into_iter().map(|(_, item)| item).collect()
    }
}

/// The fewest bad results among `population` of which a sample of `size` misses all with a chance of at most [`DOUBT`].
pub fn ruled_out(population: usize, size: usize) -> usize {
    let mut all_missed = 1.0;
    for bad in 0..population {
        // The chance that one more lies outside the sample, if those before it do.
        all_missed *= (population - size).saturating_sub(bad) as f64 / (population - bad) as f64;
        if all_missed <= DOUBT {
            return bad + 1;
        }
    }
    population
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clean_sample_rules_out_what_the_hypergeometric_law_says() {
        assert_eq!(ruled_out(2000, 100), 58);
        assert_eq!(ruled_out(100, 5), 45);
        assert_eq!(ruled_out(20, 20), 1);
        assert_eq!(ruled_out(10, 1), 10);
    }

    #[test]
    fn a_share_is_rounded_up_and_any_result_can_be_drawn() {
        let size: Size = "5%".parse().unwrap();
        let draws: Vec<_> = (0..400).map(|_| size.draw((0..21).collect())).collect();
        assert!(draws.iter().all(|drawn| drawn.len() == 2 && drawn[0] < drawn[1]));
        assert!((0..21).all(|item| draws.concat().contains(&item)));
        assert_eq!(Size::Count(9).draw(vec![1, 2]), [1, 2]);
        assert!(["0", "0%", "101%", "NaN%", "0.5", "-1"].iter().all(|bad| bad.parse::<Size>().is_err()));
    }
}
