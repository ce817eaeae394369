//! A single-node chain for development and tests. It speaks a real node's JSON-RPC and REST, and
//! admits transactions by the same rules with the same errors.

mod ledger;
mod mempool;
mod node;
mod rest;
mod rpc;
mod state;
mod store;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use tokio::{net::TcpListener, time::MissedTickBehavior};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

pub use ledger::Ledger;
use node::{Node, SharedNode};
use store::Store;

use crate::{
    chain::{Key, Network, NodeClient},
    ids::Hash,
};

#[derive(Debug, Clone)]
pub struct Options {
    pub network: Network,
    /// Signs the blocks of a chain-bound network, whose genesis file must name it.
    pub authority: Key,
    pub rpc_listen: SocketAddr,
    pub rest_listen: SocketAddr,
    /// With zero, blocks are made only on request.
    pub block_time: Duration,
    /// Keeps the chain across restarts.
    pub folder: Option<PathBuf>,
}

/// A v0.4 chain in memory, on free loopback ports, with ten blocks a second.
impl Default for Options {
    fn default() -> Self {
        let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self {
            network: Network::V04,
            authority: Key::dev_authority(),
            rpc_listen: any_port,
            rest_listen: any_port,
            block_time: Duration::from_millis(100),
            folder: None,
        }
    }
}

/// A running devnet. Dropping it stops it.
#[derive(Debug)]
pub struct Devnet {
    pub rpc_url: String,
    pub rest_url: String,
    node: SharedNode,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Devnet {
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let bind =
            async |address| TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"));
        let (rpc, rest) = (bind(options.rpc_listen).await?, bind(options.rest_listen).await?);
        let block_time = options.block_time;
        let node = SharedNode::new(tokio::task::spawn_blocking(|| open(options)).await??);
        let (rpc_url, rest_url) =
            (format!("http://{}/rpc", rpc.local_addr()?), format!("http://{}", rest.local_addr()?));

        let (stopping, tasks) = (CancellationToken::new(), TaskTracker::new());
        for (listener, router) in [(rpc, rpc::router(node.clone())), (rest, rest::router(node.clone()))] {
            let server = axum::serve(listener, router).with_graceful_shutdown(stopping.clone().cancelled_owned());
            tasks.spawn(server.into_future());
        }
        if !block_time.is_zero() {
            tasks.spawn(stopping.clone().run_until_cancelled_owned(produce_every(block_time, node.clone())));
        }
        tasks.close();
        Ok(Self { rpc_url, rest_url, node, stopping, tasks })
    }

    pub fn client(&self) -> anyhow::Result<NodeClient> {
        NodeClient::new(&self.rpc_url, &self.rest_url)
    }

    /// Makes a block now, as the `produce_block` call does.
    pub fn produce_block(&self) -> io::Result<Hash> {
        self.node.lock().produce_block()
    }

    /// Loses every pending transaction, as a restart does.
    pub fn clear_mempool(&self) {
        self.node.lock().ledger.clear_mempool();
    }

    /// Stops, and waits until the ports are free.
    pub async fn stop(self) {
        self.stopping.cancel();
        self.tasks.wait().await;
    }
}

impl Drop for Devnet {
    fn drop(&mut self) {
        self.stopping.cancel();
        // The servers wind down later, but the folder is free for a successor at once.
        self.node.lock().store = None;
    }
}

fn open(Options { network, authority, folder, .. }: Options) -> anyhow::Result<Node> {
    if let Some(named) = network.genesis().map(|genesis| genesis.authority) {
        ensure!(
            named == authority.address(),
            "the genesis file lets only {named} sign blocks; pass its key as `devnet --authority-key-file`"
        );
    }
    let mut ledger = Ledger::with_authority(network, authority);
    let store = folder.map(|folder| {
        Store::open(&folder, &mut ledger).with_context(|| format!("cannot use the chain in {}", folder.display()))
    });
    Ok(Node { ledger, store: store.transpose()? })
}

async fn produce_every(block_time: Duration, node: SharedNode) {
    let mut ticks = tokio::time::interval(block_time);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if let Err(error) = node.with(Node::produce_block).await {
            tracing::warn!(%error, "the devnet cannot store a block");
        }
    }
}
