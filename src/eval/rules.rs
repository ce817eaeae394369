//! What is compared, as a `scoring.toml` says it. A field is named by its path, as in `items.name`, and a path
//! passes through arrays.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

const FILE: &str = "scoring.toml";
const FORMAT: u32 = 1;
const CV_RULES: &str = include_str!("../../eval/cv/scoring.toml");

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scoring {
    format: u32,
    /// Fields whose values must stand in the input.
    #[serde(default)]
    pub quoted: Vec<String>,
    /// Fields whose labelled values are looked for among similar ones of the result.
    #[serde(default)]
    pub recalled: Vec<String>,
    /// As `recalled`, but only an equal value counts.
    #[serde(default)]
    pub exact: Vec<String>,
    /// The main list.
    pub list: Option<ListRule>,
    /// Further lists, by the name under which they are reported.
    #[serde(default)]
    pub lists: IndexMap<String, ListRule>,
}

/// How the items of one list are paired with their labels. With no field to compare, whole items must be similar.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListRule {
    pub field: String,
    #[serde(default)]
    pub similar: Vec<String>,
    #[serde(default)]
    pub equal: Vec<String>,
    /// Reports under this name how many of the items that agree on `similar` also agree on `equal`.
    pub equal_name: Option<String>,
    /// Only the first so many labelled items are asked for. A later one is still right when it is reported.
    pub first: Option<usize>,
    /// Any so many labelled items are enough.
    pub any: Option<usize>,
}

impl Scoring {
    /// The rules in the input's folder or the one above, which lets the parts of a set share them.
    /// Without either, labels of a CV get the rules for CVs.
    pub(super) fn find(input: &Path, expected: &Value) -> Result<Self> {
        let places = [input.with_file_name(FILE), input.with_file_name("..").join(FILE)];
        if let Some(file) = places.iter().find(|file| file.exists()) {
            return Self::load(file);
        }
        let cv_rules = Self::parse(CV_RULES)?;
        let is_cv = cv_rules.list.as_ref().is_some_and(|list| expected.get(&list.field).is_some());
        ensure!(is_cv, "there is no {FILE} beside {} or one folder up; name one with --scoring", input.display());
        Ok(cv_rules)
    }

    pub fn load(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        Self::parse(&text).with_context(|| format!("{} is invalid", file.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let scoring: Self = toml::from_str(text)?;
        ensure!(scoring.format == FORMAT, "this version reads format {FORMAT}, not {}", scoring.format);
        for list in scoring.list.iter().chain(scoring.lists.values()) {
            let compares_both = !list.similar.is_empty() && !list.equal.is_empty();
            ensure!(list.equal_name.is_none() || compares_both, "`equal_name` needs both `similar` and `equal`");
        }
        Ok(scoring)
    }
}
