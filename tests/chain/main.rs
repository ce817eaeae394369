//! The node client against the devnet, over HTTP, and the ledger on its own.

mod admission;
mod client;
mod commands;
mod fixture;
mod genesis;
mod http;
mod ledger;
mod storage;
