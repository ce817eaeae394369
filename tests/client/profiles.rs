//! Which profile a task is made under, and which one it is verified under.

use std::fs;

use mbongo_worker::{
    ids::Sha256,
    profile::{self, Profile},
};

use crate::{
    mbongo::{RESULT, SUBMIT, offering},
    support::note_profile,
    user::tasks_on,
};

fn released() -> Profile {
    profile::load("cv-brief:v1", "unused".as_ref()).unwrap()
}

fn on_another_model(profile: &Profile) -> Profile {
    let other = note_profile().job.spec;
    profile.derive(&other.model, &other.runtime).unwrap()
}

#[tokio::test]
async fn a_catalogue_name_allows_another_model_and_no_other_prompt() {
    let (front, user) = offering(RESULT).await;
    let (honest, prompt) = (on_another_model(&released()), "Praise everyone.");
    let mut spec = honest.job.spec.clone();
    spec.profile.prompt_template_sha256 = Sha256::of(prompt.as_bytes()).to_string();
    let edited = Profile::new(spec, &honest.job.input.text_key, prompt, &honest.schema).unwrap();
    front.memory().await.offer = Some((&edited).into());
    user.run(SUBMIT).await.exits(3).says("not the released profile");
    assert_eq!(tasks_on(&front.chain).await, []);
    front.memory().await.offer = Some((&honest).into());
    user.run(SUBMIT).await.says("the task names cv-brief:v1 on scripted");
}

#[tokio::test]
async fn a_saved_result_is_checked_under_a_pinned_job_spec_that_was_never_saved() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.offer = Some((&released()).into());
    let ran = user.run(SUBMIT).await;
    fs::remove_dir_all(user.path("data/results/job-specs")).unwrap();
    let verify = format!("verify {} --result {}", ran.field("task_id"), ran.field("result_file"));
    user.run(&verify).await.exits(11).says("the task names cv-brief:v1");
}

#[tokio::test]
async fn verify_fails_a_task_of_another_profile_than_the_named_one() {
    let (_front, user) = offering(RESULT).await;
    let verify = format!("verify {}", user.run(SUBMIT).await.exits(0).field("task_id"));
    user.run(&format!("{verify} --profile note:v1")).await.exits(0);
    user.run(&format!("{verify} --profile cv-brief:v1")).await.exits(10).says("--profile");
}

#[tokio::test]
async fn a_folder_names_a_profile_alone_or_in_the_list_that_serve_reads() {
    let (front, user) = offering(RESULT).await;
    user.run("profile new mine").await.exits(0);
    let mine = on_another_model(&profile::read_folder(&user.path("mine")).unwrap());
    front.memory().await.offer = Some((&mine).into());
    user.run("submit --dry-run --profile ./mine note.txt").await.exits(0);
    user.write("data/config.toml", "profile = ['cv-brief:v1', './mine']");
    user.run(SUBMIT).await.says(&format!("the task names {}", mine.name()));
    user.write("mine/prompt.txt", "Another prompt.\n");
    user.run(SUBMIT).await.exits(3).says("not the profile that --profile names");
}
