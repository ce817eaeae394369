//! The eight ordered checks that stand between a task and the model.

use super::{Code, Failure, Job, JobSpec, RuntimeSpec, execution_spec, input_commitment};
use crate::ids::{Commitment, Sha256, SpecDigest};

/// What a worker holds, and what it has measured of the files that it would run.
pub struct Gate<'a> {
    pub jobs: &'a [Job],
    pub runtime: &'a RuntimeSpec,
    pub model: Option<Sha256>,
}

/// A task that may run, and the text that the model gets.
pub struct Admitted<'a> {
    pub job: &'a Job,
    pub text: String,
}

impl<'a> Gate<'a> {
    pub fn admit(&self, execution_spec: &[u8], committed: Commitment, input: &[u8]) -> Result<Admitted<'a>, Failure> {
        let digest = execution_spec::decode(execution_spec)?;
        let job = find_job(self.jobs, digest)?;
        check_digest(&job.spec, digest)?;
        job.spec.validate()?;
        check_runtime(&job.spec, self.runtime)?;
        check_model(&job.spec, self.model)?;
        check_commitment(input, committed)?;
        let text = job.input.decode(&job.spec, input)?;
        Ok(Admitted { job, text })
    }
}

pub fn find_job(jobs: &[Job], digest: SpecDigest) -> Result<&Job, Failure> {
    let job = jobs.iter().find(|job| job.digest == digest);
    job.ok_or_else(|| Code::JobSpecNotFound.because(format!("the job spec {digest} is not served")))
}

pub fn check_digest(spec: &JobSpec, digest: SpecDigest) -> Result<(), Failure> {
    Code::JobSpecDigestMismatch.unless(spec.digest() == digest, "the job spec does not hash to its digest")
}

/// Whether two job specs name one runtime and one model.
pub fn check_same_files(old: &JobSpec, new: &JobSpec) -> Result<(), Failure> {
    check_runtime(old, &new.runtime)?;
    check_model(old, new.model.artifact_sha256.parse().ok())
}

pub fn check_runtime(spec: &JobSpec, found: &RuntimeSpec) -> Result<(), Failure> {
    found.check_supported()?;
    let pinned = &spec.runtime;
    Code::RuntimeRevisionMismatch.unless(
        (&found.revision, &found.commit) == (&pinned.revision, &pinned.commit),
        &format!(
            "the runtime is {} ({}) and the pin is {} ({})",
            found.revision, found.commit, pinned.revision, pinned.commit
        ),
    )
}

pub fn check_model(spec: &JobSpec, found: Option<Sha256>) -> Result<(), Failure> {
    let found = found.ok_or_else(|| Code::ModelNotFound.because("no model is loaded"))?;
    let pinned = &spec.model.artifact_sha256;
    Code::ModelDigestMismatch
        .unless(found.to_string() == *pinned, &format!("the model's SHA-256 is {found} and the pin is {pinned}"))
}

pub fn check_commitment(input: &[u8], committed: Commitment) -> Result<(), Failure> {
    Code::InputCommitmentMismatch
        .unless(input_commitment(input) == committed, "the input does not hash to the task's commitment")
}
