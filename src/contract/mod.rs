//! `mbongo-infer:v1`: what a task asks for, what may run it and what counts as its result.
//! Pure: no I/O and no async. No error made here quotes an input or an answer.

pub mod canonical;
pub mod execution_spec;
mod failure;
mod input;
mod job;
mod job_spec;
mod output;
mod output_schema;
pub mod preflight;

pub use failure::{Class, Code, Failure};
pub use input::{InputFormat, input_commitment};
pub use job::Job;
pub use job_spec::{
    CONTRACT, GenerationSpec, JobSpec, Limits, MAX_INPUT_BYTES, MAX_OUTPUT_BYTES, ModelSpec, ProfileSpec, RuntimeSpec,
};
pub use output::{CanonicalResult, finish, output_commitment};
pub use output_schema::OutputSchema;
