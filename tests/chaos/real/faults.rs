//! Signals to the engine and to the host, and a disk that takes no more.

use std::time::Duration;

use super::{MODEL, RealHost, cv, failures, provision, worker};
use crate::support::{
    eventually,
    process::{is_engine, signal},
};
use mbongo_worker::{journal::Owner, protocol::ErrorCode};
use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::process::Command;

const KILLED: (&str, Owner) = ("engine exited: signal 9", Owner::Attempt);
const IN_PREFILL: &str = "attempt started";
const IN_GENERATION: &str = "the answer has begun";

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_kills_a_real_engine_and_ends_verified() {
    provision().await;
    let folder = tempfile::tempdir().unwrap();
    let demo = worker(folder.path()).args(["demo", "--model", MODEL]).output().await.unwrap();
    assert!(demo.status.success(), "{}", String::from_utf8_lossy(&demo.stderr));
    let told: Value = serde_json::from_slice(&demo.stdout).unwrap();
    assert_eq!(told["outcome"], "VERIFIED");
    let attempts = told["attempts"].as_array().unwrap().iter().map(|attempt| attempt["failure_code"].as_str());
    assert_eq!(attempts.collect::<Vec<_>>(), [Some("INFERENCE_FAILED"), None]);
    assert!(told["receipt_height"].is_u64() && told["result"]["experience"].is_array());
}

/// The checker holds every task with the first text to the same commitment.
#[tokio::test(flavor = "multi_thread")]
async fn an_engine_killed_in_load_prefill_or_generation_gives_the_undisturbed_answer() {
    let mut host = RealHost::stopped().await;
    host.process = Some(host.serve());
    signal(host.process().engine().await, Signal::SIGKILL);
    host.await_ready(0).await;
    host.log.wait(0, "actor failed").await;
    let undisturbed = host.submit(&cv(1)).await;
    host.anchored(undisturbed).await;

    let mut disturbed = Vec::new();
    for (phase, other) in [(IN_PREFILL, 2), (IN_GENERATION, 3)] {
        let (mark, engine, log) = (host.log.mark(), host.process().engine().await, host.log.clone());
        let kill = async {
            log.wait(mark, phase).await;
            assert!(signal(engine, Signal::SIGKILL));
        };
        let text = cv(1);
        let (id, ()) = tokio::join!(host.submit(&text), kill);
        // Queued behind it, so that the retry follows another client's text.
        let other = host.submit(&cv(other)).await;
        tokio::join!(host.anchored(id), host.anchored(other));
        disturbed.push(id);
    }
    let after_others = host.submit(&cv(1)).await;
    host.anchored(after_others).await;

    let evidence = host.judge().await;
    assert!(disturbed.iter().all(|id| failures(&evidence.records[id]) == [KILLED]));
    assert!([undisturbed, after_others].iter().all(|id| failures(&evidence.records[id]).is_empty()));
}

/// A stopped process ignores SIGTERM too.
#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_engine_is_replaced_and_an_idle_one_is_left_alone() {
    let mut host = RealHost::stopped().await;
    host.start().await;
    let engine = host.process().engine().await;
    // Past the 10 s after which tokio retires a thread, which would trip a careless parent-death signal.
    tokio::time::sleep(Duration::from_secs(11)).await;
    assert!(is_engine(engine));

    let id = host.submit(&cv(1)).await;
    host.log.wait(0, IN_GENERATION).await;
    signal(engine, Signal::SIGSTOP);
    host.anchored(id).await;
    assert!(!is_engine(engine));
    let evidence = host.judge().await;
    assert_eq!(
        failures(&evidence.records[&id]),
        [("engine frozen: no progress and no CPU time for 10s", Owner::Attempt)]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_host_resumes_and_a_stopped_one_spends_no_attempt() {
    let mut host = RealHost::stopped().await;
    host.start().await;
    assert!(host.refusal().await.contains("another host is using the data folder"));
    let id = host.submit(&cv(1)).await;
    let mut mark = 0;
    for with in [Signal::SIGKILL, Signal::SIGTERM] {
        host.log.wait(mark, IN_PREFILL).await;
        let engine = host.process().engine().await;
        assert_eq!(host.end(with).await.success(), with == Signal::SIGTERM);
        eventually("the engine to follow its host", async || (!is_engine(engine)).then_some(())).await;
        mark = host.log.mark();
        host.start().await;
    }
    let undisturbed = host.submit(&cv(1)).await;
    tokio::join!(host.anchored(id), host.anchored(undisturbed));
    let evidence = host.judge().await;
    let interrupted =
        failures(&evidence.records[&id]).into_iter().map(|(cause, owner)| (cause.starts_with("interrupted"), owner));
    assert_eq!(interrupted.collect::<Vec<_>>(), [(true, Owner::Attempt), (true, Owner::Host)]);
}

/// Real write errors in real sled, from a limit on the size of the host's files.
#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_gets_no_acknowledgement_and_no_receipt_until_it_clears() {
    let mut host = RealHost::stopped().await;
    host.start().await;
    let pid = host.process().pid.to_string();
    let limit = async |bytes: &str| {
        assert!(
            Command::new("prlimit")
                .args(["--pid", &pid, &format!("--fsize={bytes}:")])
                .status()
                .await
                .unwrap()
                .success()
        );
    };
    let (late, input) = host.task_for(&cv(2));
    let upload = host.client().upload(late.id(), &input).await.unwrap();
    host.client().commit(&late).await.unwrap();
    let id = host.submit(&cv(1)).await;
    host.log.wait(0, IN_PREFILL).await;

    limit("0").await;
    host.log.wait(0, "queue paused").await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    let refused = host.client().front.register(late.id(), upload, late.executor).await.unwrap_err();
    assert_eq!(refused.code(), Some(ErrorCode::StorageUnavailable));
    let status = host.status(id).await.unwrap();
    assert!(!status.result_available && !status.receipt_submitted);

    limit("unlimited").await;
    host.client().deliver(&late, &input).await.unwrap();
    host.checker.acknowledged(late.id(), &cv(2));
    tokio::join!(host.anchored(id), host.anchored(late.id()));
    let evidence = host.judge().await;
    assert!(failures(&evidence.records[&id]).iter().all(|(_, owner)| *owner == Owner::Host));
}
