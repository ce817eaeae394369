//! The contract's failure codes and their classes.

use serde::{Deserialize, Serialize};

/// The journal stores a code by its position: add new ones at the end.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Code {
    UnsupportedInferenceSpecVersion,
    MalformedExecutionSpec,
    JobSpecNotFound,
    JobSpecDigestMismatch,
    JobSpecInvalid,
    InvalidGenerationParameters,
    UnsupportedRuntime,
    RuntimeRevisionMismatch,
    ModelNotFound,
    ModelDigestMismatch,
    InputCommitmentMismatch,
    InvalidInputFormat,
    InputTooLarge,
    InferenceFailed,
    OutputNotJson,
    OutputSchemaInvalid,
    ResultPersistFailed,
    /// Not among the contract's 17: the front's code, reused for a task that vanished from the chain.
    TaskNotOnChain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    Input,
    Execution,
    Persistence,
    Receipt,
}

impl Code {
    pub fn class(self) -> Class {
        match self {
            Self::InputCommitmentMismatch | Self::InvalidInputFormat | Self::InputTooLarge => Class::Input,
            Self::ResultPersistFailed => Class::Persistence,
            Self::TaskNotOnChain => Class::Receipt,
            _ => Class::Execution,
        }
    }

    pub fn because(self, cause: impl Into<String>) -> Failure {
        Failure { code: self, cause: cause.into() }
    }

    /// Fails with this code unless `holds`.
    pub(super) fn unless(self, holds: bool, cause: &str) -> Result<(), Failure> {
        if holds { Ok(()) } else { Err(self.because(cause)) }
    }
}

/// A code and its cause. Causes are logged and journalled, so they never hold private text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code}: {cause}")]
pub struct Failure {
    pub code: Code,
    pub cause: String,
}
