//! `export`: a result folder as one file.

use std::{collections::HashMap, fs};

use mbongo_worker::{
    client::{
        Outcome,
        manifest::{Entry, FORMAT, Folder},
    },
    contract::{canonical, output_commitment},
    ids::{self, Sha256, TaskId},
    profile::{self, Profile},
};
use serde_json::{Value, json};

use crate::{
    mbongo::{RESULT, offering},
    support::note_profile,
    user::{Ran, User},
};

const COLLECT: &str = "submit --dev --wait --json --out out notes";

fn built_in(name: &str) -> Profile {
    profile::load(name, "unused".as_ref()).unwrap()
}

/// A result folder as a batch leaves it, with the files `0000.txt` and so on.
fn batch_of(profile: &Profile, results: impl IntoIterator<Item = Value>) -> User {
    let user = User::offline();
    let folder = Folder::at(user.path("out"));
    folder.save_profile(profile).unwrap();
    let save = |(number, result): (usize, Value)| {
        let result = canonical::write(&result);
        let entry = Entry {
            format: FORMAT,
            task_id: TaskId(ids::random()),
            path: format!("/cvs/{number:04}.txt"),
            job_spec: profile.job.digest,
            output_commitment: Some(output_commitment(result.as_bytes())),
            outcome: Some(Outcome::Verified),
            ..Entry::default()
        };
        fs::write(folder.result_path(&entry), result).unwrap();
        entry
    };
    let entries: Vec<_> = results.into_iter().enumerate().map(save).collect();
    folder.lock().unwrap().append(&entries).unwrap();
    user
}

fn career(skills: usize, omitted: Value) -> Value {
    let job = json!({"title": "Planner", "organization": "Société Générale, \"Lomé\"", "start": "2019", "end": "2021"});
    json!({
        "experience": [job, job, job, job, job], "education": [], "location": "Yaoundé", "certifications": [],
        "skills": vec!["SAP"; skills], "languages": [{"language": "中文", "level": ""}], "omitted": omitted,
    })
}

