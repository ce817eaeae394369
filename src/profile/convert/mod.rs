//! Rewrites a schema as Pydantic or Zod emits it into one that a profile can have, and says what it changed.
//! What canonical JSON lacks becomes a constrained string, and what the engine cannot enforce is left out.

mod compose;
mod containers;
mod guide;
mod scalars;
#[cfg(test)]
mod tests;
mod unions;

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde_json::{Value, json};

use self::{
    compose::{either, merge},
    guide::Guide,
};
use super::{
    json::{Json, Keywords},
    keywords::{self, MAX_LEVELS, MAX_SUBSCHEMAS, Place},
    schema::names_a_policy,
};

/// How many times a schema may stand inside itself before it is cut off.
const RECURSION_LEVELS: usize = 2;

pub struct Converted {
    pub schema: String,
    /// A first prompt. The model is not shown the schema, so this describes each field.
    pub prompt: String,
    /// Each as `path: what was done`.
    pub changes: Vec<String>,
}

pub fn convert(text: &str) -> Result<Converted> {
    let root: Json = serde_json::from_str(text).context("it is not JSON")?;
    let says_something = |keywords: &Keywords| {
        ["$ref", "anyOf", "oneOf", "allOf"].iter().any(|keyword| keywords.contains_key(*keyword))
            || keywords::types(keywords).iter().any(|name| matches!(*name, "object" | "array"))
    };
    ensure!(root.as_object().is_some_and(says_something), "it is not the JSON Schema of an object or an array");
    ensure!(!names_a_policy(text), "it pins a decoding policy; copy it into a profile as it is");
    let mut converter = Converter {
        root: &root,
        changes: IndexSet::new(),
        guide: Guide::default(),
        nullable: IndexSet::new(),
        open_references: Vec::new(),
        subschemas: 0,
        levels: 0,
    };
    let schema = converter.schema(&root, &Place::default())?.context("no finite answer satisfies it")?;
    Ok(Converted {
        schema: serde_json::to_string_pretty(&schema)? + "\n",
        prompt: converter.guide.prompt(),
        changes: converter.changes.into_iter().collect(),
    })
}

struct Converter<'a> {
    root: &'a Json,
    changes: IndexSet<String>,
    guide: Guide,
    /// The paths at which `""` stands for null.
    nullable: IndexSet<String>,
    open_references: Vec<String>,
    subschemas: usize,
    levels: usize,
}

impl Converter<'_> {
    fn changed(&mut self, place: &Place, change: impl std::fmt::Display) {
        self.changes.insert(format!("{place}: {change}"));
    }

    /// `None` stands for a schema that no value satisfies.
    fn schema(&mut self, schema: &Json, place: &Place) -> Result<Option<Keywords>> {
        match schema {
            Json::Object(keywords) => self.keywords(without_definitions(keywords), place),
            _ if schema.as_bool() == Some(false) => Ok(None),
            _ => self.keywords(Keywords::new(), place),
        }
    }

    fn keywords(&mut self, keywords: Keywords, place: &Place) -> Result<Option<Keywords>> {
        self.subschemas += 1;
        self.levels += 1;
        ensure!(
            self.subschemas <= MAX_SUBSCHEMAS && self.levels <= MAX_LEVELS,
            "with each $ref followed, it has over {MAX_SUBSCHEMAS} parts or {MAX_LEVELS} levels"
        );
        self.guide.describe(place, keywords::text(&keywords, "description"));
        let converted = self.by_chief_keyword(keywords, place);
        self.levels -= 1;
        converted
    }

    fn by_chief_keyword(&mut self, mut keywords: Keywords, place: &Place) -> Result<Option<Keywords>> {
        if let Some(reference) = keywords.shift_remove("$ref") {
            return self.reference(reference.as_str().unwrap_or_default(), keywords, place);
        }
        if let Some(Json::Array(mut parts)) =
            keywords.shift_remove("allOf").filter(|parts| *parts != Json::Array(vec![]))
        {
            self.changed(place, "the parts of `allOf` are merged");
            let first = parts.remove(0).as_object().cloned().unwrap_or_default();
            keywords.insert("allOf".into(), Json::Array(parts));
            return self.keywords(merge(keywords, first), place);
        }
        for (keyword, _) in keywords.iter().filter(|(keyword, value)| keywords::is_ignored(keyword, value)) {
            self.changed(place, format!("`{keyword}` is dropped, since the engine does not enforce it"));
        }
        if let Some(values) = keywords::listed_values(&keywords) {
            return self.listed(values, place);
        }
        if let Some(Json::Array(branches)) = keywords.shift_remove("anyOf").or_else(|| keywords.shift_remove("oneOf")) {
            return self.union(&branches, &keywords, place);
        }
        match keywords::types(&keywords)[..] {
            [] => {
                self.changed(place, "a value of any type is a string");
                self.typed("string", &keywords, place)
            }
            [name] => self.typed(name, &keywords, place),
            ref names => {
                let branches = names.iter().map(|name| self.typed(name, &keywords, place));
                Ok(either(branches.collect::<Result<_>>()?))
            }
        }
    }

    /// Writes the target out in place, since builds of the engine follow only some references.
    fn reference(&mut self, reference: &str, beside: Keywords, place: &Place) -> Result<Option<Keywords>> {
        let target = self.root.resolve(reference);
        let target = target.with_context(|| format!("{place}: `{reference}` names no schema in this file"))?;
        if self.open_references.iter().filter(|open| *open == reference).count() >= RECURSION_LEVELS {
            self.changed(place, format!("`{reference}` holds itself, and ends here"));
            return Ok(None);
        }
        let Some(target) = target.as_object() else { return self.schema(target, place) };
        self.changed(&Place::default(), "each `$ref` is written out in place");
        self.open_references.push(reference.to_owned());
        let converted = self.keywords(merge(without_definitions(target), beside), place);
        self.open_references.pop();
        converted
    }

    fn typed(&mut self, name: &str, keywords: &Keywords, place: &Place) -> Result<Option<Keywords>> {
        Ok(Some(match name {
            "object" => return self.object(keywords, place),
            "array" => return self.array(keywords, place),
            "string" => self.string(keywords, place),
            "integer" => self.integer(keywords, place),
            "number" => self.decimal(keywords, place),
            "boolean" => return self.listed(&[json!(true).into(), json!(false).into()], place),
            "null" => return self.listed(&[Value::Null.into()], place),
            _ => anyhow::bail!("{place}: `{name}` is no type"),
        }))
    }
}

fn without_definitions(keywords: &Keywords) -> Keywords {
    let is_used = |(keyword, _): &(&String, &Json)| !matches!(keyword.as_str(), "$defs" | "definitions");
    keywords.iter().filter(is_used).map(|(keyword, value)| (keyword.clone(), value.clone())).collect()
}
