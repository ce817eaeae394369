//! `journal list`, `show` and `tail`, and the way to a running, starting or stopped host.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use mbongo_worker::{
    admin::{Socket, view::time},
    chain::Key,
    data_dir::DataDir,
    journal::State,
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    Eventful, command, events, listed, run, shown,
    support::{Config, PATIENCE, TestHost},
    with_keys_of,
};

#[tokio::test(flavor = "multi_thread")]
async fn show_gives_every_attempt_and_reads_the_same_from_a_running_and_a_stopped_host() {
    let Eventful { mut host, retried, parked, .. } = Eventful::start().await;
    let words = format!("journal show {retried:.10}");
    let (text, task) = (run(&host.data_dir, &words).await.ok(), shown(&host.data_dir, retried).await);
    assert_eq!((&task["task_id"], &task["state"]), (&json!(retried), &json!("anchored")));
    let attempts = task["attempts"].as_array().unwrap();
    let told =
        |attempt: &Value| json!([attempt["number"], attempt["failure_code"], attempt["cause"], attempt["generation"]]);
    assert_eq!(
        attempts.iter().map(told).collect::<Vec<_>>(),
        [json!([1, "INFERENCE_FAILED", "engine exited: signal 9", 1]), json!([2, null, null, 2])]
    );
    assert!(attempts.iter().all(|attempt| attempt["duration_ms"].is_u64()));
    let mut timeline = events(&task).into_iter();
    for step in
        ["seen", "attempt_started", "engine_exited", "engine_started", "result_committed", "receipt_sent", "anchored"]
    {
        assert!(timeline.any(|event| event == step), "{step} is out of place in {:?}", events(&task));
    }
    assert!(text.contains("engine exited: signal 9") && text.contains("receipt anchored in block"), "{text}");
    assert!(shown(&host.data_dir, parked).await["hint"].as_str().unwrap().contains("token budget"));

    assert_eq!(fs::metadata(host.data_dir.admin_socket()).unwrap().permissions().mode() & 0o777, 0o600);
    host.stop().await;
    assert_eq!(shown(&host.data_dir, retried).await, task);
    assert_eq!(run(&host.data_dir, &words).await.ok(), text);
}

#[tokio::test(flavor = "multi_thread")]
async fn list_filters_by_state_code_submitter_and_time() {
    let Eventful { host, retried, parked, cancelled, stuck, queued } = Eventful::start().await;
    let other = Key::from_seed([7; 32]);
    host.fund(&other).await;
    let theirs = host.submit_all(&other, &host.config.profiles[0], &["theirs"]).await[0];
    let middle = time(host.journal().task(stuck).unwrap().unwrap().seen_at_ms);
    for (flags, expected) in [
        (String::new(), vec![theirs, queued, cancelled, stuck, parked, retried]),
        ("--limit 2".into(), vec![theirs, queued]),
        ("--state queued".into(), vec![theirs, queued]),
        ("--code inference_failed".into(), vec![retried]),
        ("--code OUTPUT_NOT_JSON --state anchored".into(), vec![]),
        (format!("--submitter {}", other.address()), vec![theirs]),
        (format!("--since {middle}"), vec![theirs, queued, cancelled, stuck]),
        (format!("--since 1h --until {middle}"), vec![parked, retried]),
    ] {
        assert_eq!(listed(&host.data_dir, &flags).await, expected, "{flags}");
    }
    assert!(run(&host.data_dir, "journal list -n 2").await.stderr.contains("--limit shows more"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_listing_goes_on_past_one_page_and_a_prefix_must_name_one_task() {
    let host = TestHost::start().await;
    let (submitter, profile) = (Key::dev_funder(), &host.config.profiles[0]);
    let tasks: Vec<_> = (0..300).map(|_| host.task_for(&submitter, profile, "note")).collect();
    host.commit(&submitter, &tasks).await;
    let mut ids: Vec<_> = tasks.iter().map(|task| task.id()).collect();
    host.until(ids[299], State::Seen).await;
    let mut found = listed(&host.data_dir, "--limit 1000").await;
    found.sort();
    ids.sort();
    assert_eq!(found, ids);

    let twin = ids.windows(2).find(|pair| pair[0].0[0] == pair[1].0[0]).unwrap()[0];
    run(&host.data_dir, &format!("journal show {twin:.2}")).await.fails_with("more than one task");
    run(&host.data_dir, &format!("journal show 0x{}", format!("{twin:.15}").to_uppercase())).await.ok();
    run(&host.data_dir, &format!("journal show {}", "0".repeat(30))).await.fails_with("no task's id begins");
    run(&host.data_dir, "journal show resume.pdf").await.fails_with("hex digits");
}

#[tokio::test]
async fn looking_at_an_empty_folder_leaves_it_empty() {
    let folder = tempfile::tempdir().unwrap();
    for words in ["journal list", "journal show ab", "journal tail", "journal check", "task cancel ab", "drain"] {
        run(&DataDir::at(folder.path()), words).await.fails_with("holds no journal");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_too_deep_for_a_socket_path_is_reached_across_restarts() {
    let mut host = TestHost::start().await;
    host.stop().await;
    host.data_dir = with_keys_of(&host.data_dir, &host.data_dir.path().join("deep".repeat(40)));
    host.restart().await;
    let id = host.submit("note").await;
    host.restart().await;
    assert_eq!(listed(&host.data_dir, "").await, [id]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_command_waits_for_a_host_that_is_still_starting() {
    let host = TestHost::stopped(Config::default()).await;
    let journal = host.data_dir.open_journal().await.unwrap();
    let early = Socket::bind(&host.data_dir).unwrap();
    let start = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        drop(early);
        tokio::time::sleep(Duration::from_millis(300)).await;
        host.config.boot(&host.data_dir, journal, host.chain.clone(), &host.engine).await.unwrap()
    };
    let (tasks, started) = tokio::join!(listed(&host.data_dir, ""), start);
    assert!(tasks.is_empty());
    started.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn tail_prints_each_record_once_across_a_restart() {
    let mut host = TestHost::start().await;
    let mut tail = command(&host.data_dir, "journal tail --json").spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    for _ in 0..2 {
        let id = host.submit("note").await;
        let mut printed = Vec::new();
        while printed.last() != Some(&json!("anchored")) {
            let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
            let moment: Value = serde_json::from_str(&line).unwrap();
            printed.extend((!moment["task_id"].is_null()).then(|| moment["event"].clone()));
        }
        let records = host.journal().history(id).unwrap().unwrap().records;
        assert_eq!(printed, records.iter().map(|record| <&str>::from(&record.event)).collect::<Vec<_>>());
        host.restart().await;
    }
}
