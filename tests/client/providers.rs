//! A provider's model is shown and can be required, and no change at a provider sends a finished file again.

use std::fs;

use mbongo_worker::{
    client::manifest::Folder,
    contract::ModelSpec,
    ids::Sha256,
    journal::State,
    profile::{self, Profile},
};

use crate::{
    mbongo::{RESULT, SUBMIT, offering},
    support::{Config, TestHost, note_profile},
    user::{Ran, User, tasks_on},
};

const SEND: &str = "submit --dev --json --out out notes";
const COLLECT: &str = "submit --dev --json --out out notes --wait";

fn on_model(name: &str) -> Profile {
    let spec = note_profile().job.spec;
    let model = ModelSpec { name: name.into(), ..spec.model };
    note_profile().derive(&model, &spec.runtime).unwrap()
}

fn column(ran: &Ran, name: &str) -> Vec<String> {
    let mut lines = ran.lines();
    lines.sort_by_key(|line| line["file"].to_string());
    lines.iter().map(|line| line[name].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn the_model_is_in_every_line_and_in_the_manifest() {
    let (_front, user) = offering(RESULT).await;
    let ran = user.run(&format!("{SUBMIT} --out out")).await.exits(0);
    let verified = user.run(&format!("verify --json {}", ran.field("task_id"))).await.exits(0);
    let (sha256, digest) = (Sha256::of(b"scripted").to_string(), note_profile().job.digest.to_string());
    for ran in [ran, verified] {
        let shown = ["profile", "model", "model_sha256", "job_spec"].map(|name| ran.field(name));
        assert_eq!(shown, ["note:v1", "scripted", &sha256, &digest]);
    }
    let entry = Folder::at(user.path("out")).entries().unwrap().pop().unwrap().1;
    assert_eq!((entry.model.as_deref(), entry.model_sha256), (Some("scripted"), Some(sha256)));
    user.write("second.txt", "A second note");
    for files in ["note.txt", "note.txt second.txt"] {
        let shown = user.run(&format!("submit --out out {files}")).await.exits(0).stdout;
        assert_eq!(shown.matches("scripted").count(), files.split(' ').count(), "{shown}");
    }
}

#[tokio::test]
async fn a_required_model_or_digest_refuses_any_other_before_a_task_is_made_and_in_verify() {
    let (front, user) = offering(RESULT).await;
    let small = on_model("SmolLM2-135M-Instruct");
    front.memory().await.offer = Some((&small).into());
    let wrong = [
        "--require-model qwen3-4b".to_owned(),
        "--require-model smollm2-360m".into(),
        format!("--require-model {}", profile::pinned_model().artifact_sha256),
        format!("--profile {}", note_profile().job.digest),
    ];
    for demand in &wrong {
        user.run(&format!("{SUBMIT} {demand}")).await.exits(3).says("SmolLM2-135M-Instruct");
    }
    assert_eq!(tasks_on(&front.chain).await, []);
    let id = user.run(&format!("{SUBMIT} --profile {}", small.job.digest)).await.exits(0).field("task_id");
    for demand in &wrong {
        user.run(&format!("verify {id} {demand}")).await.exits(10);
    }
    for model in ["smollm2-135m", "SmolLM2-135M-Instruct", &small.job.spec.model.artifact_sha256] {
        user.run(&format!("verify {id} --require-model qwen3-4b --require-model {model}")).await.exits(0);
    }

    front.memory().await.offer = Some((&on_model(&profile::pinned_model().name)).into());
    user.run(&format!("{SUBMIT} --require-model qwen3-4b")).await.exits(3).says("--require-model");
}

#[tokio::test]
async fn after_a_new_model_only_redo_sends_a_file_whether_collected_deleted_or_not_yet_fetched() {
    let mut host = TestHost::with(Config::default()).await;
    let user = User::of(&host);
    user.write("notes/0.txt", "Collected");
    user.write("notes/1.txt", "Deleted on request");
    let first = user.run(COLLECT).await.exits(0);
    user.run(&format!("result --delete {}", column(&first, "task_id")[1])).await.exits(0);
    fs::remove_file(user.path(&column(&first, "result_file")[1])).unwrap();
    user.write("notes/2.txt", "Not yet fetched");
    let ids = column(&user.run(SEND).await.exits(0), "task_id");
    host.until(ids[2].parse().unwrap(), State::Anchored).await;

    (host.config.profiles, host.config.pinning.repin) = (vec![on_model("larger")], true);
    host.restart().await;
    let digest = format!("--profile {}", on_model("larger").job.digest);
    for (flags, status) in [("--window 1", 8), ("--profile note:v1", 8), ("--require-model larger", 10), (&digest, 10)]
    {
        let ran = user.run(&format!("{COLLECT} {flags}")).await.exits(status).says("--redo");
        assert_eq!((column(&ran, "task_id"), column(&ran, "model")), (ids.clone(), vec!["scripted".to_owned(); 3]));
    }
    assert_eq!(column(&user.run(COLLECT).await, "outcome"), ["VERIFIED", "RESULT_EXPIRED", "VERIFIED"]);
    assert_eq!(tasks_on(&*host.chain).await.len(), 3);
    assert_eq!(column(&user.run(&format!("{COLLECT} --redo")).await.exits(0), "model"), ["larger"; 3]);
}

#[tokio::test]
async fn another_executor_or_default_profile_gets_no_file_that_has_run() {
    let (_first, mut user) = offering(RESULT).await;
    user.write("notes/0.txt", "Collected");
    user.run(COLLECT).await.exits(0);
    user.write("notes/1.txt", "Not yet fetched");
    let ids = column(&user.run(SEND).await.exits(0), "task_id");

    let (second, moved) = offering(RESULT).await;
    second.memory().await.offer = Some((&crate::support::profile("memo", "memo-input:v1", "memo")).into());
    user.move_to(&moved);
    let ran = user.run(COLLECT).await.exits(8).says("another host or key");
    assert_eq!((column(&ran, "task_id"), tasks_on(&second.chain).await), (ids, Vec::new()));
    assert_eq!(column(&user.run(&format!("{COLLECT} --profile memo:v1")).await.exits(0), "profile"), ["memo:v1"; 2]);
}

#[tokio::test]
async fn a_failed_task_is_not_uploaded_again_to_a_front_that_has_restarted() {
    let (front, user) = offering(RESULT).await;
    user.write("notes/0.txt", "It fails");
    front.memory().await.idle = true;
    front.memory().await.gave_up = true;
    user.run(SEND).await.exits(7);
    front.memory().await.restart();
    front.memory().await.most_uploads = 0;
    user.run(SEND).await.exits(7);
    assert_eq!(front.memory().await.most_uploads, 0);
}
