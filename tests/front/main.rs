//! The front over real HTTP, before real actors, a devnet and a scripted engine.

mod auth;
mod connections;
mod exposure;
mod intake;
mod lifecycle;
mod limits;
mod load;
mod refusals;
mod site;
#[path = "../support/mod.rs"]
mod support;
mod wire;
