//! Provisioning against a local HTTP server that misbehaves on request.

mod downloads;
mod fixture;
mod models;
mod profiles;
mod runtimes;
mod selection;
mod server;
#[path = "../support/upstream.rs"]
mod upstream;
