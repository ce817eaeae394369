//! Our client against the model of Mbongo's front, honest and not.

use std::sync::Arc;

use crate::{
    mbongo_front::MbongoFront,
    support::{eventually, note_profile},
    upstream,
    user::{User, finish, tasks_on},
};

pub const RESULT: &str = r#"{"echo":"A note"}"#;
pub const SUBMIT: &str = "submit --dev --wait --json note.txt";

pub async fn offering(result: &str) -> (Arc<MbongoFront>, User) {
    let front = MbongoFront::start(result).await;
    front.memory().await.offer = Some((&note_profile()).into());
    let user = front.user();
    user.write("note.txt", "A note\n");
    (front, user)
}

#[tokio::test]
async fn without_an_offer_the_task_names_v3_and_a_missing_schema_is_no_success() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.offer = None;
    user.run(SUBMIT).await.exits(3).says("--executor");
    let submit = format!("{SUBMIT} --executor {}", front.executor.address());
    user.run(&format!("{submit} --profile cv-brief:v1")).await.exits(3).says("only kaayu-cv-extract:v3");
    let ran = user.run(&submit).await.exits(6).says("profile import");
    assert_eq!(ran.lines()[0]["result_integrity"]["status"], "VERIFIED");
    assert_eq!(std::fs::read_to_string(user.path(&ran.field("result_file"))).unwrap(), RESULT);
    user.run(&format!("{SUBMIT} --executor {}", "11".repeat(32))).await.exits(5).says("EXECUTOR_NOT_SERVED");
}

#[tokio::test]
#[ignore = "reads Mbongo's profiles and CV at $MBONGO_UPSTREAM"]
async fn mbongos_own_cv_is_verified_under_v3_with_the_vectors_commitment() {
    let empty = r#"{"certifications":[],"education":[],"experience":[],"languages":[],"location":"","seniority":"mid","skills":[],"summary":""}"#;
    let front = MbongoFront::start(empty).await;
    let user = front.user();
    user.write("note.txt", std::fs::read(upstream("front/synthetic-cv.txt")).unwrap());
    user.run(&format!("profile import {}", upstream("profiles").canonicalize().unwrap().display())).await.exits(0);
    let submit = format!("{SUBMIT} --executor {}", front.executor.address());
    let id = user.run(&submit).await.exits(0).field("task_id");
    user.run(&format!("verify {id}")).await.exits(0).says("OUTCOME=VERIFIED");
    user.run(&format!("{submit} --dry-run"))
        .await
        .says("af341a39acacdfbe9813a4424513d5f7c06abfd4564d732f7f8f352eac61e052");
    front.memory().await.result = RESULT.into();
    user.run(&submit).await.exits(11);
}

#[tokio::test]
async fn a_batch_stays_under_64_uploads_and_outlasts_a_front_that_forgets() {
    let (front, user) = offering(RESULT).await;
    (0..70).for_each(|number| user.write(&format!("notes/{number}.txt"), format!("Note {number}")));
    front.memory().await.restarts_ahead = 1;
    user.run("submit --dev --wait notes").await.exits(0).says("70 VERIFIED");
    assert_eq!(tasks_on(&front.chain).await.len(), 70);
    assert!(front.memory().await.most_uploads <= 32);
}

#[tokio::test]
async fn a_front_without_an_offer_never_has_over_8_unfinished_and_early_results_are_saved() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.offer = None;
    front.memory().await.idle = true;
    let send = format!("submit --dev --json --out out notes --executor {}", front.executor.address());
    (2..10).for_each(|number| user.write(&format!("notes/{number}.txt"), format!("Note {number}")));
    user.run(&send).await.exits(0).says("8 REGISTERED");
    // These come first by name, and must wait for the tasks of the run before.
    (0..2).for_each(|number| user.write(&format!("notes/{number}.txt"), format!("Note {number}")));
    let running = user.spawn(&send);
    for _ in 0..2 {
        front.finish_oldest().await;
        eventually("the next task", async || (front.memory().await.waiting.len() >= 8).then_some(())).await;
    }
    let ran = finish(running).await.exits(0).says("10 REGISTERED");
    assert_eq!(ran.lines().iter().filter(|line| line["result_file"].is_string()).count(), 2);
    assert_eq!(front.memory().await.most_waiting, 8);
}

