//! A crash-safe host for private inference tasks committed on the Mbongo chain.
//! `docs/architecture.md` has the map; `journal::state` is the page to read first.

#[cfg(panic = "abort")]
compile_error!("the supervisor survives an actor's panic only in a build that unwinds");

pub mod actors;
pub mod admin;
pub mod audit;
pub mod backoff;
mod blocking;
pub mod certificate_validity;
pub mod chain;
pub mod cli;
pub mod client;
pub mod client_names;
pub mod clock;
pub mod contract;
pub mod core_dumps;
pub mod current;
pub mod data_dir;
pub mod decode;
pub mod devnet;
pub mod documents;
pub mod engine;
pub mod eval;
pub mod files;
pub mod fleet;
pub mod front;
pub mod gateway;
pub mod host;
pub mod http;
pub mod id_prefix;
pub mod ids;
pub mod journal;
mod json;
pub mod memory;
pub mod outline;
pub mod profile;
pub mod protocol;
pub mod provision;
pub mod scratch;
pub mod tls;
pub mod vault;
