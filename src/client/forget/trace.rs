//! What ties a task that no manifest has, such as a gateway's, to its file.

use serde::{Deserialize, Serialize};

use super::case::{Case, Task};
use crate::{
    chain::ComputeTask,
    client::manifest::{Forgotten, Mark},
    ids::{Address, TaskId},
};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Trace {
    pub task_id: TaskId,
    executor: Address,
    /// Of the file's bytes.
    pub file: Mark,
    input: Mark,
}

impl Trace {
    pub fn new(file: Mark, task: &ComputeTask) -> Self {
        Self { task_id: task.id(), executor: task.executor, file, input: Mark::of_input(task.input_commitment) }
    }

    pub fn task(&self) -> Task {
        Task { task_id: self.task_id, executor: Some(self.executor), task_height: None, receipt_height: None }
    }

    pub fn is_forgotten(&self, forgotten: &Forgotten) -> anyhow::Result<bool> {
        Ok(forgotten.has(self.file)? || forgotten.has(self.input)?)
    }

    pub fn is_of(&self, case: &Case) -> bool {
        self.marks().iter().any(|mark| case.marks.contains(mark))
    }

    pub(super) fn marks(&self) -> [Mark; 2] {
        [self.file, self.input]
    }
}
