//! A batch that release 0.1.0 ran, which read files into another text, is run again.

use std::fs;

use mbongo_worker::{
    client::manifest::{Entry, Folder},
    ids::Sha256,
    profile::Profile,
};

use crate::{
    mbongo::{RESULT, offering},
    support::note_profile,
    user::{NOWHERE, User, tasks_on},
};

const SEND: &str = "submit --dev --json --out out cv.docx";
const COLLECT: &str = "submit --dev --json --out out cv.docx --wait";
const FILE: &[u8] = include_bytes!("fixtures/columns-writer.docx");
/// What 0.1.0 prints for the file under `--dry-run`.
const RELEASED_TEXT: &str = "Sample Candidate, office manager\nSKILLS\nWorkflow design\nStaff training\n\
    Financial reporting\nLANGUAGES\nFrench, fluent\nEXPERIENCE\nOffice manager, Griffin Freight, 2019-2024\n\
    Ran the affiliate office of fifteen staff and made the filing of certificates twice as efficient as before, in \
    the first year.\nClerk, Waffle Mills, 2015-2019\nEDUCATION\nDiploma in finance, 2015\n";

/// Sends the text that 0.1.0 sent for the file, and leaves the manifest as 0.1.0 wrote it. Gives the task's id.
async fn run_as_released(user: &User, command: &str) -> String {
    user.write("cv.docx", RELEASED_TEXT);
    let id = user.run(command).await.exits(0).field("task_id");
    user.write("cv.docx", FILE);
    let Entry {
        path, input_commitment, salt, job_spec, submitter, executor, task_height, receipt_height, outcome, ..
    } = Folder::at(user.path("out")).entries().unwrap().into_values().next().unwrap();
    let line = serde_json::json!({
        "format": 1, "task_id": id, "path": path, "content_sha256": Sha256::of(FILE),
        "input_commitment": input_commitment, "truncated": false, "salt": salt, "job_spec": job_spec,
        "submitter": submitter, "executor": executor, "task_height": task_height, "receipt_height": receipt_height,
        "outcome": outcome, "cause": null,
    });
    fs::write(user.path("out/manifest.jsonl"), format!("{line}\n")).unwrap();
    id
}

#[tokio::test]
async fn a_file_whose_text_has_changed_keeps_its_task_whether_it_was_collected_or_only_sent() {
    for released in [COLLECT, SEND] {
        let (front, user) = offering(RESULT).await;
        let id = run_as_released(&user, released).await;
        assert_ne!(user.run(&format!("{SEND} --dry-run")).await.field("text"), RELEASED_TEXT);
        for again in [COLLECT.to_owned(), format!("{COLLECT} --redo")] {
            let ran = user.run(&again).await.exits(0);
            assert_eq!((ran.field("task_id"), ran.field("outcome")), (id.clone(), "VERIFIED".into()));
        }
        assert_eq!(tasks_on(&front.chain).await.len(), 1);
        assert_eq!(Folder::at(user.path("out")).entries().unwrap()[0].model.as_deref(), Some("scripted"));

        user.write("cv.docx", "An edited file");
        assert_ne!(user.run(SEND).await.exits(0).field("task_id"), id);
    }
}

#[tokio::test]
async fn a_file_that_the_manifest_knows_is_its_tasks_and_is_not_screened_on_a_text_that_was_never_sent() {
    let (_front, user) = offering(RESULT).await;
    let verify = format!("verify --json --input cv.docx {}", run_as_released(&user, SEND).await);
    for command in [COLLECT, &verify] {
        let report = &user.run(command).await.exits(0).lines()[0];
        let checks = [&report["input_integrity"]["status"], &report["content_screen"]["status"]];
        assert_eq!(checks, ["VERIFIED", "NOT_ASSESSED"]);
    }
    let manifest = user.path("out/manifest.jsonl");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("VERIFIED", "CONTENT_FLAGGED")).unwrap();
    fs::remove_dir_all(user.path("data/results/other-folders")).unwrap();
    user.run(&format!("{verify} --out out")).await.exits(12);
    user.run(&verify).await.exits(10);
    fs::write(&manifest, "damaged\n").unwrap();
    user.run(&format!("{verify} --out out")).await.exits(3).says("line 1 is damaged");
}

#[tokio::test]
async fn a_flag_on_a_text_that_is_not_at_hand_outlasts_every_later_check() {
    let (_front, user) = offering(RESULT).await;
    run_as_released(&user, COLLECT).await;
    let manifest = user.path("out/manifest.jsonl");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("VERIFIED", "CONTENT_FLAGGED")).unwrap();
    let saved = user.run(COLLECT).await.exits(12).field("result_file");
    user.write(&saved, "edited");
    user.run(COLLECT).await.exits(10);
    fs::remove_file(user.path(&saved)).unwrap();
    user.run(COLLECT).await.exits(12);
}

#[tokio::test]
async fn its_results_are_exported_once_the_node_has_given_their_commitments_and_can_be_forgotten() {
    let (_front, mut user) = offering(RESULT).await;
    let id = run_as_released(&user, COLLECT).await;
    fs::remove_dir_all(user.path("data/results/other-folders")).unwrap();
    let node = std::mem::replace(&mut user.rpc_url, NOWHERE.into());
    assert_eq!(user.run("export out").await.exits(4).stdout, "");
    for rpc_url in [node, NOWHERE.into()] {
        user.rpc_url = rpc_url;
        let row = &user.run("export out --json").await.exits(0).lines()[0];
        assert_eq!([&row["model"], &row["result"]["echo"]], ["scripted", "A note"]);
    }
    user.run("forget cv.docx").await.exits(0).says("add --out DIR");
    assert_eq!(user.run("export out --json").await.exits(0).stdout, "");
    user.run("forget cv.docx --out out").await.says(&id);
    assert_eq!(fs::read(user.path("out/manifest.jsonl")).unwrap(), b"");
}

#[tokio::test]
async fn a_new_version_of_the_default_profile_redoes_a_finished_file_only_when_it_is_asked_for() {
    let (front, user) = offering(RESULT).await;
    let id = run_as_released(&user, COLLECT).await;
    let first = note_profile();
    let mut spec = first.job.spec.clone();
    spec.profile.version = 2;
    let second = Profile::new(spec, "cv_text", &first.prompt, &first.schema).unwrap();
    front.memory().await.offer = Some((&second).into());

    assert_eq!(user.run(COLLECT).await.exits(0).field("task_id"), id);
    assert_ne!(user.run(&format!("{SEND} --profile note:v2")).await.exits(0).field("task_id"), id);
}

#[tokio::test]
async fn a_corrected_encoding_makes_a_new_task() {
    let (_front, user) = offering(RESULT).await;
    user.write("cv.docx", b"\xca\xe0\xf1\xe8\xf0");
    let id = user.run(&format!("{SEND} --encoding windows-1252")).await.exits(0).field("task_id");
    assert_ne!(user.run(&format!("{SEND} --encoding windows-1251")).await.exits(0).field("task_id"), id);
}
