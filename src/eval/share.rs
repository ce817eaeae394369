//! A count out of a total.

use std::{fmt, ops::AddAssign};

use serde::Serialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(hits: I) -> Self {
        hits.into_iter().fold(Self::default(), |sum, hit| Self { count: sum.count + usize::from(hit), of: sum.of + 1 })
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.of += other.of;
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded down, so that a share just under a target never shows as meeting it.
        match (100 * self.count).checked_div(self.of) {
            Some(percent) => write!(f, "{}/{} ({percent}%)", self.count, self.of),
            None => f.write_str("-"),
        }
    }
}
