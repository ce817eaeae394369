//! Reads a schema in the order in which llama.cpp does, and notes each finding.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::{Finding, Severity, Shape};
use crate::{
    contract::canonical::MAX_DEPTH,
    profile::{
        json::{Json, Keywords},
        keywords::{self, ENFORCED, MAX_LEVELS, MAX_SUBSCHEMAS, Place},
    },
};

/// Who has the grammar's rule `date-time`. The format needs it, and a field of the root named `date_time` takes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DateTimeRule {
    Free,
    Format,
    Field,
}

pub(super) struct Reader<'a> {
    pub root: &'a Json,
    pub findings: IndexSet<Finding>,
    /// The references that are being followed.
    pub open_references: Vec<&'a str>,
    /// Each reference so far, by the name of its rule in the grammar.
    pub rule_names: HashMap<String, &'a str>,
    pub date_time_rule: DateTimeRule,
    subschemas: usize,
    levels: usize,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Json) -> Self {
        Self {
            root,
            findings: IndexSet::new(),
            open_references: Vec::new(),
            rule_names: HashMap::new(),
            date_time_rule: DateTimeRule::Free,
            subschemas: 0,
            levels: 0,
        }
    }

    pub fn note(&mut self, severity: Severity, place: &Place, problem: impl Into<String>, remedy: impl Into<String>) {
        self.findings.insert(Finding {
            severity,
            path: place.to_string(),
            problem: problem.into(),
            remedy: remedy.into(),
        });
    }

    pub fn fault(&mut self, place: &Place, problem: impl Into<String>, remedy: impl Into<String>) -> Shape {
        self.note(Severity::Fault, place, problem, remedy);
        Shape::UNKNOWN
    }

    pub fn use_date_time(&mut self, place: &Place) {
        if self.date_time_rule == DateTimeRule::Field {
            self.fault(place, "the engine takes the field `date_time` for this format", "rename that field");
        } else {
            self.date_time_rule = DateTimeRule::Format;
        }
    }

    pub fn schema(&mut self, schema: &'a Json, place: &Place) -> Shape {
        self.subschemas += 1;
        if self.subschemas > MAX_SUBSCHEMAS || self.levels > MAX_LEVELS {
            let problem = format!("with each $ref followed, it has over {MAX_SUBSCHEMAS} parts or {MAX_LEVELS} levels");
            return self.fault(&Place::default(), problem, "make it smaller");
        }
        if place.depth > MAX_DEPTH {
            return self.fault(place, format!("canonical JSON nests at most {MAX_DEPTH} deep"), "flatten the answer");
        }
        let Some(keywords) = schema.as_object() else {
            return self.fault(
                place,
                "the engine needs an object for a schema",
                r#"write one, such as {"type": "string"}"#,
            );
        };
        self.levels += 1;
        let shape = self.keywords(keywords, place);
        self.levels -= 1;
        shape
    }

    fn keywords(&mut self, keywords: &'a Keywords, place: &Place) -> Shape {
        for keyword in keywords.keys().filter(|keyword| keywords::is_unknown(keyword)) {
            self.note(
                Severity::Note,
                place,
                format!("`{keyword}` is no keyword, and has no effect"),
                "check its spelling",
            );
        }
        let chief = ["$ref", "oneOf", "anyOf"].into_iter().find(|keyword| keywords.contains_key(*keyword));
        if let Some(values) = keywords::listed_values(keywords).filter(|_| chief.is_none()) {
            return self.listed(values, keywords, place);
        }
        for (keyword, value) in keywords {
            if keywords::is_ignored(keyword, value) {
                let remedy = if keyword == "allOf" {
                    "merge its parts into one schema"
                } else {
                    "remove it, and check it on the result"
                };
                self.fault(place, format!("the engine does not enforce `{keyword}`"), remedy);
            } else if let Some(chief) = chief.filter(|chief| chief != keyword && ENFORCED.contains(&keyword.as_str())) {
                self.fault(place, format!("the engine ignores `{keyword}` beside `{chief}`"), "move it inside");
            }
        }
        match chief {
            Some("$ref") => self.reference(keywords::text(keywords, "$ref").unwrap_or_default(), place),
            Some(union) => self.union(union, keywords::list(keywords, union).unwrap_or_default(), place),
            None if keywords.contains_key("allOf") => Shape::UNKNOWN,
            None => match keywords::types(keywords)[..] {
                [] => self.fault(
                    place,
                    "it has no type, so the model may write null, a boolean or a fraction",
                    "give it one",
                ),
                [name] => self.typed(name, keywords, place),
                ref names => Shape::Either(names.iter().map(|name| self.typed(name, keywords, place)).collect()),
            },
        }
    }

    fn union(&mut self, keyword: &str, branches: &'a [Json], place: &Place) -> Shape {
        let shapes: Vec<_> = branches.iter().map(|branch| self.schema(branch, place)).collect();
        let stands_apart = |index: usize| shapes[..index].iter().all(|earlier| earlier.excludes(&shapes[index]));
        if keyword == "oneOf" && !(0..shapes.len()).all(stands_apart) {
            self.fault(place, "the engine may write a value that fits two branches of `oneOf`", "use `anyOf`");
        }
        Shape::Either(shapes)
    }

    fn typed(&mut self, name: &str, keywords: &'a Keywords, place: &Place) -> Shape {
        match name {
            "object" => self.object(keywords, place),
            "array" => self.array(keywords, place),
            "string" => self.string(keywords, place),
            "integer" => self.integer(keywords, place),
            "boolean" => self.fault(place, "canonical JSON has no booleans", r#"use {"enum": ["true", "false"]}"#),
            "null" => {
                self.fault(place, "canonical JSON has no null", r#"use {"const": ""}, or make the field optional"#)
            }
            "number" => self.fault(
                place,
                "canonical JSON has no fractions",
                "use a string with a pattern such as ^-?[0-9]{1,9}([.][0-9]{1,2})?$",
            ),
            _ => self.fault(place, format!("`{name}` is no type"), "use object, array, string or integer"),
        }
    }
}
