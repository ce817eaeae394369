//! How a fleet's throughput grows with its nodes, and how soon a lost node's task runs elsewhere.
//! The engines are scripted, with a fixed latency; the broker, the coordinator and its disk are real.

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use mbongo_worker::{chain::Key, journal::State};
use support::{
    Act, Scripted, eventually,
    fleet::{Broker, TestNode, coordinator},
    note_profile,
};

const LATENCY: Duration = Duration::from_secs(1);
const TASKS_PER_NODE: usize = 10;

#[tokio::main]
async fn main() {
    println!("nodes  tasks/s  of linear");
    let mut single = None;
    for nodes in [1, 4, 16, 64] {
        let rate = tasks_per_second(nodes).await;
        println!("{nodes:5}  {rate:7.2}  {:8.1}%", 100.0 * rate / (nodes as f64 * *single.get_or_insert(rate)));
    }
    let mut waits = Vec::new();
    for worked_ms in [100, 2100, 3900] {
        waits.push(takeover(Duration::from_millis(worked_ms)).await);
    }
    println!("from a node's death to its task's start elsewhere: {waits:.1?}");
}

fn node(broker: &Broker, number: usize, act: Act) -> TestNode {
    let engine = Scripted::new(&note_profile());
    engine.on_text(move |_| act.clone());
    TestNode::start(&broker.address, &format!("node-{number}"), note_profile(), engine)
}

/// From the first attempt's start to the last one's end, with the queue filled beforehand.
async fn tasks_per_second(nodes: usize) -> f64 {
    let broker = Broker::start(&[]).await;
    let host = coordinator(&broker.address).await;
    let ids = host.submit_all(&Key::dev_funder(), &note_profile(), &vec!["text"; nodes * TASKS_PER_NODE]).await;
    let _nodes: Vec<_> = (0..nodes).map(|number| node(&broker, number, Act::Answer(1, LATENCY))).collect();
    let (mut first_ms, mut last_ms) = (u64::MAX, 0);
    for id in &ids {
        let task = host.until(*id, State::Anchored).await;
        assert_eq!(task.attempts.len(), 1);
        first_ms = first_ms.min(task.attempts[0].started_at_ms);
        last_ms = last_ms.max(task.attempts[0].ended_at_ms.unwrap());
    }
    1000.0 * ids.len() as f64 / (last_ms - first_ms) as f64
}

async fn takeover(worked: Duration) -> Duration {
    let broker = Broker::start(&[]).await;
    let (host, doomed) = (coordinator(&broker.address).await, node(&broker, 0, Act::Stall));
    host.until(host.submit("text").await, State::Running).await;
    let heir = node(&broker, 1, Act::Stall);
    tokio::time::sleep(worked).await;
    drop(doomed);
    let died = Instant::now();
    eventually("the other node", async || (heir.engine.script().calls > 0).then(|| died.elapsed())).await
}
