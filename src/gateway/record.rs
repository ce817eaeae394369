//! What is stored of a request: enough to finish its task after a restart, and then only its answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{answer::Answer, job::Job};
use crate::{client::forget::Trace, ids::Hash};

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Of the posted file, which itself is never stored.
    pub content: Hash,
    pub trace: Trace,
    pub accepted_ms: u64,
    /// When it was first interrupted.
    pub interrupted_ms: Option<u64>,
    pub stage: Stage,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Unfinished(Job),
    Ended {
        at_ms: u64,
        answer: Arc<Answer>,
    },
    /// It has neither text nor answer, and the host has yet to delete its own.
    Withdrawn {
        at_ms: u64,
    },
}
