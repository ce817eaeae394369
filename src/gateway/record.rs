//! What is stored of a request: enough to finish its task after a restart, and then only its answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::answer::Answer;
use crate::{chain::ComputeTask, client::Input, ids::Hash};

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Of the posted file, which itself is never stored.
    pub content: Hash,
    pub stage: Stage,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Unfinished(Job),
    Ended { at_ms: u64, answer: Arc<Answer> },
}

/// A task, and the text that it commits to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub task: ComputeTask,
    pub text: String,
    pub truncated: bool,
    pub descriptions_cut: usize,
}

impl Job {
    pub fn new(task: ComputeTask, input: &Input) -> Self {
        Self { task, text: input.text.clone(), truncated: input.truncated, descriptions_cut: input.descriptions_cut }
    }
}
