//! Faults of every kind, in three layers, all judged by one checker. `docs/reliability.md` has the map.

mod checker;
mod crash_points;
mod evidence;
mod fleet;
mod folder;
mod real;
mod sim;
mod state_machine;
#[path = "../support/mod.rs"]
mod support;
