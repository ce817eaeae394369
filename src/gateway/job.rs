//! A task, and the text that it commits to.

use serde::{Deserialize, Serialize};

use crate::{chain::ComputeTask, client::Input};

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub task: ComputeTask,
    pub text: String,
    pub truncated: bool,
    pub descriptions_cut: usize,
    /// Known once the host has had the task.
    pub task_height: Option<u64>,
}

impl Job {
    pub fn new(task: ComputeTask, input: &Input) -> Self {
        Self {
            task,
            text: input.text.clone(),
            truncated: input.truncated,
            descriptions_cut: input.descriptions_cut,
            task_height: None,
        }
    }
}
