//! A profile is data: a prompt, an output schema, generation parameters and limits.
//! With one model and one runtime it makes a job spec.

mod catalogue;
mod convert;
mod fields;
mod folder;
mod json;
mod keywords;
pub mod lint;
pub mod mbongo;
mod pattern;
mod scaffold;
pub mod schema;

use std::sync::Arc;

pub use catalogue::{load, names, pinned_by_digest, pinned_spec, read_folder};
pub use fields::Fields;
pub use folder::{MAX_FILE_BYTES, read_schema};
pub use mbongo::{pinned_model, pinned_runtime};
pub use scaffold::{scaffold, scaffold_from_schema};

use crate::{
    contract::{Code, Failure, InputFormat, Job, JobSpec, ModelSpec, OutputSchema, RuntimeSpec},
    ids::Sha256,
};

/// A job spec together with the assets that it pins.
#[derive(Debug, Clone)]
pub struct Profile {
    pub job: Job,
    pub prompt: Arc<str>,
    /// The schema's own text, since the order of its properties is the order of the answer.
    pub schema: Arc<str>,
    /// Whether the schema pins a decoding policy. Without one, the engine alone writes the answer.
    pub has_policy: bool,
}

impl Profile {
    /// Fails unless the assets are the ones that `spec` pins.
    pub fn new(spec: JobSpec, text_key: &str, prompt: &str, schema: &str) -> Result<Self, Failure> {
        spec.validate()?;
        let pins = &spec.profile;
        for (asset, text, pin) in
            [("prompt", prompt, &pins.prompt_template_sha256), ("output schema", schema, &pins.output_schema_sha256)]
        {
            if Sha256::of(text.as_bytes()).to_string() != *pin {
                return Err(
                    Code::JobSpecInvalid.because(format!("the {asset} is not the one that {} pins", spec.name()))
                );
            }
        }
        let input = InputFormat { contract: pins.input_contract.clone(), text_key: text_key.to_owned() };
        let output = OutputSchema::compile(&pins.output_contract, schema)?;
        Ok(Self {
            job: Job { digest: spec.digest(), spec, input, output },
            prompt: prompt.into(),
            schema: schema.into(),
            has_policy: schema::names_a_policy(schema),
        })
    }

    /// The same profile under a job spec that names this model and runtime.
    pub fn derive(&self, model: &ModelSpec, runtime: &RuntimeSpec) -> Result<Self, Failure> {
        let spec = JobSpec { model: model.clone(), runtime: runtime.clone(), ..self.job.spec.clone() };
        Self::new(spec, &self.job.input.text_key, &self.prompt, &self.schema)
    }

    /// Whether its job spec names the pinned model and the official release.
    pub fn is_on_pins(&self) -> bool {
        self.job.spec.model == pinned_model() && self.job.spec.runtime == pinned_runtime()
    }

    pub fn supersedes(&self, other: &Self) -> bool {
        let (own, other) = (&self.job.spec.profile, &other.job.spec.profile);
        own.id == other.id && own.version > other.version
    }

    pub fn name(&self) -> String {
        self.job.spec.name()
    }
}
