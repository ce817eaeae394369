//! The supervised actors. A mailbox dies with its actor, so the journal is the queue: wake-ups
//! coalesce, and an actor rescans when it starts. Decisions are pure functions in [`policy`].

mod assembly;
mod chain_view;
mod context;
mod engine_context;
mod health;
mod inference;
mod janitor;
mod lifecycle;
pub mod policy;
mod preflight;
mod profiles;
mod receipts;
mod scheduler;
mod server;
mod supervisor;
mod verifier;
mod watcher;
pub mod wiring;
mod work_source;

pub use chain_view::ChainView;
pub use context::{Context, Settings};
pub use engine_context::{EngineContext, EngineSettings, Generations};
pub use health::{ActorHealth, ChainHealth, EngineHealth, Health, HealthHandle, Pause};
pub use lifecycle::Lifecycle;
pub use profiles::Profiles;
pub use supervisor::{Child, Tree};
pub use work_source::{Assignment, FreeEngine, Report, WorkOrder, WorkSource};
