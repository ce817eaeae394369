//! What a result lacks, or may lack, of its file.

use serde_json::Value;

use crate::{
    client::manifest::Entry,
    profile::{
        Fields, Profile,
        schema::{Node, Schema},
    },
};

/// What a profile says about its results.
#[derive(Default)]
pub struct Layout {
    pub fields: Fields,
    left_out: Option<LeftOut>,
}

/// The property with which a decoding policy reports its cuts.
struct LeftOut {
    property: String,
    /// The value that stands for any cut, unless the property lists them by name.
    some: Option<String>,
}

impl Layout {
    pub fn of(profile: &Profile) -> Self {
        let left_out = Schema::parse(&profile.schema).ok().map(|schema| {
            let property = schema.policy.left_out;
            let some = match schema.properties.into_iter().find(|it| it.name == property).map(|it| it.node) {
                Some(Node::Choice(mut values)) => values.pop(),
                _ => None,
            };
            LeftOut { property, some }
        });
        Self { fields: Fields::of(&profile.schema), left_out }
    }

    pub fn gaps_in(&self, result: &Value) -> Vec<String> {
        let (mut gaps, mut full) = (Vec::new(), self.fields.full_lists(result));
        if let Some(LeftOut { property, some }) = &self.left_out {
            full.retain(|path| path != property);
            match &result[property] {
                Value::Array(names) => {
                    gaps.extend(names.iter().filter_map(Value::as_str).map(|it| format!("{it} cut")))
                }
                Value::String(value) if Some(value) == some.as_ref() => gaps.push("something cut".into()),
                _ => {}
            }
        }
        gaps.extend(full.iter().map(|path| format!("{path} at its bound")));
        gaps
    }
}

pub fn gaps_in_input(entry: &Entry) -> Vec<String> {
    let shortened =
        (entry.descriptions_cut > 0).then(|| format!("input shortened by {} descriptions", entry.descriptions_cut));
    shortened.into_iter().chain(entry.truncated.then(|| "input truncated".into())).collect()
}
