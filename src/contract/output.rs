//! From a model's raw answer to the bytes that a receipt commits to. Nothing is ever repaired.

use std::fmt;

use super::{Code, Failure, Job};
use crate::ids::{Commitment, blake3_of};

pub fn output_commitment(result: &[u8]) -> Commitment {
    Commitment(blake3_of(&[b"mbongo:compute-output:v1", result]))
}

/// An answer that has passed [`finish`], which alone makes one.
#[derive(Clone, PartialEq, Eq)]
pub struct CanonicalResult {
    text: String,
    commitment: Commitment,
}

impl CanonicalResult {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn commitment(&self) -> Commitment {
        self.commitment
    }
}

impl fmt::Debug for CanonicalResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CanonicalResult({})", self.commitment)
    }
}

pub fn finish(job: &Job, raw: &[u8]) -> Result<CanonicalResult, Failure> {
    let invalid = Code::OutputSchemaInvalid;
    invalid.unless(
        job.spec.profile.output_contract == job.output.contract,
        "the job spec names another output contract",
    )?;
    invalid.unless(raw.len() as u64 <= job.spec.limits.max_output_bytes, "the answer is over max_output_bytes")?;
    let text = job.output.canonicalise(raw)?;
    Ok(CanonicalResult { commitment: output_commitment(text.as_bytes()), text })
}
