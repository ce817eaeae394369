//! The `llama-server` process and everything that is said to it. `docs/engine.md` has the map.

pub(crate) mod api;
mod attempt;
mod cores;
mod live;
mod llama;
mod prefix;
mod preset;
pub(crate) mod process;
mod runner;
pub(crate) mod server;
mod session;
mod stall;
mod start;
mod system_config;
mod traits;
pub mod tune;
pub mod verify;
mod writer;

pub use attempt::{Outcome, attempt};
pub use llama::{Llama, MAX_CONTEXT_TOKENS, Options, context_tokens};
pub use preset::Preset;
pub use runner::Runner;
pub(crate) use runner::verified;
pub use session::Session;
pub use stall::STALL_TIMEOUT;
pub use traits::*;
