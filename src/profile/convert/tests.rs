use super::*;
use crate::{
    contract::OutputSchema,
    profile::lint::{Extent, Lint, Severity},
};

/// The libraries' own output: Pydantic 2.14, Zod 4.7, and Zod 3 through `zod-to-json-schema`.
const PYDANTIC: &str = include_str!("../../../tests/profiles/fixtures/pydantic-2.json");
const ZOD_4: &str = include_str!("../../../tests/profiles/fixtures/zod-4.json");
const ZOD_3: &str = include_str!("../../../tests/profiles/fixtures/zod-3.json");

/// Whether the converted `field` admits each of `values`, and what was changed.
fn admits(field: Value, values: &[Value]) -> (Vec<bool>, String) {
    let converted = convert(&json!({ "properties": { "a": field } }).to_string()).unwrap();
    assert_eq!(Lint::of_schema(&converted.schema).faults(), []);
    let schema = OutputSchema::compile("", &converted.schema).unwrap();
    let is_valid = |value| schema.canonicalise(json!({ "a": value }).to_string().as_bytes()).is_ok();
    (values.iter().map(is_valid).collect(), converted.changes.join("\n"))
}

#[test]
fn what_the_libraries_emit_becomes_a_schema_without_a_problem() {
    for text in [PYDANTIC, ZOD_4, ZOD_3] {
        let converted = convert(text).unwrap();
        let lint = Lint::of_schema(&converted.schema);
        assert!(lint.findings.iter().all(|finding| finding.severity == Severity::Note), "{:?}", lint.findings);
        let schema = OutputSchema::compile("", &converted.schema).unwrap();
        for extent in [Extent::Smallest, Extent::Largest("Some \"text\", ")] {
            let example = lint.shape.example(extent).to_string();
            schema.canonicalise(example.as_bytes()).expect(&example);
        }
    }
}

#[test]
fn fields_keep_their_order_in_the_schema_and_the_prompt() {
    let names = |text: &str| {
        let root: Json = serde_json::from_str(text).unwrap();
        Vec::from_iter(root.resolve("#/properties").unwrap().as_object().unwrap().keys().cloned())
    };
    let converted = convert(PYDANTIC).unwrap();
    assert_eq!(names(&converted.schema), names(PYDANTIC));
    let lines: Vec<_> =
        names(PYDANTIC).iter().map(|name| converted.prompt.find(&format!("- {name}: ")).unwrap()).collect();
    assert!(lines.is_sorted(), "{}", converted.prompt);
}

#[test]
fn what_canonical_json_lacks_becomes_a_constrained_string() {
    let cases = [
        (json!({ "type": "boolean" }), "true", "yes", r#"true is "true""#),
        (json!({ "type": "number" }), "-12.50", "12,50", "4 decimals"),
        (json!({ "type": "number", "minimum": 0 }), "0.5", "-0.5", "4 decimals"),
        (json!({ "type": "number", "minimum": 0, "maximum": 1 }), "0.75", "1.5", r#"from "0" to "1""#),
        (json!({ "type": "number", "minimum": 1, "maximum": 500 }), "499.9", "1000", "not enforced exactly"),
        (json!({ "anyOf": [{ "type": "number" }, { "type": "string" }] }), "3.10", "three", "Decimal"),
        (json!({ "type": "integer" }), "-7", "7.0", "signed integer"),
        (json!({ "type": "integer", "minimum": -2, "maximum": 2 }), "-2", "-3", "signed integer"),
        (json!({ "type": ["boolean", "null"] }), "", "null", r#"null is """#),
        (json!({ "enum": [1.5, "x"] }), "1.5", "2", r#"1.5 is "1.5""#),
        (json!({ "type": "string", "pattern": "^\\d+$", "maxLength": 3 }), "123", "1234", "^[0-9]{1,3}$"),
    ];
    for (field, good, bad, change) in cases {
        let (admitted, changes) = admits(field.clone(), &[json!(good), json!(bad)]);
        assert!(
            admitted == [true, false] && changes.starts_with("a: ") && changes.contains(change),
            "{field}: {changes}"
        );
    }
}

#[test]
fn an_optional_field_that_may_be_null_is_always_written() {
    let schema = json!({ "properties": { "due": { "type": ["string", "null"] }, "note": { "type": "string" } } });
    let converted: Value = serde_json::from_str(&convert(&schema.to_string()).unwrap().schema).unwrap();
    assert_eq!(converted["required"], json!(["due"]));
}

#[test]
fn what_the_engine_takes_is_not_changed() {
    let positive = json!({ "type": "integer", "exclusiveMinimum": 0, "maximum": 9 });
    assert_eq!(admits(positive, &[json!(0), json!(1), json!(10)]), (vec![false, true, false], String::new()));
    let code = json!({ "type": "string", "pattern": "^[A-Z]{3}$" });
    assert_eq!(admits(code, &[json!("EUR"), json!("eur")]), (vec![true, false], String::new()));
}

#[test]
fn parts_are_merged_and_a_recursive_schema_gets_an_end() {
    let part = |name: &str| json!({ "required": [name], "properties": { name: { "const": "x" } } });
    let both =
        admits(json!({ "allOf": [part("b"), part("c")] }), &[json!({ "b": "x", "c": "x" }), json!({ "b": "x" })]);
    assert_eq!(both.0, [true, false]);

    let tree = json!({ "required": ["parts"], "properties": { "parts": { "items": { "$ref": "#/properties/a" } } } });
    let level = |inner: Value| json!({ "parts": [inner] });
    let three_levels = level(level(json!({ "parts": [] })));
    let (admitted, changes) = admits(tree, &[three_levels.clone(), level(three_levels)]);
    assert!(admitted == [true, false] && changes.contains("ends here"), "{changes}");
}

#[test]
fn what_is_no_schema_is_refused_with_its_cause() {
    let cases = [
        ("class Invoice: ...", "not JSON"),
        (r#"{"number": "INV-1", "type": "credit"}"#, "not the JSON Schema"),
        (r#"{"properties": {"a": {"$ref": "line.json"}}}"#, "a: `line.json` names no schema"),
        (r##"{"required": ["a"], "properties": {"a": {"$ref": "#"}}}"##, "no finite answer"),
    ];
    for (text, cause) in cases {
        assert!(convert(text).is_err_and(|error| error.to_string().contains(cause)), "{text}");
    }
}
