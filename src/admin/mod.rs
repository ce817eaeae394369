//! What an operator sees and does. One function answers every [`Request`], whether it comes over a
//! running host's socket or is put to a stopped host's journal.

mod api;
mod client;
mod later;
mod reload;
mod restore;
mod socket;
pub mod usage;
pub mod view;
pub mod web;
mod wire;

pub use api::{DrainWait, Outcome, Request, Selection, Status};
pub use client::Client;
pub use reload::{ReloadMode, ReloadRequest, Reloaded};
pub use restore::{LaterSources, Restored, restore};
pub use socket::Socket;
pub use view::Action;
pub use wire::{HostGone, Replies};
