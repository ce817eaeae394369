//! The actors' decisions, as functions that do no I/O and take the time as an argument.

pub mod nonces;
pub mod restart;
pub mod retry;
