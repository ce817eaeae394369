//! A batch that is run again after the host has moved on: retried a task, deleted a result or forgotten both.

use mbongo_worker::files;

use crate::{
    mbongo::{RESULT, offering},
    support::eventually,
    user::tasks_on,
};

const SEND: &str = "submit --dev --json --out out note.txt";

#[tokio::test]
async fn a_task_that_the_host_has_forgotten_is_expired_or_stays_failed_and_the_batch_goes_on() {
    for (gave_up, status, counts) in
        [(false, 8, "1 RESULT_EXPIRED, 1 REGISTERED"), (true, 7, "1 REGISTERED, 1 TASK_FAILED")]
    {
        let (front, user) = offering(RESULT).await;
        front.memory().await.idle = true;
        front.memory().await.gave_up = gave_up;
        let id = user.run(SEND).await.field("task_id");
        front.memory().await.forgotten.push(id.parse().unwrap());
        front.memory().await.gave_up = false;
        user.write("new.txt", "Another note");
        user.run(&format!("{SEND} new.txt")).await.exits(status).says(counts);
        user.run(&format!("{SEND} new.txt --redo")).await.exits(0).says("2 REGISTERED");
        assert_eq!(tasks_on(&front.chain).await.len(), 3);
    }
}

#[tokio::test]
async fn redo_leaves_a_failed_task_that_the_operator_has_retried() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.idle = true;
    front.memory().await.gave_up = true;
    let id = user.run(SEND).await.exits(7).field("task_id");
    front.memory().await.gave_up = false;
    assert_eq!(user.run(&format!("{SEND} --redo")).await.exits(0).field("task_id"), id);
}

#[tokio::test]
async fn redo_without_wait_finds_a_result_that_expired_unseen() {
    let (front, user) = offering(RESULT).await;
    let id = user.run(SEND).await.exits(0).field("task_id");
    eventually("the receipt", async || user.run(&format!("status {id}")).await.stdout.find("completed")).await;
    front.memory().await.served = Some(Err((410, "RESULT_EXPIRED")));
    assert_ne!(user.run(&format!("{SEND} --redo")).await.exits(0).field("task_id"), id);
}

#[tokio::test]
async fn a_saved_result_is_assessed_again_rather_than_reported_expired() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.offer = None;
    let collect = format!("{SEND} --wait --executor {}", front.executor.address());
    let id = user.run(&collect).await.exits(6).field("task_id");
    front.memory().await.restart();
    let again = user.run(&format!("{collect} --redo")).await.exits(6);
    assert_eq!(again.field("task_id"), id);
    assert_eq!(again.lines()[0]["result_integrity"]["status"], "VERIFIED");
}

#[tokio::test]
async fn a_saved_result_that_was_edited_is_neither_verified_nor_shown() {
    for (flags, edited) in [("--wait --show-result", r#"{"echo":"forged"}"#), ("--show-result", r#"{"ec"#)] {
        let (_front, user) = offering(RESULT).await;
        let saved = user.run(&format!("{SEND} --wait")).await.exits(0).field("result_file");
        user.write(&saved, edited);
        assert!(!user.run(&format!("{SEND} {flags}")).await.exits(10).stdout.contains("forged"));
        std::fs::remove_file(user.path(&saved)).unwrap();
        user.run(&format!("{SEND} --wait")).await.exits(0);
    }
}

#[tokio::test]
async fn what_a_killed_run_left_half_written_is_swept_and_the_users_own_files_stay() {
    let (_front, user) = offering(RESULT).await;
    user.write("out/job-specs/.own", "mine");
    let abandon = |folder| files::stage_in(&user.path(folder)).unwrap().into_temp_path().keep().unwrap();
    let left = ["out", "out/job-specs"].map(abandon);
    user.run(SEND).await.exits(0);
    assert!(!left.iter().any(|path| path.exists()) && user.path("out/job-specs/.own").exists());
}
