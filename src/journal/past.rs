//! What the journal keeps of things that are gone: the names of job specs, and how far it has forgotten.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Meta, State, Task};
use crate::{contract::JobSpec, ids::SpecDigest};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobName {
    pub profile: String,
    pub model: String,
}

/// A task holds only its job spec's digest. The writer stores these whenever the pin is replaced.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobNames(pub BTreeMap<SpecDigest, JobName>);

impl JobNames {
    pub fn add(&mut self, spec: &JobSpec) {
        self.0.insert(spec.digest(), JobName { profile: spec.name(), model: spec.model.name.clone() });
    }
}

/// Which tasks have been forgotten, apart from those whose input never came.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forgotten {
    /// Version 0.1.0 kept no account.
    #[default]
    Unknown,
    Nothing,
    /// Some that were first seen before this time.
    Before(u64),
}

impl Forgotten {
    pub(super) fn and(self, task: &Task) -> Self {
        match self {
            _ if task.state == State::Seen => self,
            Self::Nothing => Self::Before(task.seen_at_ms + 1),
            Self::Before(before_ms) => Self::Before(before_ms.max(task.seen_at_ms + 1)),
            // Whatever went earlier had its last record before this task's.
            Self::Unknown => Self::Before(task.updated_at_ms + 1),
        }
    }
}

impl Meta for JobNames {
    const NAME: &'static str = "job_names";
}

impl Meta for Forgotten {
    const NAME: &'static str = "forgotten";
}
