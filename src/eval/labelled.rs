//! A labelled folder: inputs as `NAME.txt`, their labels as `NAME.json`, and the rules in `scoring.toml`.
//! Rules name a field by its path, as in `items.name`; a path passes through arrays.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::documents;

const SCORING_FILE: &str = "scoring.toml";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scoring {
    format: u32,
    /// Fields whose values must stand in the input.
    #[serde(default)]
    pub quoted: Vec<String>,
    /// Fields whose labelled values are looked for in the result.
    #[serde(default)]
    pub recalled: Vec<String>,
    pub list: Option<ListRule>,
}

/// How the items of one list are paired with their labels.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListRule {
    pub field: String,
    #[serde(default)]
    pub similar: Vec<String>,
    #[serde(default)]
    pub equal: Vec<String>,
    /// Only this many labelled items are asked for. A later one is still right when it is reported.
    pub first: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    pub expected: Value,
    /// Strings that no result may hold.
    #[serde(default)]
    pub forbidden: Vec<String>,
}

/// One input with all that it takes to score an answer to it.
#[derive(Debug, Clone)]
pub struct Case {
    pub file: PathBuf,
    pub text: String,
    pub labels: Labels,
    pub scoring: Scoring,
}

impl Case {
    /// Every input of a labelled folder in order of name, or the one input that `path` names.
    pub fn load_all(path: &Path) -> Result<Vec<Self>> {
        if !path.is_dir() {
            return Ok(vec![Self::load(path)?]);
        }
        let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
        files.sort();
        ensure!(!files.is_empty(), "{} holds no NAME.txt to score", path.display());
        files.iter().map(|file| Self::load(file)).collect()
    }

    fn load(file: &Path) -> Result<Self> {
        let text = documents::read(file).with_context(|| format!("cannot use {}", file.display()))?;
        let labels_file = file.with_extension("json");
        let labels = serde_json::from_str(&read(&labels_file)?)
            .with_context(|| format!("{} does not hold labels", labels_file.display()))?;
        Ok(Self { file: file.to_owned(), text, labels, scoring: Scoring::beside(file)? })
    }
}

impl Scoring {
    /// The rules in the input's folder or the one above, which lets the parts of a set share them.
    fn beside(input: &Path) -> Result<Self> {
        let mut candidates =
            [SCORING_FILE, &format!("../{SCORING_FILE}")].map(|name| input.with_file_name(name)).into_iter();
        let file = candidates
            .find(|file| file.exists())
            .with_context(|| format!("there is no {SCORING_FILE} beside {} or one folder up", input.display()))?;
        Self::parse(&read(&file)?).with_context(|| format!("{} is invalid", file.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let scoring: Self = toml::from_str(text)?;
        ensure!(scoring.format == FORMAT, "this version reads format {FORMAT}, not {}", scoring.format);
        let compares = |list: &ListRule| !list.similar.is_empty() || !list.equal.is_empty();
        ensure!(scoring.list.iter().all(compares), "[list] needs a field in `similar` or `equal`");
        Ok(scoring)
    }
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
