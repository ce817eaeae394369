//! The real `llama-server` running `smollm2-135m`, on the runtime that the product finds by itself.

mod answers;
mod audit;
mod exact;
mod privacy;
mod process;

use std::{num::NonZeroUsize, path::Path};

use mbongo_worker::{
    engine::{Llama, Options, Preset, Runner},
    ids::Sha256,
    profile::Profile,
    provision::{Choice, Provisioner},
};

const NOTE_SCHEMA: &str = r#"{"type": "object", "required": ["topic", "words"], "additionalProperties": false,
    "properties": {"topic": {"type": "string", "maxLength": 30},
    "words": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 10}}}}"#;

/// An engine for `cv-brief:v1` and `cv-career:v2`, in that order. Without a `cache` it uses the user's.
async fn engine(cache: Option<&Path>) -> Llama {
    let profiles = vec!["cv-brief:v1".into(), "cv-career:v2".into()];
    let choice = Choice { profiles, model: "smollm2-135m".into(), runtime: None };
    let setup = Provisioner::for_user(None).unwrap().setup(&choice).await.unwrap();
    // One thread each, since tests run side by side.
    Llama::new(setup, Options { threads: NonZeroUsize::new(1), cache: cache.map(Into::into), ..Options::default() })
}

fn runner(engine: &Llama) -> Runner {
    Runner::new(engine.clone(), Preset::Lean)
}

/// A profile on the engine's model and runtime, with a prompt that is quick to evaluate.
fn custom(engine: &Llama, prompt: &str, schema: &str, max_tokens: u64) -> Profile {
    let mut spec = engine.profiles()[1].job.spec.clone();
    spec.profile.prompt_template_sha256 = Sha256::of(prompt.as_bytes()).to_string();
    spec.profile.output_schema_sha256 = Sha256::of(schema.as_bytes()).to_string();
    spec.generation.max_tokens = max_tokens;
    Profile::new(spec, "cv_text", prompt, schema).unwrap()
}

fn note(engine: &Llama) -> Profile {
    custom(engine, "Give the topic of the note and two of its words, as JSON.", NOTE_SCHEMA, 100)
}

async fn answer(runner: &mut Runner, profile: &Profile, text: &str) -> String {
    runner.run(profile, text).await.result.unwrap().as_str().to_owned()
}
