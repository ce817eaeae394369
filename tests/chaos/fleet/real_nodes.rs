//! A whole fleet of real processes: a coordinator, a broker, and two nodes with a `llama-server` each.

use std::fs;

use mbongo_worker::journal::{Event, Owner};
use nix::sys::signal::Signal;

use super::{LOST, spy_on};
use crate::{
    real::{MODEL, PROFILE, RealHost, cv, failures, worker},
    support::{
        fleet::Broker,
        process::{Log, Process, signal},
    },
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn two_real_nodes_outlast_the_kill_of_the_coordinator_and_of_one_of_them() {
    let (broker, mut host) = (Broker::start(&[]).await, RealHost::stopped().await);
    let (traffic, node_dir) = (spy_on(&broker).await, tempfile::tempdir().unwrap());
    host.flags.extend(["--engines=0".into(), format!("--nats-url={}", broker.address)]);
    host.start().await;
    let fleet_key = host.site.data_dir.fleet_key();
    let start_node = |name: &str| {
        let (mut command, log) = (worker(node_dir.path()), Log::default());
        command.args(["node", "--model", MODEL, "--profile", PROFILE, "--preset", "lean", "--node-name", name]);
        command.args(["--nats-url", &broker.address, "--fleet-key-file"]).arg(&fleet_key);
        (Process::spawn(&mut command, &log), log)
    };
    let (first, first_log) = start_node("first");
    first_log.wait(0, "in touch").await;
    signal(first.pid, Signal::SIGHUP);
    first_log.wait(0, "SIGHUP is ignored").await;

    // The same text goes in twice, so that the checker compares the answers of different nodes and attempts.
    let text = cv(1);
    let (in_flight, _) = tokio::join!(host.submit(&text), first_log.wait(0, "the answer has begun"));
    host.end(Signal::SIGKILL).await;
    host.start().await;
    host.anchored(in_flight).await;

    let mark = first_log.mark();
    let kill = async {
        first_log.wait(mark, "the answer has begun").await;
        first.end(Signal::SIGKILL).await;
    };
    let (later, ()) = tokio::join!(host.submit(&text), kill);
    let (_second, second_log) = start_node("second");
    host.anchored(later).await;

    let mut public = [first_log.text(), second_log.text()].concat().into_bytes();
    public.extend(traffic.lock().unwrap().iter());
    let evidence = host.judge_with(vec![("a node's log or the broker's traffic".into(), public)]).await;
    assert!(failures(&evidence.records[&in_flight]).iter().any(|(cause, _)| cause.starts_with("interrupted")));
    assert_eq!(failures(&evidence.records[&later]), [(LOST, Owner::Attempt)]);
    let mut attempts = evidence.records.values().flatten().map(|record| &record.event);
    assert!(!attempts.any(|event| matches!(event, Event::AttemptStarted { engine, .. } if engine.node.is_none())));
    assert_eq!(fs::read_dir(node_dir.path()).unwrap().count(), 0, "a node stores nothing");
}
