//! Objects and arrays.

use super::{
    Field, Severity, Shape,
    reader::{DateTimeRule, Reader},
    references::rule_name,
};
use crate::profile::{
    json::{Json, Keywords},
    keywords::{self, MAX_ITEMS, Place},
};

/// How many members a list or map without a bound is counted with.
const ASSUMED_MEMBERS: usize = 3;

impl<'a> Reader<'a> {
    pub(super) fn object(&mut self, keywords: &'a Keywords, place: &Place) -> Shape {
        let (properties, required) =
            (keywords.get("properties").and_then(Json::as_object), keywords::required(keywords));
        let mut fields = Vec::new();
        for (name, schema) in properties.into_iter().flatten() {
            let place = place.field(name);
            if name == "$ref" || (name.is_empty() && place.depth == 1) {
                self.fault(&place, format!("the engine cannot take `{name}` for a field's name"), "rename it");
            }
            let shape = self.schema(schema, &place);
            let takes_rule = place.depth == 1 && name != "date-time" && rule_name(name) == "date-time";
            if takes_rule && self.date_time_rule == DateTimeRule::Free {
                self.date_time_rule = DateTimeRule::Field;
            }
            fields.push(Field { name: name.clone(), shape, required: required.contains(&name.as_str()) });
        }
        for name in required.iter().filter(|name| !properties.is_some_and(|known| known.contains_key(**name))) {
            self.fault(&place.field(name), "it is required and not among `properties`", "describe it there");
        }
        match keywords.get("additionalProperties") {
            Some(extra) if extra.as_bool() == Some(false) => {}
            None if properties.is_some() => {}
            Some(extra @ Json::Object(_)) => {
                let shape = self.schema(extra, &place.field("*"));
                let problem = format!("a map has no bound, and is counted with {ASSUMED_MEMBERS} entries");
                self.note(Severity::Note, place, problem, "a list of objects can have one");
                let entry = |number| Field { name: format!("entry {number}"), shape: shape.clone(), required: false };
                fields.extend((0..ASSUMED_MEMBERS).map(entry));
            }
            _ => {
                let problem = "the model may add fields of any type, null and booleans too";
                self.fault(place, problem, "list its `properties`, and set `additionalProperties` to false");
            }
        }
        Shape::Object(fields)
    }

    pub(super) fn array(&mut self, keywords: &'a Keywords, place: &Place) -> Shape {
        let (min_items, max_items) =
            (keywords::count(keywords, "minItems").unwrap_or(0), keywords::count(keywords, "maxItems"));
        if let Some(items) = keywords::list(keywords, "prefixItems") {
            if keywords.contains_key("items") {
                self.fault(place, "the engine cannot take `items` beside `prefixItems`", "remove `items`");
            }
            if !(min_items..=max_items.unwrap_or(usize::MAX)).contains(&items.len()) {
                self.fault(
                    place,
                    "the engine writes exactly the `prefixItems`",
                    "let minItems and maxItems allow that",
                );
            }
            let shapes = items.iter().enumerate().map(|(index, item)| self.schema(item, &place.item(Some(index))));
            return Shape::Tuple(shapes.collect());
        }
        let item = match keywords.get("items") {
            Some(item) => self.schema(item, &place.item(None)),
            None => {
                self.fault(place, "it has no `items`, so the model may write null, booleans or fractions", "add them")
            }
        };
        let max_items = self.bound(["minItems", "maxItems"], keywords, MAX_ITEMS, ASSUMED_MEMBERS, place);
        Shape::List { item: Box::new(item), min_items, max_items }
    }

    /// Checks a lower and an upper bound, and gives the upper one or, if there is none, `assumed`.
    pub(super) fn bound(
        &mut self,
        [lower, upper]: [&str; 2],
        keywords: &Keywords,
        limit: usize,
        assumed: usize,
        place: &Place,
    ) -> usize {
        let (min, max) = (keywords::count(keywords, lower), keywords::count(keywords, upper));
        for (keyword, _) in [(lower, min), (upper, max)].iter().filter(|(_, count)| *count > Some(limit)) {
            self.fault(place, format!("`{keyword}` is over {limit}, which the engine refuses or ignores"), "lower it");
        }
        let Some(max) = max else {
            let problem = format!("it has no `{upper}`, so an answer can outrun the budget");
            self.note(Severity::Risk, place, problem, "add one");
            return assumed.max(min.unwrap_or(0)).min(limit);
        };
        if min > Some(max) {
            self.fault(place, format!("`{lower}` is over `{upper}`"), "correct them");
        }
        max.min(limit)
    }
}
