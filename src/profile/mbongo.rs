//! Mbongo's frozen job specs. Their prompts and schemas are Mbongo's text, so only the pins are here.

use crate::contract::{JobSpec, ModelSpec, RuntimeSpec};

/// The one profile that Mbongo's own worker serves.
pub const CURRENT: &str = "kaayu-cv-extract:v3";
/// A job spec does not name its input's text key. Every profile in Mbongo's layout has this one.
pub(super) const TEXT_KEY: &str = "cv_text";
pub(super) const PROMPT: &str = "prompt-template.txt";

const COMMIT: &str = "fbfe5f607141906d3f0cb599e2042351463bc9bb";

pub struct Frozen {
    pub name: &'static str,
    spec: &'static str,
    /// The commit and the folder of Mbongo's repository that hold the schema.
    pub(super) schema_home: (&'static str, &'static str),
}

pub static FROZEN: [Frozen; 3] = [
    Frozen {
        name: "kaayu-cv-extract:v1",
        spec: include_str!("../../profiles/kaayu-cv-extract-v1/job-spec.json"),
        schema_home: ("20d46774bdb1890b3f510e0ed8e31552dd41c96a", "kaayu-cv-extract-v1"),
    },
    Frozen {
        name: "kaayu-cv-extract:v2",
        spec: include_str!("../../profiles/kaayu-cv-extract-v2/job-spec.json"),
        schema_home: (COMMIT, "kaayu-cv-extract-v2"),
    },
    Frozen {
        name: CURRENT,
        spec: include_str!("../../profiles/kaayu-cv-extract-v3/job-spec.json"),
        schema_home: (COMMIT, "kaayu-cv-extract-v2"),
    },
];

impl Frozen {
    pub fn spec(&self) -> JobSpec {
        JobSpec::parse(self.spec.as_bytes()).expect("a test parses every frozen job spec")
    }

    pub fn folder_name(&self) -> String {
        self.name.replace(':', "-")
    }

    /// Each asset's path on GitHub's raw host, with its SHA-256.
    pub fn downloads(&self) -> [(String, String); 2] {
        let path = |(commit, folder): (&str, &str), file: &str| {
            format!("MbongoChain/mbongo-chain/{commit}/crates/mbongo-compute/profiles/{folder}/{file}")
        };
        let pins = self.spec().profile;
        [
            (path((COMMIT, &self.folder_name()), PROMPT), pins.prompt_template_sha256),
            (path(self.schema_home, super::folder::SCHEMA), pins.output_schema_sha256),
        ]
    }
}

pub fn find(name: &str) -> Option<&'static Frozen> {
    FROZEN.iter().find(|frozen| frozen.name == name)
}

/// The model that all three pin, and the default of every other profile.
pub fn pinned_model() -> ModelSpec {
    FROZEN[0].spec().model
}

/// The llama.cpp release that all three pin.
pub fn pinned_runtime() -> RuntimeSpec {
    FROZEN[0].spec().runtime
}
