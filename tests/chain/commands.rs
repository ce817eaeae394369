//! `devnet` and `account`, run as a user runs them.

use std::{path::Path, process::Stdio};

use mbongo_worker::{chain::Key, files};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

fn worker(data_dir: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    command.args(words.split(' ')).arg("--json").env("MBONGO_WORKER_DATA_DIR", data_dir).kill_on_drop(true);
    command
}

#[tokio::test]
async fn a_new_key_is_told_that_it_has_no_account_and_the_remedy_works() {
    let dir = tempfile::tempdir().unwrap();
    let words = "devnet --genesis dev --rpc-listen 127.0.0.1:0 --rest-listen 127.0.0.1:0 --block-time-ms 20";
    let mut devnet = worker(dir.path(), words).stdout(Stdio::piped()).spawn().unwrap();
    let ready = BufReader::new(devnet.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let ready: Value = serde_json::from_str(&ready).unwrap();
    let account = async |words: &str| {
        let urls = ["--rpc-url", ready["rpc_url"].as_str().unwrap(), "--rest-url", ready["rest_url"].as_str().unwrap()];
        let output = worker(dir.path(), words).args(urls).current_dir(dir.path()).output().await.unwrap();
        if output.status.success() {
            Ok(serde_json::from_slice::<Value>(&output.stdout).unwrap())
        } else {
            Err(String::from_utf8(output.stderr).unwrap())
        }
    };

    assert!(account("account").await.unwrap_err().contains("mbongo-worker init"));
    let address = Key::from_seed(files::read_or_create_key(&dir.path().join("client.key")).unwrap()).address();
    assert!(account("account").await.unwrap_err().contains("wrong era"));
    assert!(account("account --genesis dev").await.unwrap_err().contains(&format!("account {address} --fund")));
    let funded = json!({"address": address, "role": "client", "exists": true, "balance": "9", "nonce": 0});
    assert_eq!(account("account --genesis dev --fund --amount 9").await, Ok(funded));

    let from_own_key = "account --genesis dev --fund --amount 4 --payer client.key";
    assert!(account(from_own_key).await.unwrap_err().contains("cannot fund itself"));
    assert_eq!(account(&format!("{from_own_key} {}", "05".repeat(32))).await.unwrap()["balance"], "4");

    let other = Key::from_seed(files::read_or_create_key(&dir.path().join("other.key")).unwrap()).address();
    std::fs::write(dir.path().join("config.toml"), "key_file = 'other.key'").unwrap();
    assert_eq!(account("account --genesis dev --fund").await.unwrap()["address"], json!(other));
    assert!(account("account --genesis dev --key-file missing.key").await.unwrap_err().contains("missing.key"));
}
