//! A fleet on a cluster of three real servers.

use std::net::TcpListener;

use async_nats::jetstream::{self, stream};
use mbongo_worker::journal::State;
use nix::sys::signal::Signal;

use super::node_at;
use crate::support::{
    Act, TestHost, eventually,
    fleet::{Broker, coordinator, stream_name},
};

pub struct Cluster {
    /// Each is named by its index.
    pub servers: Vec<Broker>,
    pub url: String,
    jetstream: jetstream::Context,
}

impl Cluster {
    pub async fn start() -> Self {
        let free_ports = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let routes = free_ports.map(|port| format!("nats://{}", port.local_addr().unwrap()));
        let (mut servers, all_routes) = (Vec::new(), routes.join(","));
        for (index, route) in routes.iter().enumerate() {
            let name = index.to_string();
            let flags = ["-n", &name, "--cluster_name", "fleet", "--cluster", route, "--routes", &all_routes];
            servers.push(Broker::start(&flags).await);
        }
        let addresses: Vec<_> = servers.iter().map(|server| server.address.clone()).collect();
        let jetstream = jetstream::new(async_nats::connect(&addresses).await.unwrap());
        Self { servers, url: addresses.join(","), jetstream }
    }

    /// Waits until the stream has so many replicas that are up to date, and gives the server that leads them.
    pub async fn leader_of(&self, replicas: usize) -> usize {
        let leader = async || {
            let stream = self.jetstream.get_stream(stream_name()).await.ok()?;
            let cluster = stream.cached_info().cluster.clone()?;
            let followers = cluster.replicas.iter().filter(|replica| replica.current).count();
            cluster.leader.filter(|_| followers + 1 == replicas)?.parse().ok()
        };
        eventually("the stream's replicas", leader).await
    }

    /// Leaves the stream, with its consumer, as the first release made it. Gives the server that holds it.
    pub async fn keep_one_replica(&self) -> usize {
        self.leader_of(3).await;
        let config = self.jetstream.get_stream(stream_name()).await.unwrap().cached_info().config.clone();
        self.jetstream.update_stream(stream::Config { num_replicas: 1, ..config }).await.unwrap();
        self.leader_of(1).await
    }
}

pub async fn run_a_task(host: &TestHost) {
    host.until(host.submit("a note").await, State::Anchored).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_new_and_an_old_stream_get_three_replicas_and_outlive_their_leader() {
    let mut cluster = Cluster::start().await;
    let mut host = coordinator(&cluster.url).await;
    let _node = node_at(&cluster.url, "only", Act::INSTANT);
    run_a_task(&host).await;
    host.stop().await;

    cluster.keep_one_replica().await;
    host.restart().await;
    let leader = cluster.leader_of(3).await;
    run_a_task(&host).await;
    cluster.servers[leader].end(Signal::SIGKILL).await;
    run_a_task(&host).await;
}
