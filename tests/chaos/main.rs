//! Faults of every kind, in three layers, all judged by one checker. `docs/reliability.md` has the map.

mod checker;
mod evidence;
mod failing_disk;
mod fleet;
mod folder;
mod leftovers;
mod loop_disk;
mod real;
mod sim;
mod state_machine;
#[path = "../support/mod.rs"]
mod support;
mod sweep;
mod verdicts;
