//! The fields that a result may have under any schema, in the schema's order, and the bounds of its lists.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    json::Json,
    keywords::{MAX_LEVELS, MAX_SUBSCHEMAS},
};

/// What a schema says of one value. References are followed, and the branches of a union are laid over one another.
#[derive(Debug, Default)]
pub struct Fields {
    pub named: IndexMap<String, Fields>,
    /// Of a list's items, or of a map's values.
    pub items: Option<Box<Fields>>,
    pub is_list: bool,
    /// Each `maxItems` of a list that may also be shorter.
    bounds: Vec<u64>,
}

impl Fields {
    pub fn of(schema: &str) -> Self {
        let mut fields = Self::default();
        if let Ok(root) = serde_json::from_str::<Json>(schema) {
            Reader { root: &root, subschemas: 0 }.add(&root, &mut fields, 0);
        }
        fields
    }

    /// The paths of the lists in `value` that have as many items as they may.
    pub fn full_lists(&self, value: &Value) -> Vec<String> {
        let mut found = Vec::new();
        self.find_full_lists(value, &mut Vec::new(), &mut found);
        found
    }

    fn find_full_lists<'a>(&self, value: &'a Value, path: &mut Vec<&'a str>, found: &mut Vec<String>) {
        match value {
            Value::Array(items) => {
                if self.bounds.contains(&(items.len() as u64)) && !found.contains(&path.join(".")) {
                    found.push(path.join("."));
                }
                if let Some(fields) = &self.items {
                    items.iter().for_each(|item| fields.find_full_lists(item, path, found));
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    let Some(fields) = self.named.get(name).or(self.items.as_deref()) else { continue };
                    path.push(name);
                    fields.find_full_lists(member, path, found);
                    path.pop();
                }
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    root: &'a Json,
    subschemas: usize,
}

impl Reader<'_> {
    fn add(&mut self, schema: &Json, fields: &mut Fields, level: usize) {
        self.subschemas += 1;
        // The schema comes from a host, and may refer to itself.
        let is_within_limits = self.subschemas <= MAX_SUBSCHEMAS && level <= MAX_LEVELS;
        let Some(keywords) = schema.as_object().filter(|_| is_within_limits) else { return };
        let target = keywords.get("$ref").and_then(|reference| self.root.resolve(reference.as_str()?));
        let branches = ["anyOf", "oneOf"].into_iter().filter_map(|union| keywords.get(union)?.as_array()).flatten();
        for same_value in target.into_iter().chain(branches) {
            self.add(same_value, fields, level + 1);
        }
        for (name, property) in keywords.get("properties").and_then(Json::as_object).into_iter().flatten() {
            self.add(property, fields.named.entry(name.clone()).or_default(), level + 1);
        }
        for keyword in ["items", "additionalProperties"] {
            if let Some(item @ Json::Object(_)) = keywords.get(keyword) {
                self.add(item, fields.items.get_or_insert_default(), level + 1);
            }
        }
        fields.is_list |= keywords.contains_key("items");
        let count = |keyword: &str| keywords.get(keyword)?.as_scalar()?.as_u64();
        fields.bounds.extend(count("maxItems").filter(|most| *most > count("minItems").unwrap_or(0)));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_full_list_is_found_through_references_unions_and_maps_unless_its_length_is_fixed() {
        let schema = json!({
            "$defs": {"Tags": {"items": {}, "maxItems": 2}},
            "properties": {
                "lines": {"items": {"properties": {"tags": {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/Tags"}]}}}},
                "by_year": {"additionalProperties": {"$ref": "#/$defs/Tags"}},
                "pair": {"items": {}, "minItems": 2, "maxItems": 2},
            },
        });
        let result = json!({
            "lines": [{"tags": "none"}, {"tags": [1, 2]}, {"tags": [3, 4]}],
            "by_year": {"2020": [1], "2021": [1, 2]},
            "pair": [1, 2],
        });
        assert_eq!(Fields::of(&schema.to_string()).full_lists(&result), ["by_year.2021", "lines.tags"]);
    }

    #[test]
    fn a_schema_that_refers_to_itself_is_read_only_so_far() {
        let fields = Fields::of(r##"{"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}}"##);
        assert_eq!(fields.named.len(), 2);
    }
}
