//! The 47 bytes by which a task on chain names its job spec: the contract's tag, then the digest.

use super::{CONTRACT, Code, Failure};
use crate::ids::SpecDigest;

const FAMILY: &[u8] = b"mbongo-infer:";

pub fn encode(digest: SpecDigest) -> Vec<u8> {
    [CONTRACT.as_bytes(), &digest.0].concat()
}

pub fn decode(bytes: &[u8]) -> Result<SpecDigest, Failure> {
    Code::MalformedExecutionSpec.unless(bytes.starts_with(FAMILY), "the task is no inference task")?;
    let digest = bytes
        .strip_prefix(CONTRACT.as_bytes())
        .ok_or_else(|| Code::UnsupportedInferenceSpecVersion.because(format!("only {CONTRACT} is served")))?;
    let digest =
        digest.try_into().map_err(|_| Code::MalformedExecutionSpec.because("an execution spec has 47 bytes"))?;
    Ok(SpecDigest(digest))
}
