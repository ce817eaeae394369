//! The execution spec and the job spec: each rule at its bounds, and which of two broken rules wins.

use mbongo_worker::{
    contract::{Code, Code::*, JobSpec, execution_spec},
    ids::SpecDigest,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixture::{code, job, seeded, vector};

/// The fixture's spec with values put at paths such as `model/name`.
fn edited(edits: &Value) -> Value {
    let mut spec = vector()["given"]["job_spec"].take();
    for (path, value) in edits.as_object().unwrap() {
        *path.split('/').fold(&mut spec, |parent, key| &mut parent[key]) = value.clone();
    }
    spec
}

fn verdict(spec: &Value) -> Option<Code> {
    code(JobSpec::parse(spec.to_string().as_bytes()))
}

/// The path of every leaf of the five sections, with its value.
fn leaves() -> Vec<(String, Value)> {
    let spec = edited(&json!({}));
    let sections = spec.as_object().unwrap().iter().filter_map(|(name, section)| Some((name, section.as_object()?)));
    sections
        .flat_map(|(name, keys)| keys.iter().map(move |(key, leaf)| (format!("{name}/{key}"), leaf.clone())))
        .collect()
}

#[test]
fn an_execution_spec_is_judged_by_family_then_version_then_length() {
    for (tag, digest_bytes, expected) in [
        ("mbongo-infer:v1", 32, None),
        ("", 0, Some(MalformedExecutionSpec)),
        ("mbongo-other:v1", 32, Some(MalformedExecutionSpec)),
        ("mbongo-infer:", 0, Some(UnsupportedInferenceSpecVersion)),
        ("mbongo-infer:v2", 31, Some(UnsupportedInferenceSpecVersion)),
        ("mbongo-infer:v1", 31, Some(MalformedExecutionSpec)),
        ("mbongo-infer:v10", 32, Some(MalformedExecutionSpec)),
    ] {
        assert_eq!(code(execution_spec::decode(&[tag.as_bytes(), &vec![9; digest_bytes]].concat())), expected, "{tag}");
    }
}

#[test]
fn values_at_the_bounds_are_accepted() {
    for edits in [
        json!({"generation/temperature_milli": 200, "generation/top_p_milli": 500, "generation/seed": u32::MAX}),
        json!({"generation/max_tokens": 1, "limits/max_input_bytes": 1, "limits/max_output_bytes": 1}),
        json!({"generation/max_tokens": 400, "limits/max_output_bytes": 8000, "model/artifact_size_bytes": 1}),
        json!({"generation/max_tokens": 600, "profile/version": 2}),
        json!({"runtime/revision": "v", "model/name": " ~"}),
    ] {
        assert_eq!(verdict(&edited(&edits)), None, "{edits}");
    }
}

#[test]
fn each_broken_rule_has_its_code() {
    for (edits, expected) in [
        (json!({"price": 1}), JobSpecInvalid),
        (json!({"contract": 1}), JobSpecInvalid),
        (json!({"contract": "mbongo-infer:v2"}), UnsupportedInferenceSpecVersion),
        (json!({"limits/extra": 1}), JobSpecInvalid),
        (json!({"limits": [1, 1]}), JobSpecInvalid),
        (json!({"limits": {"max_input_bytes": 1}}), JobSpecInvalid),
        (json!({"runtime/family": "vllm"}), UnsupportedRuntime),
        (json!({"runtime/mode": "llama-cli"}), UnsupportedRuntime),
        (json!({"runtime/revision": "latest"}), JobSpecInvalid),
        (json!({"runtime/revision": "V1.0.0"}), JobSpecInvalid),
        (json!({"runtime/commit": "a".repeat(39)}), JobSpecInvalid),
        (json!({"model/source_revision": "A".repeat(40)}), JobSpecInvalid),
        (json!({"model/artifact_sha256": "A".repeat(64)}), JobSpecInvalid),
        (json!({"profile/output_schema_sha256": "g".repeat(64)}), JobSpecInvalid),
        (json!({"profile/prompt_template_sha256": "a".repeat(65)}), JobSpecInvalid),
        (json!({"model/format": "safetensors"}), JobSpecInvalid),
        (json!({"model/artifact_size_bytes": 0}), JobSpecInvalid),
        (json!({"profile/version": 0}), JobSpecInvalid),
        (json!({"generation/temperature_milli": 201}), InvalidGenerationParameters),
        (json!({"generation/top_p_milli": 499}), InvalidGenerationParameters),
        (json!({"generation/top_p_milli": 1001}), InvalidGenerationParameters),
        (json!({"generation/seed": 1_u64 << 32}), InvalidGenerationParameters),
        (json!({"generation/max_tokens": 0}), InvalidGenerationParameters),
        (json!({"generation/max_tokens": 401}), InvalidGenerationParameters),
        (json!({"generation/max_tokens": 601, "profile/version": 2}), InvalidGenerationParameters),
        (json!({"limits/max_input_bytes": 0}), JobSpecInvalid),
        (json!({"limits/max_input_bytes": 10_001}), JobSpecInvalid),
        (json!({"limits/max_output_bytes": 0}), JobSpecInvalid),
        (json!({"limits/max_output_bytes": 8001}), JobSpecInvalid),
    ] {
        assert_eq!(verdict(&edited(&edits)), Some(expected), "{edits}");
    }
}

#[test]
fn the_earlier_of_two_broken_rules_decides() {
    for (edits, expected) in [
        (json!({"price": 1, "contract": "other"}), JobSpecInvalid),
        (json!({"contract": "other", "limits": 1}), UnsupportedInferenceSpecVersion),
        (json!({"model/name": "", "runtime/family": "vllm"}), JobSpecInvalid),
        (json!({"runtime/family": "vllm", "runtime/revision": "latest"}), UnsupportedRuntime),
        (json!({"model/format": "bin", "generation/max_tokens": 0}), JobSpecInvalid),
        (json!({"generation/max_tokens": 0, "limits/max_input_bytes": 0}), InvalidGenerationParameters),
    ] {
        assert_eq!(verdict(&edited(&edits)), Some(expected), "{edits}");
    }
}

#[test]
fn every_leaf_has_one_type_and_every_string_is_short_plain_ascii() {
    assert_eq!(leaves().iter().filter(|(_, leaf)| leaf.is_string()).count(), 19);
    let bad_strings = json!([1, "", "v".repeat(257), "vé", "v\"", "v\\", "v\n", "v\u{7f}"]);
    for (path, leaf) in leaves() {
        let bad = if leaf.is_string() { &bad_strings } else { &json!(["1", -1, 1.5]) };
        for value in bad.as_array().unwrap() {
            assert_eq!(verdict(&edited(&json!({&path: value}))), Some(JobSpecInvalid), "{path} = {value}");
        }
    }
}

#[test]
fn the_text_may_have_4096_bytes_and_the_largest_legal_spec_fits() {
    let canonical = job().spec.canonical();
    assert_eq!(JobSpec::parse(format!("{canonical:4096}").as_bytes()), Ok(job().spec));
    assert_eq!(code(JobSpec::parse(format!("{canonical:4097}").as_bytes())), Some(JobSpecInvalid));

    let largest = |leaf: Value| if leaf.is_string() { json!("v".repeat(256)) } else { json!(u64::MAX) };
    let grown = leaves().into_iter().map(|(path, leaf)| (path, largest(leaf)));
    let legal: Value = grown.filter(|(path, leaf)| verdict(&edited(&json!({path: leaf}))).is_none()).collect();
    assert_eq!(legal.as_object().unwrap().len(), 13);
    assert!(edited(&legal).to_string().len() < 4000);
}

#[test]
fn a_spec_built_in_code_must_name_the_contract_too() {
    let spec = JobSpec { contract: "mbongo-infer:v2".into(), ..job().spec };
    assert_eq!(code(spec.validate()), Some(UnsupportedInferenceSpecVersion));
}

#[test]
fn every_leaf_counts_towards_the_digest() {
    for (path, leaf) in leaves() {
        let other = if leaf.is_string() { json!("other") } else { json!(12_345) };
        let spec: JobSpec = serde_json::from_value(edited(&json!({&path: other}))).unwrap();
        assert_ne!(spec.digest(), job().digest, "{path}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_execution_spec_carries_any_digest(digest in any::<[u8; 32]>().prop_map(SpecDigest)) {
        prop_assert_eq!(execution_spec::decode(&execution_spec::encode(digest)), Ok(digest));
    }
}
