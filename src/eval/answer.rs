//! What a profile made of one input, as saved for scoring later: one JSON object a line.
//! The lines of `run --json` read as answers too.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Class, Code};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub format: u32,
    pub profile: String,
    pub file: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub inference_ms: u64,
}

impl Default for Answer {
    fn default() -> Self {
        Self {
            format: FORMAT,
            profile: String::new(),
            file: PathBuf::new(),
            result: None,
            failure_code: None,
            cause: None,
            input_tokens: None,
            output_tokens: None,
            inference_ms: 0,
        }
    }
}

impl Answer {
    /// Whether the input never reached the model.
    pub fn is_refusal(&self) -> bool {
        self.failure_code.is_some_and(|code| code.class() == Class::Input)
    }

    /// A profile's answer to an input, by path or else by file name, since the folder may have moved.
    /// A missing answer is an error: profiles are comparable only on the same inputs.
    pub fn find<'a>(answers: &'a [Self], profile: &str, input: &Path) -> Result<&'a Self> {
        let named = |answer: &&Self| answer.profile == profile && answer.file.file_name() == input.file_name();
        let answer = answers.iter().filter(named).max_by_key(|answer| answer.file == input);
        answer.with_context(|| format!("{profile} has no answer to {}", input.display()))
    }

    /// Reads saved answers. One that names no profile takes the name of the file that holds it.
    pub fn load_all(path: &Path) -> Result<Vec<Self>> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut answers = serde_json::Deserializer::from_str(&text)
            .into_iter()
            .collect::<Result<Vec<Self>, _>>()
            .with_context(|| format!("{} does not hold answers", path.display()))?;
        ensure!(!answers.is_empty(), "{} is empty", path.display());
        for answer in &mut answers {
            ensure!(answer.format == FORMAT, "{} has format {}, not {FORMAT}", path.display(), answer.format);
            ensure!(answer.file.file_name().is_some(), "an answer in {} names no file", path.display());
            if answer.profile.is_empty() {
                answer.profile = path.display().to_string();
            }
        }
        Ok(answers)
    }
}
