//! The real binary as host, client and operator, behind a proxy that reports a chain shorter than it is.

use std::{
    fs,
    process::{Output, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use axum::{Json, Router, extract::State, routing::post};
use mbongo_worker::{chain::Chain, http};
use serde_json::Value;
use tokio::{net::TcpListener, process::Command};
use tokio_util::task::AbortOnDropHandle;

use super::{RealHost, cv, worker};
use crate::support::{
    eventually,
    process::{Log, Process},
};

/// A node's JSON-RPC that reports no height above its ceiling.
struct LaggingProxy {
    node_url: String,
    http: reqwest::Client,
    ceiling: AtomicU64,
}

async fn relay(State(proxy): State<Arc<LaggingProxy>>, Json(calls): Json<Value>) -> Json<Value> {
    let answer = proxy.http.post(&proxy.node_url).json(&calls).send().await.unwrap();
    let mut replies: Value = answer.json().await.unwrap();
    if calls[0]["method"] == "get_block_height" {
        let height = replies[0]["result"].as_u64().unwrap();
        replies[0]["result"] = height.min(proxy.ceiling.load(Ordering::SeqCst)).into();
    }
    Json(replies)
}

/// One of the client's commands, with a data folder beside the host's.
fn client(host: &RealHost, arguments: &[&str]) -> Command {
    let mut command = worker(&host.site.data_dir.path().with_file_name("client"));
    command.args(arguments).args(["--front-url", &format!("http://{}", host.listen)]);
    command.args(["--rpc-url", &host.rpc_url, "--rest-url", &host.site.devnet.rest_url]);
    command
}

async fn output(command: &mut Command) -> Output {
    command.stdin(Stdio::null()).kill_on_drop(true).output().await.unwrap()
}

fn field(line: &[u8], name: &str) -> Value {
    serde_json::from_slice::<Value>(line).unwrap()[name].clone()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lagging_node_is_shown_and_waited_out_by_host_client_and_drain() {
    let mut host = RealHost::stopped().await;
    let (node_url, http) = (host.rpc_url.clone(), http::direct().build().unwrap());
    let proxy = Arc::new(LaggingProxy { node_url, http: http.clone(), ceiling: u64::MAX.into() });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    host.rpc_url = format!("http://{}/rpc", listener.local_addr().unwrap());
    let router = Router::new().route("/rpc", post(relay)).with_state(proxy.clone());
    let _proxy = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));
    for _ in 0..20 {
        host.site.devnet.produce_block().unwrap();
    }
    host.start().await;
    let admin_url = field(host.log.find(0, "admin_url").unwrap().as_bytes(), "admin_url");
    let page = async |path: &str| {
        http.get(format!("{}{path}", admin_url.as_str().unwrap())).send().await.unwrap().text().await.unwrap()
    };

    let files = tempfile::tempdir().unwrap();
    let file = files.path().join("cv.txt");
    fs::write(&file, cv(0)).unwrap();
    let submit = ["submit", "--dev", "--wait", file.to_str().unwrap()];
    let first = output(&mut client(&host, &submit)).await;
    assert!(first.status.success(), "{first:?}");
    let anchored = field(&first.stdout, "task_id").as_str().unwrap().to_owned();
    let status = async |host: &RealHost| output(&mut client(host, &["status", &anchored])).await.stdout;
    let expires_at = field(&status(&host).await, "expires_at");

    let log = Log::default();
    let waiting = Process::spawn(&mut client(&host, &submit), &log);
    let listed = async || output(&mut client(&host, &["status"])).await.stdout;
    eventually("the second task", async || (listed().await.split(|byte| *byte == b'\n').count() > 2).then_some(()))
        .await;
    let queued = host.submit(&cv(1)).await;
    let below_first_receipt = field(&first.stdout, "receipt_height").as_u64().unwrap() - 20;
    proxy.ceiling.store(below_first_receipt, Ordering::SeqCst);

    eventually("the lag to show", async || page("/readyz").await.find("blocks behind")).await;
    assert!(!page("/metrics").await.contains("chain_lag_blocks 0"));
    let during = status(&host).await;
    assert_eq!((field(&during, "state"), field(&during, "expires_at")), ("completed".into(), expires_at.clone()));
    assert!(field(&during, "node_behind").as_u64().unwrap() >= 20);
    let impatient = output(&mut client(&host, &["verify", &anchored, "--timeout", "0"])).await;
    assert_eq!(impatient.status.code(), Some(6));
    assert!(String::from_utf8_lossy(&impatient.stderr).contains("has yet to reach block"), "{impatient:?}");
    let verify_log = Log::default();
    let saved = field(&first.stdout, "result_file");
    let verify = ["verify", &anchored, "--result", saved.as_str().unwrap()];
    let verifying = Process::spawn(&mut client(&host, &verify), &verify_log);
    verify_log.wait(0, "has yet to reach block").await;

    proxy.ceiling.store(u64::MAX, Ordering::SeqCst);
    assert!(waiting.exit().await.success() && verifying.exit().await.success());
    assert_eq!(field(&status(&host).await, "expires_at"), expires_at);

    let last = host.submit(&cv(2)).await;
    proxy.ceiling.store(host.site.chain.height().await.unwrap() - 20, Ordering::SeqCst);
    let mut draining = Process::spawn(worker(host.site.data_dir.path()).arg("drain"), &log);
    log.wait(0, "waiting for the node").await;
    assert!(!draining.has_exited());
    proxy.ceiling.store(u64::MAX, Ordering::SeqCst);
    assert!(draining.exit().await.success());

    assert_eq!(host.log.find(0, "has lost the blocks"), None);
    let evidence = host.judge().await;
    assert!([queued, last].iter().all(|id| evidence.results.contains_key(id)));
}
