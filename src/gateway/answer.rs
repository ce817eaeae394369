//! What the gateway says of a task that has ended.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::job::Job;
use crate::{
    client::{Outcome, Report, Terms},
    ids::TaskId,
    protocol::Status,
};

/// It holds a result, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub task_id: TaskId,
    pub outcome: Outcome,
    cause: Option<String>,
    failure_code: Option<String>,
    profile: String,
    model: String,
    model_sha256: String,
    task_height: u64,
    receipt_height: Option<u64>,
    truncated: bool,
    descriptions_cut: usize,
    checks: Option<Box<RawValue>>,
    /// Byte for byte as the receipt commits to it.
    result: Option<Box<RawValue>>,
}

impl Answer {
    /// For a task that the host has dropped from its history.
    pub fn dropped(terms: &Terms, job: &Job, task_height: u64) -> Self {
        Self {
            task_id: job.task.id(),
            outcome: Outcome::ResultExpired,
            cause: Some("the host no longer knows the task".into()),
            failure_code: None,
            profile: terms.spec.name(),
            model: terms.spec.model.name.clone(),
            model_sha256: terms.spec.model.artifact_sha256.clone(),
            task_height,
            receipt_height: None,
            truncated: job.truncated,
            descriptions_cut: job.descriptions_cut,
            checks: None,
            result: None,
        }
    }

    /// There is no report if the host gave up.
    pub fn new(terms: &Terms, job: &Job, status: Status, report: Option<Report>) -> Self {
        let failed = Self {
            outcome: Outcome::TaskFailed,
            cause: Some(status.failure()),
            failure_code: status.failure_code,
            ..Self::dropped(terms, job, status.task_height)
        };
        let Some(report) = report else { return failed };
        let holds = matches!(report.outcome, Outcome::Verified | Outcome::ContentFlagged);
        let result = report.result.as_ref().filter(|_| holds);
        Self {
            outcome: report.outcome,
            cause: report.fault(),
            failure_code: None,
            task_height: report.task_height,
            receipt_height: report.receipt_height,
            checks: Some(to_raw_value(&report.checks).expect("checks hold only strings")),
            result: result.map(|bytes| serde_json::from_slice(bytes).expect("a result that fits its schema is JSON")),
            ..failed
        }
    }
}
