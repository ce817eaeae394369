//! Asks whether the model could have written a claimed answer: whether near ties alone lead from its own choices to
//! the claim. `docs/audit.md` has the method.

mod comparison;
mod diff;
mod explain;
mod follower;
mod free;
mod memo;
mod pen;
mod policy;
mod search;
mod spacing;
mod spelling;
#[cfg(test)]
mod tests;
mod trail;

pub use comparison::{Comparison, Difference, NEAR_TIE};
pub use free::audit_writing;
pub use pen::{Grammar, Step};
pub use policy::audit_reading;
pub use spelling::{Fit, fit};
pub use trail::Trail;
