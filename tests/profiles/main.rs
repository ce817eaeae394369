//! `profile new`, `check` and `eval` as a user runs them, on a real engine with the smallest model.

mod custom;
#[path = "../support/upstream.rs"]
mod upstream;

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use mbongo_worker::eval::{Case, score};
use serde_json::{Value, json};

/// Runs the program on a fresh data folder.
fn worker(args: &[&str]) -> Output {
    let data = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    command.env("MBONGO_WORKER_MODEL", "smollm2-135m").env("MBONGO_WORKER_DATA_DIR", data.path());
    let output = command.args(args).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    output
}

/// Runs `profile ARGS` and returns whether it succeeded, with the objects that it printed.
fn profile(args: &[&str]) -> (bool, Vec<Value>) {
    let output = worker(&[&["--json", "profile"], args].concat());
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    (output.status.success(), lines.map(Result::unwrap).collect())
}

fn scaffold(parent: &Path, name: &str) -> String {
    let folder = parent.join(name).display().to_string();
    assert!(profile(&["new", &folder]).0);
    folder
}

#[test]
fn the_labels_of_every_cv_score_perfectly_against_its_text() {
    for case in
        ["eval/cv/tune", "eval/cv/held-out"].iter().flat_map(|part| Case::load_all(part.as_ref(), None).unwrap())
    {
        let score = score(&case, Some(&case.labels.expected));
        let clean = score.missed.is_empty() && score.invented.is_empty() && score.leaked.is_empty();
        assert!(clean, "{}: {score:?}", case.file.display());
    }
}

#[test]
fn a_folder_of_cvs_needs_no_rules_and_a_refused_file_misses_its_labels() {
    let folder = tempfile::tempdir().unwrap();
    let position = json!({ "title": "Cook", "organization": "Harbour Inn", "start": "2020", "end": "2021" });
    let labels = json!({ "expected": { "experience": [position] }, "optional_experience": [] }).to_string();
    fs::write(folder.path().join("scan.pdf"), "%PDF-1.7 and nothing else").unwrap();
    fs::copy("tests/client/fixtures/columns-writer.docx", folder.path().join("word.docx")).unwrap();
    for name in ["scan.json", "word.json"] {
        fs::write(folder.path().join(name), &labels).unwrap();
    }
    let (_, lines) = profile(&["eval", folder.path().to_str().unwrap(), "--profile", "cv-brief:v1"]);
    let totals = &lines[0]["totals"];
    assert_eq!((&totals["refused"], &totals["valid"]), (&json!(1), &json!({ "count": 1, "of": 2 })));
    assert_eq!(totals["found"], json!({ "count": 0, "of": 2 }));
}

#[test]
fn our_profiles_pass_and_the_brief_one_fits_whole_in_prose() {
    let (passed, lines) = profile(&["check", "--profile", "cv-brief:v1", "--profile", "cv-career:v3"]);
    assert!(passed && lines.len() == 2, "{lines:?}");
    assert!(lines[0]["report"]["largest_answer"][0].as_u64().unwrap() <= 400, "{}", lines[0]);
}

#[test]
fn each_unsound_schema_fails_with_its_reason() {
    let text = |bound: usize| json!({ "type": "string", "maxLength": bound });
    let list = |items: Value| json!({ "type": "array", "maxItems": 1999, "items": items });
    let cases = [
        (text(1999), "cut off"),
        (text(2000), "over 1999"),
        (text(2001), "over 1999"),
        (list(list(text(9))), "multiply"),
        (json!({ "type": "string", "maxLength": 9, "format": "date" }), "`maxLength` beside a format"),
    ];
    let parent = tempfile::tempdir().unwrap();
    let mut flags = Vec::new();
    for (number, (field, _)) in cases.iter().enumerate() {
        let folder = scaffold(parent.path(), &format!("case{number}"));
        let schema = json!({ "type": "object", "required": ["a", "b"], "properties": { "a": field, "b": field } });
        fs::write(format!("{folder}/output-schema.json"), schema.to_string()).unwrap();
        flags.push(format!("--profile={folder}"));
    }
    let (passed, lines) = profile(&["check"].into_iter().chain(flags.iter().map(String::as_str)).collect::<Vec<_>>());
    assert!(!passed && lines.len() == cases.len());
    for (line, (_, reason)) in lines.iter().zip(cases) {
        assert!(line["report"]["problems"].to_string().contains(reason), "{line}");
    }
}

#[test]
#[ignore = "needs Mbongo's profiles, at $MBONGO_UPSTREAM or ../shared/upstream"]
fn mbongos_first_profile_fails_on_its_budget() {
    let folder = upstream::upstream("profiles/kaayu-cv-extract-v1");
    let (passed, lines) = profile(&["check", "--profile", folder.to_str().unwrap()]);
    assert!(!passed && lines[0]["report"]["problems"].to_string().contains("room for 400"), "{lines:?}");
}

#[test]
fn a_new_profile_is_run_and_scored_and_its_saved_answers_score_the_same() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, saved) = (scaffold(parent.path(), "tickets"), parent.path().join("saved").display().to_string());
    let live = profile(&["eval", "examples/support-tickets", "--profile", &folder, "--save", &saved]);
    assert_eq!(live.1[0]["totals"]["valid"], json!({ "count": 4, "of": 4 }));
    assert_eq!(profile(&["eval", "examples/support-tickets", "--answers", &saved]), live);
    assert!(!profile(&["eval", "eval/cv/tune", "--answers", &saved]).0, "answers to other inputs were scored");
}
