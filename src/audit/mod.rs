//! Checks that a result is what its job spec's model gives, by answering the task again on this machine.

mod auditor;
mod finding;
pub mod sample;

pub use auditor::{Auditor, Case, Engines, ModelChoice};
pub use finding::{Finding, Verdict};
