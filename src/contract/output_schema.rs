//! The schema that an answer must meet.

use std::{fmt, sync::Arc};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

use super::{Code, Failure, canonical};

/// A compiled output schema and the name of the contract that it defines.
#[derive(Debug, Clone)]
pub struct OutputSchema {
    pub(super) contract: String,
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
