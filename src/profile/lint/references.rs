//! `$ref`, which the engine follows only in its plainest form.

use super::{Shape, reader::Reader};
use crate::profile::keywords::Place;

impl<'a> Reader<'a> {
    pub(super) fn reference(&mut self, reference: &'a str, place: &Place) -> Shape {
        if reference == "#" || self.open_references.contains(&reference) {
            let problem = format!("`{reference}` holds itself, so an answer can nest deeper than canonical JSON does");
            return self.fault(place, problem, "write out the levels that you need");
        }
        let is_plain = reference.starts_with("#/") && !reference.contains(['~', '%']);
        let Some(target) = self.root.resolve(reference).filter(|_| is_plain) else {
            let remedy = "name a schema of this file, as in #/$defs/Name, with no escape in its name";
            return self.fault(place, format!("the engine cannot follow `{reference}`"), remedy);
        };
        if self.root.resolve("#/$ref").is_some() && !self.open_references.is_empty() {
            let problem = "where the root is a `$ref`, some builds of the engine follow no other";
            self.fault(&Place::default(), problem, "put its target at the root");
        }
        let namesake = *self.rule_names.entry(rule_name(reference)).or_insert(reference);
        if namesake != reference {
            let remedy = "let their names differ in ASCII letters or digits";
            return self.fault(place, format!("the engine takes `{reference}` for `{namesake}`"), remedy);
        }
        self.open_references.push(reference);
        let shape = self.schema(target, place);
        self.open_references.pop();
        shape
    }
}

/// The engine names a rule by a text's ASCII letters, digits and dashes, with one dash for each run of the rest.
pub(super) fn rule_name(text: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let mut name = String::new();
    let mut follows_kept = true;
    for character in text.chars() {
        if is_kept(character) || follows_kept {
            name.push(if is_kept(character) { character } else { '-' });
        }
        follows_kept = is_kept(character);
    }
    name
}
