//! A whole fleet of real processes: a coordinator, a broker, and two nodes with a `llama-server` each.

use std::fs;

use mbongo_worker::journal::{Event, Owner};
use nix::sys::signal::Signal;

use super::{LOST, spy_on};
use crate::{
    real::{MODEL, PROFILE, RealHost, cv, failures, worker},
    support::{
        fleet::Broker,
        process::{Log, Process},
    },
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn two_real_nodes_outlast_the_kill_of_the_coordinator_and_of_one_of_them() {
    let (broker, mut host) = (Broker::start(&[]).await, RealHost::stopped().await);
    let (traffic, node_dir) = (spy_on(&broker).await, tempfile::tempdir().unwrap());
    host.flags.extend(["--engines=0".into(), format!("--nats-url={}", broker.address)]);
    host.start().await;
    let start_node = |name: &str| {
        let (mut command, log) = (worker(node_dir.path()), Log::default());
        command.args(["node", "--model", MODEL, "--profile", PROFILE, "--preset", "lean", "--node-name", name]);
        command.args(["--nats-url", &broker.address, "--fleet-key-file"]).arg(host.site.data_dir.fleet_key());
        (Process::spawn(&mut command, &log), log)
    };
    let ((first, first_log), (_second, second_log)) = (start_node("first"), start_node("second"));
    tokio::join!(first_log.wait(0, "in touch"), second_log.wait(0, "in touch"));

    // Each text goes in twice, so that the checker compares the answers of different nodes and attempts.
    let in_flight = [host.submit(&cv(1)).await, host.submit(&cv(2)).await];
    first_log.wait(0, "the answer has begun").await;
    host.end(Signal::SIGKILL).await;
    host.start().await;
    tokio::join!(host.anchored(in_flight[0]), host.anchored(in_flight[1]));

    let mark = first_log.mark();
    let mut later = Vec::new();
    while first_log.find(mark, "the answer has begun").is_none() {
        if later.len() < 4 {
            later.push(host.submit(&cv(later.len() % 2 + 1)).await);
        }
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    first.end(Signal::SIGKILL).await;
    for id in &later {
        host.anchored(*id).await;
    }

    let mut public = [first_log.text(), second_log.text()].concat().into_bytes();
    public.extend(traffic.lock().unwrap().iter());
    let evidence = host.judge_with(vec![("a node's log or the broker's traffic".into(), public)]).await;
    assert!(
        in_flight
            .iter()
            .flat_map(|id| failures(&evidence.records[id]))
            .any(|(cause, _)| cause.starts_with("interrupted"))
    );
    assert_eq!(
        later.iter().flat_map(|id| failures(&evidence.records[id])).collect::<Vec<_>>(),
        [(LOST, Owner::Attempt)]
    );
    let mut attempts = evidence.records.values().flatten().map(|record| &record.event);
    assert!(!attempts.any(|event| matches!(event, Event::AttemptStarted { engine, .. } if engine.node.is_none())));
    assert_eq!(fs::read_dir(node_dir.path()).unwrap().count(), 0, "a node stores nothing");
}
