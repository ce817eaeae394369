//! The actors' decisions, as functions that do no I/O and take the time as an argument.

pub mod blame;
pub mod expiry;
pub mod landmarks;
pub mod nonces;
pub mod presets;
pub mod restart;
pub mod retry;
mod turns;
pub mod unregistered;
