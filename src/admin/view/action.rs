//! What the operator can do about a parked task, and the command that does it.

use std::path::{self, Path};

use serde::{Deserialize, Serialize};

use super::jobs::Jobs;
use crate::{
    contract::Code,
    ids::TaskId,
    journal::{Event, Party, Record, State, Task},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Retry,
    Cancel,
}

impl Action {
    pub fn event(self) -> Event {
        match self {
            Self::Retry => Event::Retried,
            Self::Cancel => Event::Cancelled { by: Party::Operator },
        }
    }

    /// The actions that the journal would accept for a parked task, and that would not only park it again.
    pub(super) fn open_to(task: &Task, jobs: &Jobs) -> Vec<Self> {
        let Some(failure) = task.parked.as_ref().filter(|_| task.state == State::Parked) else { return Vec::new() };
        let can_end_otherwise = !recurs(failure.code) && (task.has_result || jobs.serves(task));
        let useful = can_end_otherwise.then_some(Self::Retry).into_iter().chain([Self::Cancel]);
        let is_legal = |action: &Self| task.clone().apply(&Record { at_ms: 0, event: action.event() }).is_ok();
        useful.filter(is_legal).collect()
    }

    /// A line for a shell, which works from any folder.
    pub fn command(self, id: TaskId, data_dir: &Path) -> String {
        let folder = path::absolute(data_dir).unwrap_or_else(|_| data_dir.to_owned());
        let folder = folder.to_string_lossy();
        // Quoting fails only on a zero byte, which no path holds.
        format!("mbongo-worker task {self} {id} --data-dir {}", shlex::try_quote(&folder).unwrap_or_default())
    }
}

/// Whether the failure follows from the task itself, so that nothing done on the host changes it.
fn recurs(code: Code) -> bool {
    matches!(
        code,
        Code::UnsupportedInferenceSpecVersion
            | Code::MalformedExecutionSpec
            | Code::InputCommitmentMismatch
            | Code::InvalidInputFormat
            | Code::InputTooLarge
            | Code::OutputNotJson
            | Code::OutputSchemaInvalid
    )
}
