//! What the integration tests share: a scripted engine, a small profile, and a whole host in this process.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

pub mod certificate;
pub mod fleet;
mod host;
pub mod openapi;
pub mod process;
mod scripted;
pub mod staged;
pub mod stand_in;

use std::time::Duration;

pub use host::{Config, TestHost};
use mbongo_worker::{
    contract::{CONTRACT, JobSpec},
    ids::{Hash, Sha256},
    journal::Record,
    profile::Profile,
};
pub use scripted::{Act, Scripted, answer_to};
use serde_json::json;

/// A wait that no test reaches unless something is broken, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `found` gives something, and fails the test if it never does.
pub async fn eventually<T>(what: &str, mut found: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match found().await {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}

/// `note:v1`. It takes Mbongo's CV envelope, and the scripted engine echoes the text's first 40 characters.
pub fn note_profile() -> Profile {
    profile("note", "kaayu-cv-extract-input:v1", "cv_text")
}

pub fn profile(id: &str, input_contract: &str, text_key: &str) -> Profile {
    let prompt = "Repeat the first words of the note, as one JSON object with the key echo.\n";
    let schema = r#"{"type":"object","additionalProperties":false,"required":["echo"],"properties":{"echo":{"type":"string","maxLength":40}}}"#;
    let (commit, digest) = ("0".repeat(40), |text: &str| Sha256::of(text.as_bytes()));
    let spec = json!({
        "contract": CONTRACT,
        "generation": { "max_tokens": 100, "seed": 42, "temperature_milli": 0, "top_p_milli": 1000 },
        "limits": { "max_input_bytes": 10_000, "max_output_bytes": 8_000 },
        "model": {
            "artifact_name": "scripted.gguf", "artifact_sha256": digest("scripted"), "artifact_size_bytes": 1, "family": "none",
            "format": "gguf", "license": "none", "name": "scripted", "quantization": "none", "source": "none", "source_revision": commit,
        },
        "profile": {
            "id": id, "version": 1, "input_contract": input_contract, "output_contract": format!("{id}-output:v1"),
            "output_schema_sha256": digest(schema), "prompt_template_sha256": digest(prompt),
        },
        "runtime": { "commit": commit, "family": "llama.cpp", "license": "MIT", "mode": "llama-server", "revision": "v0-scripted" },
    });
    Profile::new(JobSpec::parse(spec.to_string().as_bytes()).unwrap(), text_key, prompt, schema).unwrap()
}

/// The records in a task's value in the journal's store.
pub fn records_in(value: &[u8]) -> Vec<Record> {
    postcard::from_bytes::<(Vec<Record>, Hash)>(value).unwrap().0
}
