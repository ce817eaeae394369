//! Folders against our own host: one task and one result for each file, whatever is interrupted.

use std::{collections::HashSet, fs, io::Write, time::Instant};

use mbongo_worker::client::{
    Outcome,
    manifest::{Entry, Folder},
};

use crate::{
    support::{Act, Config, TestHost, eventually},
    user::{User, finish, tasks_on},
};

const SUBMIT: &str = "submit --dev --wait --json --out out notes";

async fn world(config: Config, files: usize) -> (TestHost, User) {
    let host = TestHost::with(config).await;
    let user = User::of(&host);
    (0..files).for_each(|number| user.write(&format!("notes/{number}/cv.txt"), format!("Note {number}")));
    (host, user)
}

fn manifest(user: &User) -> Vec<Entry> {
    Folder::at(user.path("out")).entries().unwrap().into_values().collect()
}

async fn until_on_chain(host: &TestHost, tasks: usize) {
    eventually("tasks", async || (tasks_on(&*host.chain).await.len() >= tasks).then_some(())).await;
}

async fn assert_one_task_and_result_each(host: &TestHost, user: &User, files: usize) {
    let entries = manifest(user);
    let on_chain: HashSet<_> = tasks_on(&*host.chain).await.into_iter().collect();
    assert_eq!((entries.len(), on_chain), (files, entries.iter().map(|entry| entry.task_id).collect()));
    for entry in entries {
        assert_eq!(entry.outcome, Some(Outcome::Verified));
        assert!(entry.task_height.is_some() && entry.receipt_height >= entry.task_height);
        let result = fs::read_to_string(Folder::at(user.path("out")).result_path(&entry)).unwrap();
        assert_eq!(result, format!(r#"{{"echo":"{}\u000a"}}"#, fs::read_to_string(&entry.path).unwrap()));
    }
}

#[tokio::test]
async fn bad_files_are_named_and_the_others_carry_on() {
    let (host, user) = world(Config::default(), 3).await;
    user.write("notes/latin.txt", b"Caf\xe9");
    user.write("notes/long.txt", "word ".repeat(3_000));
    user.write("notes/photo.jpg", "not looked at");
    user.write("notes/.hidden.txt", "not looked at");
    let ran = user.run(&format!("{SUBMIT} notes/0/cv.txt")).await.exits(3);
    ran.says("latin.txt: not sent").says("--truncate").says("3 VERIFIED, 2 INPUT_REFUSED, 1 SKIPPED");
    assert_one_task_and_result_each(&host, &user, 3).await;
    assert!(!fs::read_to_string(user.path("out/manifest.jsonl")).unwrap().contains("Note"));
}

#[tokio::test]
async fn a_batch_killed_again_and_again_makes_no_second_task() {
    let (host, user) = world(Config::default(), 40).await;
    for tasks in [1, 10, 25] {
        let mut running = user.spawn(&format!("{SUBMIT} --window 4"));
        until_on_chain(&host, tasks).await;
        running.kill().await.unwrap();
        let mut manifest = fs::File::options().append(true).open(user.path("out/manifest.jsonl")).unwrap();
        manifest.write_all(br#"{"format":1,"task_"#).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(user.run(SUBMIT).await.exits(0).lines().len(), 40);
    }
    assert_one_task_and_result_each(&host, &user, 40).await;
    assert_eq!(fs::read_to_string(user.path("out/manifest.jsonl")).unwrap().lines().count(), 40);
}

#[tokio::test]
async fn two_runs_of_one_batch_at_once_share_their_tasks() {
    let (host, user) = world(Config::default(), 10).await;
    host.fund(&user.key()).await;
    let (first, second) = tokio::join!(user.run(SUBMIT), user.run(SUBMIT));
    first.exits(0);
    second.exits(0);
    assert_one_task_and_result_each(&host, &user, 10).await;
}

#[tokio::test]
async fn a_batch_rides_out_host_restarts_and_a_small_queue() {
    let mut config = Config::default();
    config.front.limits.queue_per_submitter = 6;
    let (mut host, user) = world(config, 40).await;
    let running = user.spawn(&format!("{SUBMIT} --window 8"));
    for tasks in [1, 12, 30] {
        until_on_chain(&host, tasks).await;
        host.restart().await;
    }
    finish(running).await.exits(0);
    assert_one_task_and_result_each(&host, &user, 40).await;
}

#[tokio::test]
async fn only_redo_or_a_changed_file_makes_a_new_task() {
    let (host, user) = world(Config::default(), 3).await;
    host.engine.on_text(|text| if text.contains("Note 1") { Act::Say("{}".into()) } else { Act::INSTANT });
    user.run("submit --dev notes").await.exits(0).says("3 REGISTERED");
    user.run("submit --wait notes").await.exits(7).says("2 VERIFIED, 1 TASK_FAILED");
    host.engine.on_text(|_| Act::INSTANT);
    user.run("submit --wait ./notes/").await.exits(7);
    assert_eq!(tasks_on(&*host.chain).await.len(), 3);
    user.run("submit --wait --redo notes").await.exits(0).says("3 VERIFIED");
    assert_eq!(tasks_on(&*host.chain).await.len(), 4);
    user.write("notes/0/cv.txt", "Another note");
    user.write("notes/2/cv.txt", "\u{feff}Note 2\r\n");
    user.run("submit --wait notes").await.exits(0);
    assert_eq!(tasks_on(&*host.chain).await.len(), 5);
}

#[tokio::test]
async fn a_damaged_manifest_stops_the_batch_rather_than_repeat_its_tasks() {
    let (host, user) = world(Config::default(), 2).await;
    user.write("out/manifest.jsonl", "not an entry\n");
    user.run(SUBMIT).await.exits(3).says("line 1 is damaged");
    assert_eq!(tasks_on(&*host.chain).await, []);
}

#[tokio::test]
async fn a_manifest_that_an_editor_saved_is_read_whole_or_refused_with_the_cause() {
    let (host, user) = world(Config::default(), 2).await;
    user.run(SUBMIT).await.exits(0);
    let manifest = std::fs::read_to_string(user.path("out/manifest.jsonl")).unwrap();
    user.write("out/manifest.jsonl", format!("\u{feff}{}", manifest.replace('\n', "\r\n")));
    user.run(SUBMIT).await.exits(0);
    user.write("out/manifest.jsonl", manifest.replace('\n', "\r"));
    user.run(SUBMIT).await.exits(3).says("bare CR");
    assert_eq!(tasks_on(&*host.chain).await.len(), 2);
    user.write("out/manifest.jsonl", &manifest[..manifest.len() - 40]);
    user.run("export out").await.says("cut short");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes one or two minutes"]
async fn two_thousand_files_go_through_at_default_limits() {
    let (host, user) = world(Config::default(), 2_000).await;
    for run in ["first", "second"] {
        let started = Instant::now();
        finish(user.spawn(SUBMIT)).await.exits(0).says("2000 VERIFIED");
        println!("{run} run: {:.1?}", started.elapsed());
    }
    assert_one_task_and_result_each(&host, &user, 2_000).await;
}
