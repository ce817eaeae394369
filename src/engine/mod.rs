//! The `llama-server` process and everything that is said to it. `docs/engine.md` has the map.

mod api;
pub mod bench;
mod decode;
mod document;
mod live;
mod llama;
mod prefix;
mod preset;
mod process;
mod runner;
pub mod schema;
mod seam;
mod server;
mod session;
#[cfg(test)]
mod testing;
pub mod tune;

pub use llama::{Llama, MAX_CONTEXT_TOKENS, Options, context_tokens};
pub use preset::Preset;
pub use runner::Runner;
pub use seam::*;
pub use session::Session;
