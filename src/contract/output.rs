//! From a model's raw answer to the bytes that a receipt commits to. Nothing is ever repaired.

use std::{fmt, sync::Arc};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

use super::{Code, Failure, Job, canonical};
use crate::ids::{Commitment, blake3_of};

pub const MAX_OUTPUT_BYTES: usize = 8_000;

pub fn output_commitment(result: &[u8]) -> Commitment {
    Commitment(blake3_of(&[b"mbongo:compute-output:v1", result]))
}

/// A compiled output schema and the name of the contract that it defines.
#[derive(Debug, Clone)]
pub struct OutputSchema {
    contract: String,
    validator: Arc<Validator>,
}

impl OutputSchema {
    /// Compiles offline, with the linear-time regex engine: a schema may come from a stranger.
    pub fn compile(contract: &str, schema: &str) -> Result<Self, Failure> {
        let invalid =
            |error: &dyn fmt::Display| Code::JobSpecInvalid.because(format!("the output schema is unusable: {error}"));
        let schema: Value = serde_json::from_str(schema).map_err(|error| invalid(&error))?;
        let validator = jsonschema::options()
            .with_draft(Draft::Draft202012)
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::regex())
            .offline()
            .build(&schema)
            .map_err(|error| invalid(&error))?;
        Ok(Self { contract: contract.to_owned(), validator: Arc::new(validator) })
    }

    /// Parses, validates and canonicalises.
    pub fn canonicalise(&self, raw: &[u8]) -> Result<String, Failure> {
        let value = canonical::parse(raw).map_err(|error| Code::OutputNotJson.because(error.to_string()))?;
        // The validator's own message quotes the value, so only the rule is named.
        self.validator.validate(&value).map_err(|error| {
            Code::OutputSchemaInvalid.because(format!("the answer breaks the rule {}", error.schema_path()))
        })?;
        Ok(canonical::write(&value))
    }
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
