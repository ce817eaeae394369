//! A labelled folder: inputs in any format that the client reads, each with its labels in `NAME.json`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Scoring;
use crate::documents;

const OPTIONAL_PREFIX: &str = "optional_";
/// Labels, saved answers and rules, which lie among the inputs.
const OWN_EXTENSIONS: [&str; 3] = ["json", "jsonl", "toml"];

#[derive(Debug, Clone, Deserialize)]
pub struct Labels {
    /// A field that it lacks is not compared.
    pub expected: Value,
    /// Strings that no result may hold.
    #[serde(default)]
    pub forbidden: Vec<String>,
    #[serde(flatten)]
    optional: BTreeMap<String, Value>,
}

impl Labels {
    pub fn parse(text: &str) -> Result<Self> {
        let labels: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        for (key, items) in &labels.optional {
            let known = key.starts_with(OPTIONAL_PREFIX) && items.is_array();
            ensure!(known, "`{key}` is none of `expected`, `forbidden` and a list named `{OPTIONAL_PREFIX}FIELD`");
        }
        Ok(labels)
    }

    /// Items of a list that count neither for nor against a result.
    pub(super) fn optional(&self, field: &str) -> &[Value] {
        let items = self.optional.get(&format!("{OPTIONAL_PREFIX}{field}"));
        items.and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

/// One input with all that it takes to score an answer to it.
#[derive(Debug, Clone)]
pub struct Case {
    pub file: PathBuf,
    /// Empty if the client refuses the file. Such a case is still scored: all its labels are missed.
    pub text: String,
    pub labels: Labels,
    pub scoring: Scoring,
}

impl Case {
    /// Every labelled input of a folder in order of name, or the one input that `path` names.
    /// `scoring` takes the place of the folder's own rules.
    pub fn load_all(path: &Path, scoring: Option<&Scoring>) -> Result<Vec<Self>> {
        ensure!(path.exists(), "there is no {}", path.display());
        let files = if path.is_dir() { labelled_inputs(path)? } else { vec![path.to_owned()] };
        files.into_iter().map(|file| Self::load(file, scoring)).collect()
    }

    fn load(file: PathBuf, scoring: Option<&Scoring>) -> Result<Self> {
        let labels_file = file.with_extension("json");
        ensure!(labels_file != file, "{} holds labels; name their input or its folder", file.display());
        let labels = fs::read_to_string(&labels_file).map_err(Into::into).and_then(|text| Labels::parse(&text));
        let labels = labels.with_context(|| format!("cannot read labels from {}", labels_file.display()))?;
        let scoring = match scoring {
            Some(given) => given.clone(),
            None => Scoring::find(&file, &labels.expected)?,
        };
        Ok(Self { text: documents::read(&file, None).unwrap_or_default(), file, labels, scoring })
    }
}

fn labelled_inputs(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut inputs = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let file = entry?.path();
        let is_own = file.extension().is_some_and(|extension| OWN_EXTENSIONS.iter().any(|own| extension == *own));
        let is_hidden = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        if is_own || is_hidden || !file.is_file() {
            continue;
        }
        if file.with_extension("json").exists() {
            inputs.push(file);
        } else {
            tracing::warn!("{} has no labels, and is left out", file.display());
        }
    }
    ensure!(!inputs.is_empty(), "{} holds no input with labels in NAME.json", folder.display());
    inputs.sort();
    Ok(inputs)
}