#[tokio::test]
async fn a_task_forgotten_while_it_waits_is_delivered_again() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.idle = true;
    let running = user.spawn(SUBMIT);
    let manifest = user.path("data/results/manifest.jsonl");
    eventually("registration", async || std::fs::read_to_string(&manifest).ok()?.find("REGISTERED")).await;
    let mut memory = front.memory().await;
    memory.idle = false;
    memory.restart();
    drop(memory);
    finish(running).await.exits(0);
    assert_eq!(tasks_on(&front.chain).await.len(), 1);
}

#[tokio::test]
async fn a_result_lost_in_a_restart_counts_as_expired_and_is_redone_on_request() {
    let (front, user) = offering(RESULT).await;
    let id = user.run("submit --dev --json --out out note.txt").await.exits(0).field("task_id");
    eventually("the receipt", async || user.run(&format!("status {id}")).await.stdout.find("completed")).await;
    front.memory().await.restart();
    user.run(&format!("verify {id}")).await.exits(5).says("TASK_NOT_REGISTERED");
    user.run("submit --wait --out out note.txt").await.exits(8).says("OUTCOME=RESULT_EXPIRED");
    assert_ne!(user.run("submit --wait --json --redo --out out note.txt").await.exits(0).field("task_id"), id);
}

#[tokio::test]
async fn each_fault_of_a_result_has_mbongos_exit_status() {
    let (front, user) = offering(RESULT).await;
    let verify = format!("verify {}", user.run(SUBMIT).await.exits(0).field("task_id"));
    user.run(&format!("{verify} --executor {}", "11".repeat(32))).await.exits(10).says("expected executor");
    for (served, status, words) in [
        (Ok(RESULT.replace("note", "forged")), 10, "OUTCOME=VERIFICATION_FAILED"),
        (Ok("x".repeat(8_001)), 4, "8000 bytes"),
        (Err((409, "RESULT_NOT_READY")), 6, "OUTCOME=NOT_READY"),
        (Err((410, "RESULT_EXPIRED")), 8, "OUTCOME=RESULT_EXPIRED"),
        (Err((404, "TASK_NOT_FOUND")), 5, "TASK_NOT_FOUND"),
        (Err((500, "RESULT_UNAVAILABLE")), 5, "RESULT_UNAVAILABLE"),
        (Err((500, "\x1b[2J")), 5, "HTTP_500"),
    ] {
        front.memory().await.served = Some(served);
        assert!(
            !user.run(&format!("{verify} --show-result")).await.exits(status).says(words).stdout.contains("forged")
        );
    }
}

#[tokio::test]
async fn a_receipted_result_that_breaks_the_schema_or_is_not_canonical_exits_11() {
    for result in [r#"{"echo":7}"#, r#"{"echo": "spaced"}"#, "no JSON"] {
        let (_front, user) = offering(result).await;
        let report = &user.run(SUBMIT).await.exits(11).lines()[0];
        assert_eq!([&report["result_integrity"]["status"], &report["outcome"]], ["VERIFIED", "SCHEMA_FAILED"]);
    }
}

#[tokio::test]
async fn nothing_goes_on_chain_for_a_host_that_alters_the_input_or_its_profile() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.alters_inputs = true;
    user.run(SUBMIT).await.exits(10);
    front.memory().await.offer.as_mut().unwrap().prompt.push_str("And one more thing.");
    user.run(SUBMIT).await.exits(3).says("does not match its digest");
    assert_eq!(tasks_on(&front.chain).await, []);
}
