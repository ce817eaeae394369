//! `reload` and SIGHUP, on the real binary.

use std::fs;

use mbongo_worker::{chain::Key, client::FrontClient, files, ids::TaskId, protocol::Watch};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::{
    command, json_lines,
    provider::Provider,
    support::process::{Log, Process, signal},
};

fn allowing(keys: &[&Key]) -> String {
    format!("allow = {:?}\n", keys.iter().map(|key| key.address().to_string()).collect::<Vec<_>>())
}

#[track_caller]
fn assert_refused(outcome: Result<TaskId, impl ToString>, code: &str) {
    let said = outcome.map_err(|error| error.to_string()).unwrap_err();
    assert!(said.contains(code), "{said}");
}

/// The preset of each of a task's attempts.
fn presets(task: &Value) -> Vec<&Value> {
    task["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["preset"]).collect()
}

/// The status and the finding of each of `doctor`'s lines about reloading.
async fn doctor(provider: &Provider) -> Vec<String> {
    let node = format!("--rpc-url {} --rest-url {}", provider.site.devnet.rpc_url, provider.site.devnet.rest_url);
    let checks = json_lines(&provider.run(&format!("doctor --json {node}")).await.stdout);
    let about_reloading = checks.iter().filter(|check| check["check"] == "reload");
    let line = |check: &Value| format!("{}: {}", check["status"].as_str().unwrap(), check["found"].as_str().unwrap());
    about_reloading.map(|check| line(check).replace(provider.config_file().to_str().unwrap(), "FILE")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hangup_swaps_keys_and_profiles_around_a_running_attempt() {
    let (old_key, new_key) = (Key::dev_funder(), Key::from_seed([7; 32]));
    let mut provider = Provider::with(&allowing(&[&old_key])).await;
    provider.site.fund(&new_key).await;
    let note = provider.terms("note:v1").await;
    assert_refused(provider.submit(&new_key, &note, "early").await, "SUBMITTER_NOT_ALLOWED");
    provider.engine.hanging.lock().unwrap().insert("slow".into());
    let running = provider.submit(&old_key, &note, "slow").await.unwrap();
    let queued = provider.submit(&old_key, &note, "waits").await.unwrap();
    provider.until(running, "running").await;

    provider.configure(&["memo"], &allowing(&[&new_key]));
    let mark = provider.log.mark();
    signal(provider.pid(), Signal::SIGHUP);
    provider.log.wait(mark, "settings reloaded").await;
    provider.engine.hanging.lock().unwrap().clear();

    assert_eq!(provider.offered().await, ["memo:v1"]);
    let memo = provider.terms("memo:v1").await;
    assert_refused(provider.submit(&old_key, &memo, "late").await, "SUBMITTER_NOT_ALLOWED");
    assert_refused(provider.submit(&new_key, &note, "late").await, "UNSUPPORTED_EXECUTION_SPEC");
    let added = provider.submit(&new_key, &memo, "new").await.unwrap();
    for id in [running, queued, added] {
        assert_eq!(presets(&provider.until(id, "anchored").await).len(), 1);
    }
    let told = "settings reloaded; changed: allow, profile, memo:v1 added, note:v1 retired";
    assert_eq!(provider.journalled("reloaded").await, [told]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_profile_without_a_policy_gets_an_engine_with_an_exact_cache() {
    let mut provider = Provider::stopped().await;
    provider.configure(&["cv-brief:v1"], "");
    provider.start("").await;
    assert!(provider.log.wait(0, "engine ready").await.contains("preset=lean"));

    provider.configure(&["cv-brief:v1", "note"], "");
    assert_eq!(provider.reload().await["added_profiles"], json!(["note:v1"]));
    let id = provider.submit(&Key::dev_funder(), &provider.terms("note:v1").await, "text").await.unwrap();
    assert_eq!(presets(&provider.until(id, "anchored").await), ["exact"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retired_profile_finishes_and_verifies_after_a_restart_without_its_files() {
    let (mut provider, key) = (Provider::with("").await, Key::dev_funder());
    provider.engine.hanging.lock().unwrap().insert("slow".into());
    let id = provider.submit(&key, &provider.terms("note:v1").await, "slow").await.unwrap();
    provider.configure(&["memo"], "");
    assert_eq!(provider.reload().await["retired_profiles"], json!(["note:v1"]));
    provider.stop().await;
    provider.engine.hanging.lock().unwrap().clear();
    fs::remove_dir_all(provider.path("note")).unwrap();

    provider.configure(&["memo", "third"], "");
    provider.start("").await;
    assert_eq!(provider.offered().await, ["memo:v1", "third:v1"]);
    provider.until(id, "anchored").await;

    provider.stop().await;
    provider.start("").await;
    files::write_atomic(&provider.data_dir().client_key(), "aa".repeat(32).as_bytes()).unwrap();
    let (front, node) = (&provider.url, &provider.site.devnet);
    let verify = format!(
        "verify {id} --profile note:v1 --json --front-url {front} --rpc-url {} --rest-url {}",
        node.rpc_url, node.rest_url
    );
    let report = provider.run(&verify).await.json().remove(0);
    assert_eq!(report["outcome"], "VERIFIED", "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn limits_and_retention_hold_from_the_reload_on() {
    let (provider, key) = (Provider::with("").await, Key::dev_funder());
    let note = provider.terms("note:v1").await;
    let done = provider.submit(&key, &note, "done").await.unwrap();
    provider.until(done, "anchored").await;
    let front = provider.front(&key);
    let expires_at = async || front.status(done, Watch::default()).await.unwrap().expires_at.unwrap();
    let after_a_week = expires_at().await;

    provider.configure(&["note"], "max_queued = 1\nretention = '6d'");
    assert_eq!(provider.reload().await["changed"], json!(["max_queued", "retention"]));
    provider.engine.hanging.lock().unwrap().insert("slow".into());
    provider.submit(&key, &note, "slow").await.unwrap();
    assert_refused(provider.submit(&key, &note, "one too many").await, "QUEUE_FULL");
    assert_eq!(after_a_week - expires_at().await, 24 * 3600);

    provider.configure(&["note"], "max_rate = 1");
    provider.reload().await;
    let answers = futures_util::future::join_all((0..50).map(|_| front.status(done, Watch::default()))).await;
    assert!(answers.iter().any(|answer| answer.as_ref().is_err_and(|it| it.to_string().contains("RATE_LIMITED"))));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_client_name_shows_on_the_dashboard() {
    let (provider, key) = (Provider::with("").await, Key::dev_funder());
    provider.submit(&key, &provider.terms("note:v1").await, "text").await.unwrap();
    provider.configure(&["note"], &format!("client_name = ['Harbour Inn={}']", key.address()));
    assert_eq!(provider.reload().await["changed"], json!(["client_name"]));
    let tasks = format!("{}/tasks", provider.admin_url);
    let page = mbongo_worker::http::direct().build().unwrap().get(tasks).send().await.unwrap();
    assert!(page.text().await.unwrap().contains("Harbour Inn"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewed_certificate_is_presented_and_half_of_one_is_refused() {
    let mut provider = Provider::stopped().await;
    let (chain, key) = (provider.path("front.pem"), provider.path("front.key"));
    let [old, new] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    fs::write(&chain, old.cert.pem()).unwrap();
    files::write_atomic(&key, old.signing_key.serialize_pem().as_bytes()).unwrap();
    provider.configure(&["note"], &format!("tls_cert = {chain:?}\ntls_key = {key:?}"));
    provider.start("").await;
    let presents = async |certificate: &rcgen::Certificate| {
        FrontClient::new(&provider.url, Key::dev_funder(), vec![certificate.der().clone()])
            .unwrap()
            .offer()
            .await
            .is_ok()
    };

    fs::write(&chain, new.cert.pem()).unwrap();
    provider.run("reload").await.fails_with("nothing was changed: cannot use the TLS key");
    assert!(presents(&old.cert).await && !presents(&new.cert).await);

    files::write_atomic(&key, new.signing_key.serialize_pem().as_bytes()).unwrap();
    assert_eq!(doctor(&provider).await, ["warn: the running host is behind FILE: tls_cert"]);
    assert_eq!(provider.reload().await["changed"], json!(["tls_cert"]));
    assert!(presents(&new.cert).await && !presents(&old.cert).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_file_changes_nothing_and_says_why() {
    let (key, other) = (Key::dev_funder(), Key::from_seed([7; 32]));
    let mut provider = Provider::with(&allowing(&[&key])).await;
    let note = provider.terms("note:v1").await;
    let faults = [
        ("max_atempts = 3", "did you mean `max_attempts`"),
        ("max_attempts = 0", "invalid value '0' for '--max-attempts"),
        ("nats_url = \"nats://user:hunter2@broker", "line 3: "),
        ("tls_key = 'alone'", "go together"),
    ];
    for (setting, cause) in faults {
        provider.configure(&["note", "memo"], &format!("{}{setting}", allowing(&[&other])));
        provider.run("reload").await.fails_with(cause);
        let mark = provider.log.mark();
        signal(provider.pid(), Signal::SIGHUP);
        provider.log.wait(mark, cause).await;
    }
    provider.configure(&["note", "memo"], "behind_tls_proxy = true");
    provider.run("reload").await.fails_with("needs an allow-list");
    provider.configure(&["note", "absent:v1"], &allowing(&[&other]));
    provider.run("reload").await.fails_with("`absent:v1` is neither a folder nor");
    provider.configure(&["note", "memo"], &allowing(&[&other]));
    fs::write(provider.path("note/prompt.txt"), "Say something else.").unwrap();
    provider.run("reload").await.fails_with("an edit needs a new version");
    fs::remove_file(provider.config_file()).unwrap();
    provider.run("reload").await.fails_with("config.toml is missing");
    assert_eq!(doctor(&provider).await, ["fail: FILE is missing"]);

    assert_eq!(provider.offered().await, ["note:v1"]);
    assert_refused(provider.submit(&other, &note, "text").await, "SUBMITTER_NOT_ALLOWED");
    provider.until(provider.submit(&key, &note, "text").await.unwrap(), "anchored").await;
    let refusals = provider.journalled("reload_refused").await.join("\n");
    assert!(faults.iter().all(|(_, cause)| refusals.contains(cause)), "{refusals}");
    assert!(!refusals.contains("hunter2") && !provider.log.text().contains("hunter2"));
    provider.run("reload").await.fails_with("no host is running");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_needs_a_restart_or_loses_to_a_flag_is_named_until_it_is_settled() {
    let (key, other) = (Key::dev_funder(), Key::from_seed([7; 32]));
    let mut provider = Provider::stopped().await;
    provider.configure(&["note"], "");
    provider.start(&format!("--allow {}", key.address())).await;
    assert_eq!(doctor(&provider).await, ["ok: the running host is up to date with FILE"]);

    let losers = format!("{}admin_listen = '127.0.0.1:1'", allowing(&[&other]));
    provider.configure(&["note"], &format!("history = '30d'\nengines = 2\n{losers}"));
    assert_eq!(doctor(&provider).await[0], "warn: the running host is behind FILE: history");
    let said = provider.run("reload").await.ok();
    assert!(said.contains(": history\n") && said.contains("restarted: engines\n"), "{said}");
    assert!(said.contains("wins: admin_listen, allow\n"), "{said}");
    let note = provider.terms("note:v1").await;
    assert_refused(provider.submit(&other, &note, "text").await, "SUBMITTER_NOT_ALLOWED");
    let still = [
        "warn: the running host is behind FILE: engines",
        "warn: the running host has flags or variables that win over FILE: admin_listen, allow",
    ];
    assert_eq!(doctor(&provider).await, still);

    provider.configure(&["note"], "history = '30d'");
    assert!(provider.run("reload").await.ok().ends_with("nothing has changed\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hangup_does_not_kill_a_service_that_has_nothing_to_reload() {
    let (folder, log) = (tempfile::tempdir().unwrap(), Log::default());
    let words = "devnet --rpc-listen 127.0.0.1:0 --rest-listen 127.0.0.1:0";
    let devnet = Process::spawn(&mut command(&mbongo_worker::data_dir::DataDir::at(folder.path()), words), &log);
    log.wait(0, "JSON-RPC").await;
    signal(devnet.pid, Signal::SIGHUP);
    log.wait(0, "SIGHUP is ignored").await;
    assert!(devnet.end(Signal::SIGTERM).await.success());
}
