//! The actors' decisions, as functions that do no I/O and take the time as an argument.

pub mod nonces;
pub mod restart;
pub mod retry;

use std::time::Duration;

/// `first`, doubled for each failure after the first, up to `most`.
fn back_off(failures: usize, first: Duration, most: Duration) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(most)
}
