//! `init`, `doctor` and `completions`.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt};

use mbongo_worker::{chain::Key, data_dir::DataDir, files};

use crate::{
    json_lines, run,
    support::{Config, TestHost},
};

#[tokio::test]
async fn init_writes_private_keys_and_a_usable_config_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let data_dir = DataDir::at(&folder.path().join("new"));
    let said = run(&data_dir, "init").await.ok();
    let address = Key::from_seed(files::read_key(&data_dir.executor_key()).unwrap()).address();
    assert!(said.contains(&address.to_string()) && said.contains("apart from the journal"), "{said}");
    assert_eq!(fs::metadata(data_dir.path()).unwrap().permissions().mode() & 0o777, 0o700);

    let config = data_dir.path().join("config.toml");
    let commented = fs::read_to_string(&config).unwrap();
    let settings = commented.lines().filter(|line| line.contains(" = ")).filter_map(|line| line.strip_prefix("# "));
    let settings = settings.collect::<Vec<_>>().join("\n");
    assert!(settings.contains("max_attempts = 5"), "{settings}");
    fs::write(&config, &settings).unwrap();
    let contents = || [&data_dir.executor_key(), &data_dir.vault_key(), &config].map(|path| fs::read(path).unwrap());
    let before = contents();
    assert!(!run(&data_dir, "init").await.ok().contains("wrote"));
    run(&data_dir, "init --client").await.ok();
    assert_eq!(contents(), before);
    assert!(files::read_key(&data_dir.client_key()).is_ok());

    fs::write(&config, "max_atempts = 3").unwrap();
    run(&data_dir, "doctor").await.fails_with("did you mean `max_attempts`");
}

#[tokio::test(flavor = "multi_thread")]
async fn init_makes_no_new_key_for_a_folder_that_has_served() {
    let host = TestHost::start().await;
    fs::remove_file(host.data_dir.vault_key()).unwrap();
    run(&host.data_dir, "init").await.fails_with("key backup");
    assert!(!host.data_dir.vault_key().exists());
}

#[tokio::test]
async fn a_front_that_would_be_exposed_is_a_wrong_setting_which_no_restart_mends() {
    let host = TestHost::stopped(Default::default()).await;
    let ran = run(&host.data_dir, "serve --listen 0.0.0.0:0").await;
    assert!(ran.status == 2 && ran.stderr.contains("allow-list"), "{}", ran.stderr);
}

/// Each check's status. Whatever is not well must have a remedy, and a failure must show in the exit status.
async fn doctor(host: &TestHost, words: &str) -> BTreeMap<String, String> {
    let node = format!("--rpc-url {} --rest-url {}", host.devnet.rpc_url, host.devnet.rest_url);
    let ran = run(&host.data_dir, &format!("doctor {words} --json {node}")).await;
    let checks = json_lines(&ran.stdout);
    assert!(checks.iter().all(|check| (check["status"] == "ok") == check["remedy"].is_null()));
    assert_eq!(ran.status, i32::from(checks.iter().any(|check| check["status"] == "fail")), "{}", ran.stderr);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    checks.iter().map(|check| (text(&check["check"]), text(&check["status"]))).collect()
}

fn failed(checks: &BTreeMap<String, String>) -> Vec<&str> {
    checks.iter().filter(|(_, status)| *status == "fail").map(|(check, _)| check.as_str()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_names_each_of_a_providers_faults() {
    let mut host = TestHost::start().await;
    let checks = doctor(&host, "").await;
    assert_eq!(failed(&checks), ["model", "runtime"]);
    assert!(["key", "node", "era", "account", "journal"].iter().all(|check| checks[*check] == "ok"), "{checks:?}");

    host.stop().await;
    assert_eq!(failed(&doctor(&host, "--genesis dev --listen 0.0.0.0:0").await), ["era", "front", "model", "runtime"]);
    files::write_atomic(&host.data_dir.executor_key(), "01".repeat(32).as_bytes()).unwrap();
    assert_eq!(failed(&doctor(&host, "--listen 127.0.0.1:0").await), ["account", "model", "runtime"]);
    fs::set_permissions(host.data_dir.executor_key(), fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(
        failed(&doctor(&host, "--listen 127.0.0.1:0 --profile none").await),
        ["key", "model", "profile", "runtime"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_leads_a_client_from_nothing_to_a_host_that_accepts_it() {
    let mut config = Config::default();
    config.front.allowed = vec![Key::dev_funder().address()];
    let mut host = TestHost::with(config).await;
    let words = format!("--client --front-url {}", host.front_url());
    assert_eq!(failed(&doctor(&host, &words).await), ["key"]);

    run(&host.data_dir, "init --client").await.ok();
    assert_eq!(failed(&doctor(&host, &words).await), ["access", "account"]);

    let key = Key::from_seed(files::read_key(&host.data_dir.client_key()).unwrap());
    host.fund(&key).await;
    host.config.front.allowed.push(key.address());
    host.restart().await;
    let checks = doctor(&host, &words).await;
    assert_eq!((failed(&checks).len(), checks["access"].as_str()), (0, "ok"));
    assert_eq!(failed(&doctor(&host, &format!("{words} --profile other:v1")).await), ["host"]);
}

#[tokio::test]
async fn completions_know_the_commands() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&DataDir::at(folder.path()), &format!("completions {shell}")).await.ok();
        assert!(script.contains("drain") && script.contains("skip-damaged"), "{shell}");
    }
}