fn records(ran: &Ran) -> Vec<HashMap<String, String>> {
    let text = ran.stdout.strip_prefix('\u{feff}').expect("a spreadsheet needs the byte-order mark");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn column(ran: &Ran, name: &str) -> Vec<String> {
    records(ran).into_iter().map(|mut record| record.remove(name).expect(name)).collect()
}

#[tokio::test]
async fn a_cv_is_one_row_that_names_its_cut_and_full_lists() {
    let user = batch_of(&built_in("cv-career:v3"), [career(2, json!([])), career(20, json!(["experience"]))]);
    let ran = user.run("export out").await.exits(0);
    assert!(ran.stdout.contains(r#""model","experience.1.title","experience.1.organization","experience.1.start""#));
    assert_eq!(column(&ran, "incomplete"), ["", "experience cut; skills at its bound"]);
    let first = &records(&ran)[0];
    let cells = ["experience.5.organization", "education.1.degree", "skills", "languages.1.language", "model"];
    let expected = ["Société Générale, \"Lomé\"", "", "SAP; SAP", "中文", "Qwen3-4B-Instruct-2507"];
    assert_eq!(cells.map(|name| first[name].as_str()), expected);

    let user = batch_of(&built_in("cv-career:v2"), [career(2, json!("nothing")), career(2, json!("some"))]);
    user.run("export out --out all.jsonl").await.exits(0).says("2 rows: 0 without a result, 1 with an incomplete one");
    let text = fs::read_to_string(user.path("all.jsonl")).unwrap();
    let last: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    assert_eq!((&last["incomplete"], &last["result"]), (&json!(["something cut"]), &career(2, json!("some"))));
    user.run("export out --out out/manifest.jsonl").await.exits(3);
    user.run("export elsewhere").await.exits(3).says("no manifest");
}

#[tokio::test]
async fn any_schema_fits_in_cells_and_none_starts_like_a_formula() {
    let schema = json!({"properties": {
        "=sum": {}, "model": {}, "by_year": {"additionalProperties": {}}, "a.b": {}, "a": {"properties": {"b": {}}},
        "lines": {"items": {"properties": {"parts": {"items": {"properties": {"id": {}}}}}}},
    }});
    let (schema, note) = (schema.to_string(), note_profile());
    let mut spec = note.job.spec;
    spec.profile.output_schema_sha256 = Sha256::of(schema.as_bytes()).to_string();
    let result = json!({
        "=sum": " @SUM(A1)", "model": ["-1+2", 7], "by_year": {"2020": "x"}, "a.b": "\u{1b}[2J", "a": {"b": "two\nlines"},
        "lines": [{"parts": [{"id": 1}]}],
    });
    let user = batch_of(&Profile::new(spec, "cv_text", &note.prompt, &schema).unwrap(), [result]);
    let row = &records(&user.run("export out").await.exits(0))[0];
    for (name, cell) in [
        ("'=sum", "' @SUM(A1)"),
        ("model", "scripted"),
        ("result.model", "'-1+2; 7"),
        ("by_year", r#"{"2020":"x"}"#),
        (r"a\.b", r"\u001b[2J"),
        ("a.b", "two\nlines"),
        ("lines.1.parts", r#"[{"id":1}]"#),
    ] {
        assert_eq!(row[name], cell, "{name}");
    }
    user.run("export out --semicolons").await.says(r#""file";"task_id";"#);
}

#[tokio::test]
async fn no_other_separator_can_cut_a_formula_out_of_a_cell() {
    let user = batch_of(&note_profile(), ["C;=1+1", "C\t=1+1", "C,=1+1"].map(|echo| json!({ "echo": echo })));
    for command in ["export out", "export out --semicolons"] {
        user.run(command).await.exits(0).says("\"C;=1+1\"").says("\"C\t=1+1\"").says("\"C,=1+1\"");
    }
}

#[tokio::test]
async fn every_file_of_a_batch_has_a_row_and_a_result_that_does_not_hold_stays_out() {
    let (_front, user) = offering(RESULT).await;
    user.write("notes/edited.txt", "A note");
    user.write("notes/long.txt", "word ".repeat(3_000));
    user.write("notes/lost.txt", "Another note");
    user.write("notes/photo.jpg", b"\xff\xd8\0");
    let ran = user.run(&format!("{COLLECT} --truncate")).await.exits(3);
    let saved = |name: &str| {
        let line = ran.lines().into_iter().find(|line| line["file"] == format!("notes/{name}.txt")).unwrap();
        user.path(line["result_file"].as_str().unwrap())
    };
    user.write("notes/waiting.txt", "A third note");
    user.run("submit --out out notes/waiting.txt").await.exits(0);
    user.run("export out").await.exits(0).says("5 rows: 2 without a result, 1 with an incomplete one");

    fs::write(saved("edited"), r#"{"echo":"forged"}"#).unwrap();
    fs::remove_file(saved("lost")).unwrap();
    let ran = user.run("export out").await.exits(10);
    assert_eq!(column(&ran, "outcome"), ["VERIFICATION_FAILED", "VERIFIED", "RESULT_EXPIRED", "SKIPPED", "REGISTERED"]);
    assert_eq!(column(&ran, "echo"), ["", "A note", "", "", ""]);
    let gaps = column(&ran, "incomplete");
    let kinds: Vec<_> = gaps.iter().map(|gap| gap.split(':').next().unwrap()).collect();
    assert_eq!(kinds, ["no result", "input truncated", "no result", "no result", "no result"]);
}

#[tokio::test]
async fn a_file_that_changed_has_the_row_of_the_content_that_it_last_had() {
    let (_front, user) = offering(RESULT).await;
    for text in ["First", "Second", "First"] {
        user.write("notes/cv.txt", text);
        let id = user.run(COLLECT).await.exits(0).field("task_id");
        assert_eq!(column(&user.run("export out").await.exits(0), "task_id"), [id]);
    }
    assert_eq!(records(&user.run("export out --all").await.exits(0)).len(), 2);

    user.write("notes/cv.txt", "word ".repeat(3_000));
    user.run(COLLECT).await.exits(3);
    assert_eq!(column(&user.run("export out").await.exits(0).says("2 earlier tasks"), "outcome"), ["INPUT_REFUSED"]);
}

#[tokio::test]
async fn a_shortened_cv_is_named_as_such() {
    let (front, user) = offering(&canonical::write(&career(1, json!([])))).await;
    front.memory().await.offer = Some((&built_in("cv-career:v3")).into());
    let bullets = format!("- {}\n", "Did a thing. ".repeat(8)).repeat(120);
    user.write("notes/cv.txt", format!("Experience\nPlanner, Harrowgate Freight\n2019 - 2021\n{bullets}"));
    user.run(COLLECT).await;
    user.run("export out").await.exits(0).says("input shortened by ");
}

/// `.ci/run` passes over it by this name.
mod soak {
    use std::time::Instant;

    use super::*;

    #[tokio::test]
    #[ignore = "a measurement"]
    async fn twenty_thousand_results_are_exported() {
        let user = batch_of(&built_in("cv-career:v3"), (0..20_000).map(|_| career(12, json!([]))));
        for format in ["csv", "jsonl"] {
            let started = Instant::now();
            user.run(&format!("export out --out all.{format}")).await.exits(0).says("20000 rows: 0 without");
            println!("{format}: {:.1?}", started.elapsed());
        }
    }
}
