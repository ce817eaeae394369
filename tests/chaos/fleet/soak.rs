//! Faults of a fleet that take too long for every run, since each waits out leases or elections.

use mbongo_worker::{admin::web::obstacles, journal::State};
use nix::sys::signal::Signal;

use super::{
    Fleet,
    cluster::{Cluster, run_a_task},
    node_at,
};
use crate::support::{Act, eventually, fleet::coordinator};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server, and takes a minute"]
async fn nine_kills_of_the_only_node_park_nothing() {
    let mut fleet = Fleet::start().await;
    fleet.host.config.settings.max_attempts = 3;
    fleet.host.restart().await;
    let ids = [fleet.submit().await, fleet.submit().await, fleet.submit().await];
    for _ in 0..9 {
        let node = fleet.node("only", Act::Stall);
        eventually("the node to begin", async || (node.engine.script().calls > 0).then_some(())).await;
    }
    let obstacles = fleet.host.context().health.read(obstacles);
    assert!(obstacles.iter().any(|obstacle| obstacle.starts_with("work keeps being lost")), "{obstacles:?}");

    let _node = fleet.node("only", Act::INSTANT);
    for id in ids {
        fleet.host.until(id, State::Anchored).await;
    }
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server, and takes a minute"]
async fn a_stream_whose_only_server_has_left_is_made_anew() {
    let mut cluster = Cluster::start().await;
    let mut host = coordinator(&cluster.url).await;
    let _node = node_at(&cluster.url, "only", Act::INSTANT);
    run_a_task(&host).await;
    host.stop().await;
    let holder = cluster.keep_one_replica().await;
    cluster.servers[holder].end(Signal::SIGTERM).await;
    host.restart().await;
    run_a_task(&host).await;

    cluster.servers[holder].restart().await;
    cluster.leader_of(3).await;
    run_a_task(&host).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server, and takes a minute"]
async fn work_goes_on_after_each_server_has_restarted_and_then_all_at_once() {
    let mut cluster = Cluster::start().await;
    let host = coordinator(&cluster.url).await;
    let _node = node_at(&cluster.url, "only", Act::INSTANT);
    for index in 0..3 {
        cluster.leader_of(3).await;
        cluster.servers[index].end(Signal::SIGKILL).await;
        run_a_task(&host).await;
        cluster.servers[index].restart().await;
    }
    for server in &mut cluster.servers {
        server.end(Signal::SIGKILL).await;
    }
    for server in &mut cluster.servers {
        server.restart().await;
    }
    run_a_task(&host).await;
}
