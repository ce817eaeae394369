//! The verdict on one result.

use serde::Serialize;

use crate::decode::audit::{Comparison, Difference};

const UNSETTLED: &str = "the result differs, but near ties that it does not show could explain that";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Consistent,
    Inconsistent,
    CannotAudit,
}

impl Verdict {
    /// Neither is one of Mbongo's, and the second is above all of those, since a batch exits with its highest.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Consistent => 0,
            Self::CannotAudit => 9,
            Self::Inconsistent => 13,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub reason: String,
    /// The model that answered again.
    pub model: Option<String>,
    /// The gap at each step where the result took a close second.
    pub near_ties: Vec<f32>,
    pub differences: Vec<Difference>,
    /// The model's time, without its start.
    pub audit_ms: u64,
}

impl Finding {
    pub fn cannot_audit(reason: impl Into<String>) -> Self {
        Self::without_model(Verdict::CannotAudit, reason)
    }

    pub(super) fn without_model(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            verdict,
            reason: reason.into(),
            model: None,
            near_ties: Vec::new(),
            differences: Vec::new(),
            audit_ms: 0,
        }
    }

    pub(super) fn of(Comparison { near_ties, differences, is_unsettled }: Comparison, audit_ms: u64) -> Self {
        let (verdict, reason) = match (differences.is_empty(), near_ties.len()) {
            (true, 0) => (Verdict::Consistent, "the model gives the same bytes".into()),
            (true, 1) => (Verdict::Consistent, "the model gives it but for one near tie".into()),
            (true, ties) => (Verdict::Consistent, format!("the model gives it but for {ties} near ties")),
            (false, _) if is_unsettled => (Verdict::CannotAudit, UNSETTLED.into()),
            (false, _) => (Verdict::Inconsistent, "the model does not give this result for this input".into()),
        };
        Self { verdict, reason, model: None, near_ties, differences, audit_ms }
    }
}
