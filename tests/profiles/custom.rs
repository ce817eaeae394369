//! A profile for another job, from a library's schema to a scored answer.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{profile, scaffold, worker};

fn with_schema(parent: &Path, name: &str, schema: &Value) -> String {
    let folder = scaffold(parent, name);
    fs::write(format!("{folder}/output-schema.json"), schema.to_string()).unwrap();
    fs::write(format!("{folder}/prompt.txt"), "Answer in JSON.").unwrap();
    folder
}

fn object(fields: Value) -> Value {
    json!({ "type": "object", "required": Vec::from_iter(fields.as_object().unwrap().keys()), "properties": fields })
}

#[test]
fn an_invoice_goes_from_pydantics_schema_to_a_scored_answer() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("invoice").display().to_string();
    let (written, lines) = profile(&["new", &folder, "--schema", "examples/invoices/schema.json"]);
    assert!(written);
    for path in ["number", "supplier", "due", "lines[].amount", "total", "paid"] {
        assert!(lines[0]["changes"].to_string().contains(&format!("\"{path}: ")), "{path}: {}", lines[0]);
    }
    let (passed, lines) = profile(&["check", "--profile", &folder]);
    assert!(passed, "{lines:?}");
    let (_, lines) = profile(&["eval", "examples/invoices/credit.txt", "--profile", &folder]);
    assert_eq!(lines[0]["totals"]["valid"], json!({ "count": 1, "of": 1 }));
}

#[test]
fn a_lost_sign_is_scored_and_shown() {
    let parent = tempfile::tempdir().unwrap();
    let labels: Value = serde_json::from_slice(&fs::read("examples/invoices/credit.json").unwrap()).unwrap();
    let mut answer = json!({ "file": "credit.txt", "result": labels["expected"] });
    answer["result"]["total"] = "12.50".into();
    let saved = parent.path().join("answers").display().to_string();
    fs::write(&saved, answer.to_string()).unwrap();
    let (_, lines) = profile(&["eval", "examples/invoices/credit.txt", "--answers", &saved, "--detail"]);
    assert_eq!(lines[0]["score"]["missed"], json!([r#"total: "-12.50""#]));
    assert_eq!(lines[0]["score"]["wrong"], json!([r#"total: "12.50""#]));
}

/// Where a build of the engine cannot compile a grammar it writes free text, which is no valid answer.
#[test]
fn the_engine_honours_a_schema_at_every_limit() {
    let nested =
        (1..16).fold(json!({ "const": 1 }), |inner, _| json!({ "items": inner, "minItems": 1, "maxItems": 1 }));
    let mut schema = object(json!({
        "code": { "$ref": "#/$defs/Code" },
        "count": { "type": "integer", "minimum": 1900, "maximum": 1901 },
        "day": { "type": "string", "format": "date" },
        "deep": nested,
        "pair": { "prefixItems": [{ "enum": ["a\"b"] }, { "anyOf": [{ "const": 7 }, { "const": "" }] }] },
    }));
    schema["$defs"] = json!({ "Code": { "pattern": r"^(?:é|\x41)[.][^\x00-\x1F\x22\x5C]{2}$" } });
    // The grammar holds the longest repetitions, and this list of none keeps the model from filling them.
    let longest = json!([
        { "type": "string", "maxLength": 1999 },
        { "items": { "const": 1 }, "maxItems": 1997 },
        { "pattern": "^[a-z]{0,1999}([a-z]{0,1997})?$" },
    ]);
    schema["properties"]["long"] = json!({ "items": { "anyOf": longest }, "maxItems": 0 });
    let parent = tempfile::tempdir().unwrap();
    let folder = with_schema(parent.path(), "limits", &schema);
    assert!(worker(&["run", "--profile", &folder, "examples/support-tickets/kettle.txt"]).status.success());
}

#[test]
fn a_profile_that_cannot_work_is_refused_with_every_fault() {
    let deep = (0..20).fold(json!({ "const": "x" }), |inner, _| object(json!({ "in": inner })));
    let schema =
        object(json!({ "paid": { "type": "boolean" }, "note": { "type": "string", "maxLength": 2000 }, "deep": deep }));
    let parent = tempfile::tempdir().unwrap();
    let folder = with_schema(parent.path(), "broken", &schema);
    let host = ["--dev", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"];
    let commands = [
        ([&["serve"], &host[..]].concat(), 2),
        ([&["doctor"], &host[..]].concat(), 1),
        (vec!["run", "examples/support-tickets/kettle.txt"], 1),
        (vec!["profile", "check"], 1),
    ];
    for (command, status) in commands {
        let output = worker(&[&command[..], &["--profile", &folder]].concat());
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{said}");
        for fault in ["paid: canonical JSON has no booleans; use", "note: `maxLength` is over 1999", "at most 16 deep"]
        {
            assert!(said.contains(fault), "{command:?} does not say {fault}: {said}");
        }
    }
}

#[test]
fn a_folder_that_does_not_load_still_has_its_schema_checked() {
    let parent = tempfile::tempdir().unwrap();
    let folder = with_schema(parent.path(), "typo", &object(json!({ "total": { "type": "number" } })));
    fs::write(format!("{folder}/profile.toml"), "format = 1").unwrap();
    let (passed, lines) = profile(&["check", "--profile", &folder]);
    let problems = &lines[0]["report"]["problems"];
    assert!(!passed && problems[0].to_string().contains("profile.toml"), "{problems}");
    assert!(problems[1].to_string().contains("total: canonical JSON has no fractions"), "{problems}");
}
