//! The link between those who hold tasks and those who run them, whether in one process or in a fleet.
//! An attempt is a pair of channel ends, so an answer that comes too late has nowhere to go.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use crate::{
    contract::{Failure, RuntimeSpec},
    engine::{Outcome, Progress},
    ids::{AttemptNo, Sha256, SpecDigest, TaskId},
    journal::EngineTag,
};

#[async_trait]
pub trait WorkSource: Send + Sync {
    /// Returns true once a claim is worth making, or false after a few seconds without work.
    async fn wait(&self) -> bool;

    /// Asks for work on behalf of an engine that is free now.
    async fn claim(&self, offer: FreeEngine) -> Option<WorkOrder>;
}

/// A free engine, and what its files were just found to be.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FreeEngine {
    /// The task that a fleet node was delivered. The host's own engines take whichever is next.
    pub task: Option<TaskId>,
    pub engine: EngineTag,
    /// The job specs that it was started for. A node sends none: it is only delivered tasks of its own.
    #[serde(skip)]
    pub job_specs: Vec<SpecDigest>,
    pub preferred_preset: String,
    /// A fleet node may run another release than its coordinator.
    pub reader_revision: u32,
    pub runtime: RuntimeSpec,
    pub model: Sha256,
}

pub enum WorkOrder {
    Run(Assignment),
    /// Come back with this preset: a task keeps the settings of its first attempt.
    Switch(String),
}

/// One text to run. Dropping it ends the attempt as interrupted.
pub struct Assignment {
    /// `None` for a probe, which runs public text to see whether the engine works at all.
    pub attempt: Option<(TaskId, AttemptNo)>,
    pub spec: SpecDigest,
    pub text: String,
    pub progress: watch::Sender<Progress>,
    /// Closes when the answer is no longer wanted.
    pub done: oneshot::Sender<Report>,
}

pub enum Report {
    Ran(Outcome),
    /// The attempt ended for a reason that says nothing of the task, such as a model that changed under it.
    Void(Failure),
    /// Whoever ran the attempt vanished, for this cause.
    Lost(String),
}

impl Report {
    /// The cause when an assignment is dropped with no report.
    pub const DROPPED: &str = "interrupted: the actor that held the attempt ended";
}
