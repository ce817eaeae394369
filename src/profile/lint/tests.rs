use serde_json::{Value, json};

use super::*;
use crate::profile::{self, folder};

fn object(field: Value) -> Value {
    json!({ "type": "object", "required": ["a"], "properties": { "a": field } })
}

fn faults(schema: &Value) -> Vec<String> {
    Lint::of_schema(&schema.to_string()).faults().iter().map(ToString::to_string).collect()
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!({ "const": "x" }), |inner, _| object(inner))
}

#[test]
fn each_fault_is_named_at_its_path() {
    let text = json!({ "type": "string", "maxLength": 9 });
    let cases = [
        (json!({ "type": "boolean" }), "no booleans"),
        (json!({ "type": ["string", "null"], "maxLength": 9 }), "no null"),
        (json!({ "type": "number" }), "no fractions"),
        (json!({ "type": "integer" }), "no negative"),
        (json!({ "type": "integer", "minimum": 1900 }), "add a maximum"),
        (json!({ "type": "integer", "minimum": 0, "exclusiveMinimum": 5 }), "ignores `exclusiveMinimum`"),
        (json!({ "type": "integer", "minimum": 0, "maximum": u64::MAX }), "misreads a maximum"),
        (json!({ "type": "integer", "minimum": 2, "maximum": 1 }), "over its maximum"),
        (json!({ "type": "integer", "minimum": 0, "multipleOf": 5 }), "`multipleOf`"),
        (json!({}), "no type"),
        (json!(true), "needs an object"),
        (json!({ "enum": ["a", -1] }), "cannot hold -1"),
        (json!({ "enum": ["a", "long"], "maxLength": 2 }), "\"long\" breaks"),
        (json!({ "type": "string", "maxLength": 2000 }), "over 1999"),
        (json!({ "type": "string", "minLength": 5, "maxLength": 2 }), "over `maxLength`"),
        (json!({ "type": "string", "format": "email", "maxLength": 9 }), "ignores `email`"),
        (json!({ "type": "string", "format": "date", "maxLength": 9 }), "ignores `maxLength`"),
        (json!({ "type": "string", "pattern": "^[a-z]+$", "maxLength": 9 }), "ignores `maxLength`"),
        (json!({ "type": "string", "pattern": "^\\d{4}$" }), "write \"^[0-9]{4}$\""),
        (json!({ "type": "array", "maxItems": 1998, "items": text }), "over 1997"),
        (json!({ "type": "array", "maxItems": 2 }), "no `items`"),
        (json!({ "type": "array", "maxItems": 2, "items": text, "uniqueItems": true }), "`uniqueItems`"),
        (json!({ "type": "array", "prefixItems": [text], "items": false }), "beside `prefixItems`"),
        (json!({ "type": "array", "prefixItems": [text], "minItems": 2 }), "exactly the `prefixItems`"),
        (json!({ "type": "object" }), "fields of any type"),
        (json!({ "oneOf": [text, { "const": "x" }] }), "use `anyOf`"),
        (json!({ "anyOf": [text], "minLength": 2 }), "beside `anyOf`"),
        (json!({ "allOf": [text] }), "merge its parts"),
        (json!({ "$ref": "#" }), "holds itself"),
        (json!({ "$ref": "#/properties/a" }), "holds itself"),
        (json!({ "$ref": "other.json" }), "cannot follow"),
    ];
    for (field, reason) in cases {
        let found = faults(&object(field.clone()));
        assert!(found.len() == 1 && found[0].starts_with("a: ") && found[0].contains(reason), "{field}: {found:?}");
    }
}

#[test]
fn all_faults_are_listed_at_once() {
    let line = json!({ "required": ["lost"], "properties": { "paid": { "type": "boolean" } } });
    let schema = json!({
        "$defs": { "Line": line },
        "properties": { "lines": { "items": { "$ref": "#/$defs/Line" } }, "total": { "type": "number" } },
    });
    let lint = Lint::of_schema(&schema.to_string());
    let found: Vec<_> = lint.findings.iter().map(|finding| (finding.path.as_str(), finding.severity)).collect();
    let (fault, risk) = (Severity::Fault, Severity::Risk);
    assert_eq!(found, [("lines[].paid", fault), ("lines[].lost", fault), ("lines", risk), ("total", fault)]);
}

#[test]
fn names_that_the_engine_confuses_are_refused() {
    let (x, moment) = (json!({ "const": "x" }), json!({ "type": "string", "format": "date-time" }));
    let twins = json!({ "a": { "$ref": "#/$defs/名" }, "b": { "$ref": "#/$defs/址" } });
    let refused = [
        json!({ "properties": { "": x } }),
        json!({ "properties": { "$ref": x } }),
        json!({ "properties": { "date_time": x, "sent": moment } }),
        json!({ "properties": twins, "$defs": { "名": x, "址": moment } }),
        json!({ "$ref": "#/$defs/A", "$defs": { "A": object(json!({ "$ref": "#/$defs/B" })), "B": x } }),
    ];
    for schema in refused {
        assert_eq!(faults(&schema).len(), 1, "{schema}");
    }
    assert_eq!(faults(&json!({ "properties": { "date_time": moment, "sent": moment } })), [""; 0]);
}

#[test]
fn nesting_ends_where_canonical_json_does() {
    let deepest = Lint::of_schema(&nested(16).to_string());
    assert!(deepest.findings.is_empty());
    assert!(canonical::parse(deepest.shape.example(Extent::Smallest).to_string().as_bytes()).is_ok());
    assert!(faults(&nested(17))[0].contains("at most 16 deep"));
}

#[test]
fn references_that_multiply_are_cut_short() {
    let level = |number: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", number + 1) });
        (number.to_string(), json!({ "anyOf": [next, next] }))
    };
    let levels: Value = (0..40).map(level).chain([("40".into(), json!({ "const": "x" }))]).collect();
    let schema = json!({ "$defs": levels, "properties": { "a": { "$ref": "#/$defs/0" } } });
    assert!(faults(&schema)[0].contains("over 5000 parts"));
}

#[test]
fn a_profile_is_refused_if_its_smallest_answer_or_its_prompt_cannot_fit() {
    let profile = |prompt: &str, field| {
        let manifest = include_str!("../../../profiles/support-ticket-v1/profile.toml");
        folder::assemble(manifest, prompt, &object(field).to_string()).unwrap()
    };
    let list = |min_items: usize, item| json!({ "minItems": min_items, "items": { "const": item } });
    assert!(admit(&profile("Hi", list(100, "x"))).is_ok());
    assert!(admit(&profile("Hi", list(500, "x"))).unwrap_err().to_string().contains("max_tokens is 400"));
    assert!(admit(&profile("Hi", list(1900, "long"))).unwrap_err().to_string().contains("max_output_bytes"));
    let wordy = profile(&"word ".repeat(2000), list(1, "x"));
    assert!(admit_prompt(&wordy, 4096).is_ok() && admit_prompt(&wordy, 2048).is_err());
}

#[test]
fn our_profiles_are_admitted_and_a_broken_policy_is_not() {
    for profile in profile::names().filter_map(|name| profile::load(name, "unused".as_ref()).ok()) {
        admit(&profile).unwrap();
    }
    assert!(faults(&json!({ "x-decoding": 1, "properties": {} }))[0].contains("remove x-decoding"));
}
