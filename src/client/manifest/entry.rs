//! The two kinds of line in a manifest. Neither holds any text of a file.

use serde::{Deserialize, Serialize};

use crate::{
    chain::ComputeTask,
    client::Outcome,
    contract::{JobSpec, execution_spec},
    ids::{Address, Commitment, Hash, Sha256, SpecDigest, TaskId},
};

pub const FORMAT: u32 = 1;

/// One task: enough to build it again and to find it on chain. Release 0.1.0 wrote none of the fields with a default.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    pub task_id: TaskId,
    pub path: String,
    pub content_sha256: Sha256,
    /// What `--encoding` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    pub input_commitment: Commitment,
    pub truncated: bool,
    #[serde(default)]
    pub descriptions_cut: usize,
    pub salt: Hash,
    pub job_spec: SpecDigest,
    #[serde(default)]
    pub profile: Option<String>,
    /// Whether the user asked for the profile, rather than taking the default.
    #[serde(default)]
    pub profile_named: bool,
    #[serde(default)]
    pub model: Option<String>,
    #[serde(default)]
    pub model_sha256: Option<String>,
    pub submitter: Address,
    pub executor: Address,
    pub task_height: Option<u64>,
    pub receipt_height: Option<u64>,
    /// What the receipt commits to, once that has been verified.
    #[serde(default)]
    pub output_commitment: Option<Commitment>,
    /// The revision of the reader that wrote the result, as the host gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reader_revision: Option<u32>,
    /// Lets an audit follow an answer without a policy. It says nothing to anyone who lacks the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trail: Option<String>,
    /// Whether the screen flagged the result under an earlier outcome. It cannot be asked again without the sent text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub once_flagged: bool,
    /// Null until the host has the task.
    pub outcome: Option<Outcome>,
    pub cause: Option<String>,
}

/// A file of a batch that got no task when the batch last ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsentEntry {
    pub format: u32,
    /// Always null, which tells this line from a task's.
    pub task_id: (),
    pub path: String,
    pub outcome: Outcome,
    pub cause: String,
}

impl Entry {
    pub fn task(&self) -> ComputeTask {
        ComputeTask {
            version: ComputeTask::VERSION,
            submitter: self.submitter,
            executor: self.executor,
            salt: self.salt.0,
            input_commitment: self.input_commitment,
            execution_spec: execution_spec::encode(self.job_spec),
        }
    }

    /// Spells out what its job spec names.
    pub fn describe(&mut self, spec: &JobSpec) {
        self.profile = Some(spec.name());
        self.model = Some(spec.model.name.clone());
        self.model_sha256 = Some(spec.model.artifact_sha256.clone());
    }

    pub fn is_from_stdin(&self) -> bool {
        self.path == "-"
    }

    pub fn has_parties_of(&self, other: &Self) -> bool {
        (self.submitter, self.executor) == (other.submitter, other.executor)
    }

    /// Whether the task is known to have ended, well or not.
    pub fn is_finished(&self) -> bool {
        self.receipt_height.is_some() || self.has_failed()
    }

    /// Whether it ended without a result that can be used.
    pub fn has_failed(&self) -> bool {
        use Outcome::*;
        matches!(self.outcome, Some(TaskFailed | ResultExpired | VerificationFailed | SchemaFailed))
    }

    /// Whether its receipt, its result and its schema all held.
    pub fn has_verified(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Verified | Outcome::ContentFlagged))
    }

    pub fn was_flagged(&self) -> bool {
        self.once_flagged || self.outcome == Some(Outcome::ContentFlagged)
    }
}
