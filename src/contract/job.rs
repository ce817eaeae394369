//! A job spec together with the formats of its input and output.

use super::{InputFormat, JobSpec, OutputSchema};
use crate::ids::SpecDigest;

/// A job spec as a worker holds it, with the formats that its profile gives to input and output.
#[derive(Debug, Clone)]
pub struct Job {
    /// The digest it is filed under. Preflight does not take this on trust.
    pub digest: SpecDigest,
    pub spec: JobSpec,
    pub input: InputFormat,
    pub output: OutputSchema,
}
