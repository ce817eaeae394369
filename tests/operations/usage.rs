//! `usage`, clients' names, and shortened addresses.

use std::fs;

use mbongo_worker::{
    admin::view::time,
    chain::Key,
    data_dir::DataDir,
    ids::{Address, Commitment},
    journal::{Change, Event, Party, State},
};
use serde_json::{Value, json};

use crate::{
    listed, run, shown,
    support::{
        Config, TestHost, note_profile, profile,
        staged::{HOUR_MS, Life},
    },
    with_keys_of,
};

const ACME: Address = Address([0xab; 32]);
const OTHER: Address = Address([0xac; 32]);

/// These fields of each row.
async fn usage(data_dir: &DataDir, flags: &str, fields: &str) -> Value {
    let rows = run(data_dir, &format!("usage --json {flags}")).await.json();
    rows.iter().map(|row| fields.split(' ').map(|field| row[field].clone()).collect::<Value>()).collect()
}

/// A stopped host that has served `note:v1`.
async fn stopped() -> TestHost {
    let mut host = TestHost::start().await;
    host.stop().await;
    host
}

#[tokio::test(flavor = "multi_thread")]
async fn a_profile_keeps_its_name_and_its_row_when_it_is_not_served_any_more() {
    let memo = profile("memo", "memo-input:v1", "text");
    let mut host = TestHost::with(Config { profiles: vec![note_profile(), memo.clone()], ..Config::default() }).await;
    let client = Key::dev_funder();
    let mut ids = host.submit_all(&client, &memo, &["one", "two"]).await;
    ids.push(host.submit("three").await);
    let mut tokens = Vec::new();
    for id in &ids {
        tokens.push(host.until(*id, State::Anchored).await.attempts[0].usage.unwrap());
    }
    let [one, two, three] = tokens[..] else { panic!("three tasks") };
    let fields = "submitter profile model tasks input_tokens output_tokens complete";
    let expected = json!([
        [
            client.address(),
            "memo:v1",
            "scripted",
            2,
            one.input_tokens + two.input_tokens,
            one.output_tokens + two.output_tokens,
            true
        ],
        [client.address(), "note:v1", "scripted", 1, three.input_tokens, three.output_tokens, true],
    ]);
    assert_eq!(usage(&host.data_dir, "", fields).await, expected);

    host.config.profiles.pop();
    host.config.pinning.repin = true;
    host.restart().await;
    host.stop().await;
    let export = host.data_dir.path().join("export.jsonl").display().to_string();
    run(&host.data_dir, &format!("journal export {export}")).await.ok();
    let restored = with_keys_of(&host.data_dir, &host.data_dir.path().join("restored"));
    run(&restored, &format!("journal import {export}")).await.ok();
    for data_dir in [&host.data_dir, &restored] {
        assert_eq!(usage(data_dir, "", fields).await, expected);
        assert!(run(data_dir, "journal list").await.ok().contains("memo:v1  scripted"));
        let task = shown(data_dir, ids[0]).await;
        assert_eq!(json!([task["profile"], task["model"]]), json!(["memo:v1", "scripted"]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_task_counts_once_in_one_span_and_what_is_unknown_is_said() {
    let host = stopped().await;
    let (journal, data_dir) = (host.data_dir.open_journal().await.unwrap(), &host.data_dir);
    let at = |hour: u64| Life::queued(ACME, &note_profile(), hour * HOUR_MS);
    let oldest = at(1).anchored().write(&journal).await;
    at(2).killed().anchored().write(&journal).await;
    at(2).cut_off().then(Event::Retried).cut_off().write(&journal).await;
    let cancelled = at(2).running().after(500).then(Event::Cancelled { by: Party::Submitter }).write(&journal).await;
    at(3).write(&journal).await;
    Life::seen(ACME, &note_profile(), HOUR_MS).write(&journal).await;
    let elsewhere = Event::Anchored { height: 1, commitment: Commitment::default() };
    Life::seen(OTHER, &note_profile(), 3 * HOUR_MS).then(elsewhere).write(&journal).await;
    drop(journal);

    let fields = "tasks anchored parked cancelled unfinished input_tokens output_tokens failed_attempts engine_seconds";
    let second_hour = "--since 1970-01-01T02:00:00Z --until 1970-01-01T03:00:00Z";
    assert_eq!(usage(data_dir, second_hour, fields).await, json!([[3, 1, 1, 1, 0, 1400, 240, 3, 36.5]]));
    assert_eq!(usage(data_dir, "", "tasks unfinished complete").await, json!([[5, 1, true], [1, 0, false]]));
    assert!(run(data_dir, "usage").await.stderr.contains("the tokens of 1 anchored tasks are unknown"));
    run(data_dir, "usage --since 1h --until 2h").await.fails_with("later than");
    assert_eq!(listed(data_dir, "--failed").await.len(), 2);
    assert_eq!(listed(data_dir, "--code INFERENCE_FAILED").await.len(), 1);
    assert!(!run(data_dir, &format!("journal show {cancelled}")).await.ok().contains("INFERENCE_FAILED"));

    let journal = data_dir.open_journal().await.unwrap();
    journal.write(vec![Change::Forget(oldest, journal.task(oldest).unwrap().unwrap().version)]).await.unwrap();
    drop(journal);
    let since = format!("--since {}", time(HOUR_MS + 1));
    assert!(run(data_dir, "usage").await.stderr.contains(&format!("complete with {since}")));
    assert_eq!(usage(data_dir, "--submitter abab", "tasks complete").await, json!([[4, false]]));
    assert_eq!(usage(data_dir, &format!("--submitter abab {since}"), "tasks complete").await, json!([[4, true]]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submitter_goes_by_name_or_first_digits_and_a_name_stays_text_in_csv() {
    let host = stopped().await;
    let (journal, data_dir) = (host.data_dir.open_journal().await.unwrap(), &host.data_dir);
    let mut ids = Vec::new();
    for submitter in [ACME, OTHER] {
        ids.push(Life::queued(submitter, &note_profile(), HOUR_MS).cut_off().write(&journal).await);
    }
    drop(journal);
    let name = |entries: String| fs::write(data_dir.path().join("config.toml"), format!("client_name = {entries}"));
    name(format!(r#"["Acme={ACME}", '=HYPERLINK("x","y")={OTHER}']"#)).unwrap();

    for known_as in ["acme".to_owned(), format!("{ACME:.12}"), ACME.to_string()] {
        assert_eq!(listed(data_dir, &format!("--submitter {known_as}")).await, [ids[0]]);
    }
    let account = format!("--rpc-url {} --rest-url {}", host.devnet.rpc_url, host.devnet.rest_url);
    for address in [OTHER, host.executor.address()] {
        assert!(run(data_dir, &format!("account {address:.12} {account}")).await.stdout.contains(&address.to_string()));
    }
    for words in ["journal list", "usage", "task retry"] {
        run(data_dir, &format!("{words} --submitter a")).await.fails_with(&format!("among them:\n{ACME}\n{OTHER}"));
        run(data_dir, &format!("{words} --submitter ad")).await.fails_with("no known address begins with ad");
    }
    assert_eq!(run(data_dir, "task retry --submitter ac").await.ok().trim(), format!("{}  queued", ids[1]));

    let csv = run(data_dir, "usage --csv").await.ok();
    let [header, acme, other] = csv.lines().collect::<Vec<_>>()[..] else { panic!("{csv}") };
    assert!(
        header.starts_with(r#""submitter","name","profile","model","tasks","input_tokens","output_tokens","#),
        "{header}"
    );
    assert!(acme.starts_with(&format!(r#""{ACME}","Acme","note:v1","scripted","1","700","120","#)), "{acme}");
    assert!(other.starts_with(&format!(r#""{OTHER}","'=HYPERLINK(""x"",""y"")","note:v1""#)), "{other}");
    assert_eq!(run(data_dir, "usage --csv --since 1h").await.ok().trim(), header);

    name(format!(r#"["Acme={ACME}", "Apex={ACME}"]"#)).unwrap();
    run(data_dir, "usage").await.fails_with("two names");
}
