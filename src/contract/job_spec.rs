//! A job spec names one profile, one model and one runtime. Its digest is what a task commits to.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Code, Failure, canonical};
use crate::ids::{SpecDigest, blake3_of};

pub const CONTRACT: &str = "mbongo-infer:v1";
/// The most that a canonical input may hold, whatever the job spec says.
pub const MAX_INPUT_BYTES: usize = 10_000;
pub const MAX_OUTPUT_BYTES: usize = 8_000;
const MAX_SPEC_BYTES: usize = 4096;
const SECTIONS: [&str; 5] = ["generation", "limits", "model", "profile", "runtime"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobSpec {
    pub contract: String,
    pub generation: GenerationSpec,
    pub limits: Limits,
    pub model: ModelSpec,
    pub profile: ProfileSpec,
    pub runtime: RuntimeSpec,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GenerationSpec {
    pub max_tokens: u64,
    pub seed: u64,
    pub temperature_milli: u64,
    pub top_p_milli: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub max_input_bytes: u64,
    pub max_output_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSpec {
    pub artifact_name: String,
    pub artifact_sha256: String,
    pub artifact_size_bytes: u64,
    pub family: String,
    pub format: String,
    pub license: String,
    pub name: String,
    pub quantization: String,
    pub source: String,
    pub source_revision: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileSpec {
    pub id: String,
    pub input_contract: String,
    pub output_contract: String,
    pub output_schema_sha256: String,
    pub prompt_template_sha256: String,
    pub version: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeSpec {
    pub commit: String,
    pub family: String,
    pub license: String,
    pub mode: String,
    pub revision: String,
}

impl GenerationSpec {
    fn check(&self, profile_version: u64) -> Result<(), Failure> {
        let invalid = Code::InvalidGenerationParameters;
        invalid.unless(self.temperature_milli <= 200, "temperature_milli must be at most 200")?;
        invalid.unless((500..=1000).contains(&self.top_p_milli), "top_p_milli must be 500 to 1000")?;
        invalid.unless(self.seed <= u32::MAX.into(), "seed must fit 32 bits")?;
        let budget = if profile_version == 1 { 400 } else { 600 };
        let rule = "max_tokens must be 1 to 400 in a profile's version 1, and 1 to 600 after it";
        invalid.unless((1..=budget).contains(&self.max_tokens), rule)
    }
}

impl Limits {
    fn check(&self) -> Result<(), Failure> {
        let within = |limit, most: usize| (1..=most as u64).contains(&limit);
        let invalid = Code::JobSpecInvalid;
        invalid.unless(within(self.max_input_bytes, MAX_INPUT_BYTES), "max_input_bytes must be 1 to 10,000")?;
        invalid.unless(within(self.max_output_bytes, MAX_OUTPUT_BYTES), "max_output_bytes must be 1 to 8,000")
    }
}

impl RuntimeSpec {
    pub(super) fn check_supported(&self) -> Result<(), Failure> {
        let supported = self.family == "llama.cpp" && self.mode == "llama-server";
        Code::UnsupportedRuntime.unless(supported, "only llama.cpp's llama-server is supported")
    }
}

impl JobSpec {
    /// Reads and validates a job spec. The text need not be canonical.
    pub fn parse(text: &[u8]) -> Result<Self, Failure> {
        let invalid = Code::JobSpecInvalid;
        invalid.unless(text.len() <= MAX_SPEC_BYTES, "a job spec has at most 4,096 bytes")?;
        let root = canonical::parse(text).map_err(|error| invalid.because(error.to_string()))?;
        let exact_keys = root.as_object().is_some_and(|keys| {
            keys.len() == SECTIONS.len() + 1 && SECTIONS.iter().all(|section| keys.contains_key(*section))
        });
        invalid.unless(exact_keys && root["contract"].is_string(), "the root keys are not those of a job spec")?;
        check_contract(root["contract"].as_str().unwrap_or_default())?;
        // Serde would also fill a section from an array, by position.
        invalid.unless(SECTIONS.iter().all(|section| root[section].is_object()), "each section must be an object")?;
        let spec: Self = serde_json::from_value(root).map_err(|error| invalid.because(error.to_string()))?;
        spec.validate()?;
        Ok(spec)
    }

    /// The contract's rules in the contract's order, which decides the code. Its last rule, a canonical
    /// form within 4,096 bytes, follows from the bounds on the strings.
    pub fn validate(&self) -> Result<(), Failure> {
        check_contract(&self.contract)?;
        self.check_strings()?;
        self.runtime.check_supported()?;
        self.check_pins()?;
        self.generation.check(self.profile.version)?;
        self.limits.check()
    }

    fn check_strings(&self) -> Result<(), Failure> {
        let plain = |text: &str| {
            (1..=256).contains(&text.len())
                && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte))
        };
        let value = self.to_value();
        for section in SECTIONS {
            let mut leaves = value[section].as_object().into_iter().flatten();
            if let Some((key, _)) = leaves.find(|(_, leaf)| leaf.as_str().is_some_and(|text| !plain(text))) {
                let rule = "must be 1 to 256 printable ASCII characters, no quote or backslash";
                return Err(Code::JobSpecInvalid.because(format!("{section}.{key} {rule}")));
            }
        }
        Ok(())
    }

    fn check_pins(&self) -> Result<(), Failure> {
        let Self { model, profile, runtime, .. } = self;
        let invalid = Code::JobSpecInvalid;
        invalid.unless(runtime.revision.starts_with('v'), "runtime.revision must name a release, as in v0.7.0")?;

        let hex = |text: &String, digits| {
            text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        let commits = [&runtime.commit, &model.source_revision];
        invalid.unless(commits.iter().all(|text| hex(text, 40)), "a commit is 40 lowercase hex digits")?;
        let digests = [&model.artifact_sha256, &profile.output_schema_sha256, &profile.prompt_template_sha256];
        invalid.unless(digests.iter().all(|text| hex(text, 64)), "a SHA-256 is 64 lowercase hex digits")?;

        invalid.unless(model.format == "gguf", "model.format must be gguf")?;
        invalid.unless(model.artifact_size_bytes >= 1, "model.artifact_size_bytes must be at least 1")?;
        invalid.unless(profile.version >= 1, "profile.version must be at least 1")
    }

    pub fn canonical(&self) -> String {
        canonical::write(&self.to_value())
    }

    pub fn digest(&self) -> SpecDigest {
        SpecDigest(blake3_of(&[b"mbongo:infer-job-spec:v1", self.canonical().as_bytes()]))
    }

    /// The profile's name, as in `cv-career:v2`.
    pub fn name(&self) -> String {
        format!("{}:v{}", self.profile.id, self.profile.version)
    }

    fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("a job spec holds only strings and integers")
    }
}

fn check_contract(name: &str) -> Result<(), Failure> {
    Code::UnsupportedInferenceSpecVersion.unless(name == CONTRACT, "the contract is not mbongo-infer:v1")
}
