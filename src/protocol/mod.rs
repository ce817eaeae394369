//! The wire between a client and the front, shared by both: Mbongo's four signed routes and our additions.
//!
//! | Route | Request | Success |
//! |---|---|---|
//! | `PUT /v1/inputs` | [`Upload`] | 201 [`Uploaded`] |
//! | `POST /v1/tasks/{id}/register` | [`Registration`] | 200 [`Status`] |
//! | `GET /v1/tasks/{id}` | query [`Watch`] (ours) | 200 [`Status`] |
//! | `GET /v1/tasks/{id}/result` | | 200, the stored bytes |
//! | `DELETE /v1/tasks/{id}/result` (ours) | | 200 [`Status`] |
//! | `POST /v1/tasks/{id}/cancel` (ours) | | 200 [`Status`] |
//! | `GET /v1/tasks` (ours) | query [`Paging`] | 200 [`TaskPage`] |
//! | `GET /v1/profiles` (ours, unsigned) | | 200 [`Offer`] |
//! | `GET /v1/profiles/{digest}` (ours, unsigned) | | 200 [`ServedProfile`], offered or retired |

mod auth;
mod error;
mod status;

pub use auth::{CLOCK_SKEW_S, Credentials, Request};
pub use error::{ErrorBody, ErrorCode};
use serde::{Deserialize, Serialize};
pub use status::{State, Status};

use crate::{
    contract::{Failure, JobSpec, preflight},
    decode::READER_REVISION,
    ids::{Address, Commitment, Hash, ObjectRef, SpecDigest, TaskId},
    profile::Profile,
};

pub const MAX_BODY_BYTES: usize = 65_536;
/// The longest that a [`Watch`] is held open.
pub const MAX_WAIT_S: u64 = 30;
/// The most tasks in one [`TaskPage`].
pub const MAX_PAGE_TASKS: usize = 200;

/// Identifiers in request bodies stay text, because a bad one has an error code of its own.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload<Input> {
    pub task_id: String,
    /// The envelope of a served profile.
    pub input: Input,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uploaded {
    pub task_id: TaskId,
    pub object_ref: ObjectRef,
    pub input_commitment: Commitment,
    pub input_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    pub object_ref: String,
    pub executor: String,
}

/// Holds a status request until the task's `version` differs from `after`, or for `wait` seconds.
/// Like every query it is not signed, and Mbongo's front ignores it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Watch {
    pub wait: Option<u64>,
    pub after: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<TaskId>,
    pub limit: Option<usize>,
}

/// Some of the signer's registered tasks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskPage {
    pub tasks: Vec<Status>,
    /// Null on the last page.
    pub next: Option<TaskId>,
}

/// Who the host is and what it serves.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offer {
    pub executor: Address,
    /// Null on a chain whose signatures are not bound to an id.
    pub chain_id: Option<Hash>,
    /// The first is the host's default.
    pub profiles: Vec<ServedProfile>,
}

/// All that a client needs to build a task and check its result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServedProfile {
    pub name: String,
    pub digest: SpecDigest,
    pub job_spec: JobSpec,
    pub text_key: String,
    pub schema: String,
    pub prompt: String,
    /// Of the code that follows the schema's decoding policy, if it has one. No digest covers it.
    pub reader_revision: Option<u32>,
}

impl From<&Profile> for ServedProfile {
    fn from(profile: &Profile) -> Self {
        Self {
            name: profile.name(),
            digest: profile.job.digest,
            job_spec: profile.job.spec.clone(),
            text_key: profile.job.input.text_key.clone(),
            schema: profile.schema.to_string(),
            prompt: profile.prompt.to_string(),
            reader_revision: profile.has_policy.then_some(READER_REVISION),
        }
    }
}

impl ServedProfile {
    /// The profile, if the job spec hashes to the digest and pins these assets.
    pub fn check(&self) -> Result<Profile, Failure> {
        preflight::check_digest(&self.job_spec, self.digest)?;
        Profile::new(self.job_spec.clone(), &self.text_key, &self.prompt, &self.schema)
    }
}
