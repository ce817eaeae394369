//! `audit` with a real model, against a host that names that model and signs whatever it is told.

use std::{fs, os::unix::fs::symlink};

use mbongo_worker::provision::{Choice, Provisioner, Setup};
use serde_json::{Value, json};

use crate::{
    support::{Act, Config, TestHost},
    user::User,
};

const CV: &str = "Ida Marlow\nExperience\nCook, Harbour Inn, 2019 - 2021\nSkills: Pastry, Butchery\n";
const ENGINE: &str = "--threads 1 --preset lean";
const RUN: &str = "--json --model smollm2-135m --profile cv-brief:v1";

async fn setup() -> Setup {
    let choice = Choice { profiles: vec!["cv-brief:v1".into()], model: "smollm2-135m".into(), runtime: None };
    Provisioner::for_user(None).unwrap().setup(&choice).await.unwrap()
}

/// Spares the user a download of the model and the runtime.
fn share_cache(user: &User) {
    fs::create_dir(user.path(".cache")).unwrap();
    symlink(Provisioner::for_user(None).unwrap().cache, user.path(".cache/mbongo-worker")).unwrap();
}

#[tokio::test]
async fn a_host_that_signs_an_edited_result_passes_verify_and_is_caught_by_an_audit() {
    let host = TestHost::with(Config { profiles: setup().await.profiles, ..Config::default() }).await;
    let user = User::of(&host);
    share_cache(&user);
    user.write("cvs/ida.txt", CV);
    let answered = user.run(&format!("run {RUN} {ENGINE} cvs/ida.txt")).await.exits(0);
    let honest = answered.lines()[0]["result"].clone();
    let mut edited = honest.clone();
    edited["experience"][0]["start"] = "2009".into();
    let submit = async |result: &Value, out: &str| {
        let said = result.to_string();
        host.engine.on_text(move |_| Act::Say(said.clone()));
        user.run(&format!("submit --dev --wait --json --out {out} cvs")).await.exits(0).field("task_id")
    };

    submit(&honest, "honest").await;
    user.run(&format!("audit honest --sample 5% {ENGINE}"))
        .await
        .exits(0)
        .says("SmolLM2-135M")
        .says("the same bytes")
        .says("1 of 1");

    let id = submit(&edited, "edited").await;
    user.run(&format!("verify {id} --input cvs/ida.txt")).await.exits(0);
    let caught = user.run(&format!("audit {} --input cvs/ida.txt --json {ENGINE}", &id[..12])).await.exits(13);
    let difference = json!({"field": "experience[0].start", "claimed": "2009", "own": "2019", "gap": null});
    assert_eq!(
        (caught.field("verdict"), &caught.lines()[0]["differences"]),
        ("INCONSISTENT".into(), &json!([difference]))
    );

    user.run(&format!("audit {id} --input cvs/ida.txt --model qwen3-4b")).await.exits(9).says("--model must name");
    user.write("other.txt", "Another CV\n");
    user.run(&format!("audit {id} --input other.txt")).await.exits(10).says("CANNOT_AUDIT").says("does not verify");
    fs::remove_file(user.path("cvs/ida.txt")).unwrap();
    user.run("audit honest").await.exits(9).says("rules out nothing");
}

#[tokio::test]
async fn a_model_that_cannot_be_had_is_no_verdict_on_the_result() {
    let host = TestHost::start().await;
    let user = User::of(&host);
    user.write("note.txt", "A private note\n");
    let id = user.run("submit --dev --wait --json note.txt").await.exits(0).field("task_id");
    user.run(&format!("audit {id} --input note.txt")).await.exits(9).says("model scripted").says("--model");
    user.run(&format!("audit {id}")).await.exits(3).says("--input");
}

#[tokio::test]
async fn answers_of_another_reader_or_a_sampling_profile_cannot_be_audited() {
    let user = User::offline();
    user.write("cv.txt", CV);
    let lines = [
        json!({"file": "cv.txt", "profile": "cv-brief:v1", "reader_revision": 1, "result": {}}),
        json!({"file": "cv.txt", "profile": "cv-brief:v1", "failure_code": "OUTPUT_NOT_JSON"}),
    ];
    user.write("answers", format!("\u{feff}{}\r\n\r\n{}", lines[0], lines[1]));
    let ran = user.run("audit --answers answers --json").await.exits(9).says("revision 1 of").says("has no result");
    assert!(ran.lines().iter().all(|line| line["verdict"] == "CANNOT_AUDIT" && line["file"] == "cv.txt"));

    user.run("profile new warm").await.exits(0);
    let settings = fs::read_to_string(user.path("warm/profile.toml")).unwrap();
    user.write("warm/profile.toml", settings.replace("temperature_milli = 0", "temperature_milli = 100"));
    user.write("answers", json!({"file": "cv.txt", "result": {}}).to_string());
    user.run("audit --answers answers --profile warm").await.exits(9).says("temperature of 0.1");
    user.run("audit --answers cv.txt").await.exits(3).says("not the lines of `run --json`");
}
