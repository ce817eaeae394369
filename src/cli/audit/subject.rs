//! One result that is up for an audit.

use serde::Serialize;

use crate::{
    audit::{Auditor, Case, Finding},
    client::Outcome,
    ids::TaskId,
};

#[derive(Serialize)]
pub struct Subject {
    pub file: String,
    pub task_id: Option<TaskId>,
    /// What `verify` says of the task.
    pub outcome: Option<Outcome>,
    /// Or why there is none.
    #[serde(skip)]
    pub case: Result<Case, String>,
}

impl Subject {
    pub async fn judge(&self, auditor: &mut Auditor) -> Finding {
        match &self.case {
            Ok(case) => auditor.judge(case).await,
            Err(cause) => Finding::cannot_audit(cause),
        }
    }
}
