//! The CV reader with no model: what its rules propose, and what it answers when the model has no opinion.

mod candidates;
mod layouts;
mod lists;
mod privacy;
mod screen;
mod traits;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use async_trait::async_trait;
use mbongo_worker::{
    decode::{self, Candidate, Model, ModelError, Prompt, StringRule, Task, Token},
    documents,
    eval::{Case, Labels, Scoring},
    profile::{self, schema::Schema},
};
use serde_json::Value;

static CAREER: LazyLock<Schema> = LazyLock::new(|| schema("cv-career:v3"));

fn schema(name: &str) -> Schema {
    Schema::parse(&profile::load(name, Path::new("")).unwrap().schema).unwrap()
}

/// It ranks no token, so each decision falls to the weights.
struct NoOpinion;

#[async_trait]
impl Model for NoOpinion {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        /// About what a real token has.
        const TOKEN_BYTES: usize = 3;
        let token = |bytes: &[u8]| Token {
            id: bytes.iter().fold(0, |id, byte| id << 8 | u32::from(*byte)),
            bytes: bytes.into(),
        };
        Ok(text.as_bytes().chunks(TOKEN_BYTES).map(token).collect())
    }

    async fn rank(&self, _: Prompt<'_>, _: usize) -> Result<Vec<Candidate>, ModelError> {
        Ok(Vec::new())
    }

    async fn compose(&self, _: Prompt<'_>, _: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        Err(ModelError("a CV profile has no string in the model's own words".into()))
    }
}

fn read_under(schema: &Schema, text: &str) -> Value {
    let task =
        Task { prefix: &[], text, text_tokens: &[], suffix: &[], context: 8000, max_tokens: 600, max_bytes: 8000 };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    serde_json::from_str(&runtime.block_on(decode::decode(&NoOpinion, schema, &task)).unwrap().text).unwrap()
}

fn read(text: &str) -> Value {
    read_under(&CAREER, text)
}

/// The labelled files of a folder, as the client turns them into text.
fn cases(folder: impl AsRef<Path>) -> Vec<Case> {
    let scoring = Scoring::parse(include_str!("../../eval/cv/scoring.toml")).unwrap();
    let mut files: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension != "json"));
    files.sort();
    let case = |file: PathBuf| Case {
        text: documents::extract_unconfined(&fs::read(&file).unwrap(), None).unwrap(),
        labels: Labels::parse(&fs::read_to_string(file.with_extension("json")).unwrap()).unwrap(),
        scoring: scoring.clone(),
        file,
    };
    files.into_iter().map(case).collect()
}

fn samples() -> Vec<Case> {
    cases(std::env::var_os("MBONGO_CV_SAMPLES").unwrap_or("../shared/cv-files/samples".into()))
}
