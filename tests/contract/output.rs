//! From a raw answer to a result, and the failure codes.

use mbongo_worker::contract::{Class, Code, Code::*, OutputSchema, finish};
use serde_json::json;
use strum::VariantArray;

use crate::fixture::{code, job};

#[test]
fn an_answer_is_never_repaired_and_no_error_quotes_it() {
    let job = job();
    for (answer, expected) in [
        (r#"Here: {"title":"SECRET","tags":[]}"#, OutputNotJson),
        ("```json\n{\"title\":\"SECRET\",\"tags\":[]}\n```", OutputNotJson),
        (r#"{"title":"SECRET","tags":["#, OutputNotJson),
        (r#"{"title":null,"tags":["SECRET"]}"#, OutputNotJson),
        (r#"{"title":-1,"tags":["SECRET"]}"#, OutputNotJson),
        (r#"{"SECRET":1,"SECRET":1}"#, OutputNotJson),
        (r#"{"title":1,"tags":[]}"#, OutputSchemaInvalid),
        (r#"{"title":"SECRET"}"#, OutputSchemaInvalid),
        (r#"{"title":"","tags":[],"SECRET":1}"#, OutputSchemaInvalid),
        (r#"{"title":"","tags":["SECRET"]}"#, OutputSchemaInvalid),
        (r#"{"title":"SECRET","tags":["home","home","home"]}"#, OutputSchemaInvalid),
        (r#"{"title":"SECRET SECRET SECRETS","tags":[]}"#, OutputSchemaInvalid),
    ] {
        let failure = finish(&job, answer.as_bytes()).unwrap_err();
        assert_eq!(failure.code, expected, "{answer}");
        assert!(!failure.cause.contains("SECRET"), "{failure}");
    }
    assert!(!format!("{:?}", finish(&job, br#"{"title":"SECRET","tags":[]}"#).unwrap()).contains("SECRET"));
}

#[test]
fn a_length_counts_scalar_values() {
    let verdict = |title: String| code(finish(&job(), json!({"title": title, "tags": []}).to_string().as_bytes()));
    assert_eq!(verdict("😀".repeat(20)), None);
    assert_eq!(verdict("e\u{301}".repeat(11)), Some(OutputSchemaInvalid));
}

#[test]
fn the_contract_name_and_the_raw_size_come_before_parsing() {
    let (mut job, answer) = (job(), br#"{"title":"\n","tags":[]}"#);
    job.spec.limits.max_output_bytes = answer.len() as u64;
    assert!(finish(&job, answer).unwrap().as_str().len() > answer.len(), "the canonical form has no limit");
    assert_eq!(code(finish(&job, &[&answer[..], b"x"].concat())), Some(OutputSchemaInvalid));
    job.spec.profile.output_contract = "other:v1".into();
    assert_eq!(code(finish(&job, b"x")), Some(OutputSchemaInvalid));
}

#[test]
fn a_schema_that_needs_the_outside_or_backtracking_does_not_compile() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("schema.json");
    std::fs::write(&path, "{}").unwrap();
    for schema in
        [json!({"$ref": format!("file://{}", path.display())}), json!({"pattern": r"(a)\1"}), json!({"type": 1})]
    {
        assert_eq!(code(OutputSchema::compile("any", &schema.to_string())), Some(JobSpecInvalid), "{schema}");
    }
}

#[test]
fn a_schema_that_refers_to_itself_still_gives_a_verdict() {
    let schema = OutputSchema::compile("any", r##"{"allOf":[{"$ref":"#"}],"type":"string"}"##).unwrap();
    assert_eq!(code(schema.canonicalise(b"1")), Some(OutputSchemaInvalid));
}

/// In the order in which the journal numbers them.
#[test]
fn the_17_codes_have_their_names_and_classes() {
    let codes = [
        ("UNSUPPORTED_INFERENCE_SPEC_VERSION", Class::Execution),
        ("MALFORMED_EXECUTION_SPEC", Class::Execution),
        ("JOB_SPEC_NOT_FOUND", Class::Execution),
        ("JOB_SPEC_DIGEST_MISMATCH", Class::Execution),
        ("JOB_SPEC_INVALID", Class::Execution),
        ("INVALID_GENERATION_PARAMETERS", Class::Execution),
        ("UNSUPPORTED_RUNTIME", Class::Execution),
        ("RUNTIME_REVISION_MISMATCH", Class::Execution),
        ("MODEL_NOT_FOUND", Class::Execution),
        ("MODEL_DIGEST_MISMATCH", Class::Execution),
        ("INPUT_COMMITMENT_MISMATCH", Class::Input),
        ("INVALID_INPUT_FORMAT", Class::Input),
        ("INPUT_TOO_LARGE", Class::Input),
        ("INFERENCE_FAILED", Class::Execution),
        ("OUTPUT_NOT_JSON", Class::Execution),
        ("OUTPUT_SCHEMA_INVALID", Class::Execution),
        ("RESULT_PERSIST_FAILED", Class::Persistence),
    ];
    for ((name, class), code) in codes.into_iter().zip(&Code::VARIANTS[..17]) {
        assert_eq!((code.to_string(), json!(code), code.class()), (name.into(), json!(name), class));
    }
}
