//! `mbongo-infer:v1`: what a task asks for, what may run it and what counts as its result.
//! Pure: no I/O and no async. No error made here quotes an input or an answer.

pub mod canonical;
pub mod execution_spec;
mod failure;
mod input;
mod job_spec;
mod output;
pub mod preflight;

pub use failure::{Class, Code, Failure};
pub use input::{InputFormat, MAX_INPUT_BYTES, input_commitment};
pub use job_spec::{CONTRACT, GenerationSpec, JobSpec, Limits, ModelSpec, ProfileSpec, RuntimeSpec};
pub use output::{CanonicalResult, MAX_OUTPUT_BYTES, OutputSchema, finish, output_commitment};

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
