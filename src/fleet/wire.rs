//! What a node and the coordinator say to each other, as JSON inside a sealed envelope.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    actors::{EngineHealth, FreeEngine},
    contract::{Failure, JobSpec},
    engine::{Fault, Progress, Usage},
    ids::{AttemptNo, Hash, SpecDigest, TaskId},
};

/// Names one delivery. It is random, so no later attempt can be mistaken for it.
pub type LeaseId = Hash;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The node is alive, and these engines are ready for these job specs.
    Beat {
        node: NodeName,
        engines: BTreeMap<String, EngineHealth>,
        /// A node that names none is of an older release, and gets no work.
        #[serde(default)]
        job_specs: Vec<SpecDigest>,
    },
    Claim(Box<FreeEngine>),
    Progress(LeaseId, Progress),
    Report(LeaseId, Ending),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Answered { text: String, usage: Option<Usage>, trail: Option<String> },
    Failed { fault: Fault, usage: Option<Usage> },
    Void(Failure),
    Lost(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Serving(Vec<JobSpec>),
    /// A probe has no attempt, and leaves the ticket to other nodes.
    Run {
        lease: LeaseId,
        attempt: Option<(TaskId, AttemptNo)>,
        spec: SpecDigest,
        text: String,
    },
    Switch(String),
    /// The task is in line, and cannot run on this node now.
    Later,
    /// The task is not in line, or the lease is no longer valid.
    Gone,
    Accepted,
}

/// A node's name in the journal and on the dashboard.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct NodeName(String);

impl TryFrom<String> for NodeName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let plain =
            (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        plain.then_some(Self(name)).ok_or("a node's name is 1 to 64 letters, digits, dots, dashes and underscores")
    }
}

impl FromStr for NodeName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
