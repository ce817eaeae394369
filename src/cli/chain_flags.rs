//! The flags that name a node and the network that it must be on.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::chain::{Genesis, Network, NodeClient};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Chain")]
pub struct ChainFlags {
    /// The JSON-RPC address of the node that produces blocks
    #[arg(long, env = "MBONGO_WORKER_RPC_URL", value_name = "URL", default_value = "http://127.0.0.1:9944/rpc")]
    pub rpc_url: String,
    /// The REST address of that node
    #[arg(long, env = "MBONGO_WORKER_REST_URL", value_name = "URL", default_value = "http://127.0.0.1:8080")]
    pub rest_url: String,
    #[command(flatten)]
    era: GenesisFlag,
}

impl ChainFlags {
    pub fn client(&self) -> anyhow::Result<NodeClient> {
        NodeClient::new(&self.rpc_url, &self.rest_url)
    }

    pub fn network(&self) -> anyhow::Result<Network> {
        self.era.network()
    }
}

#[derive(clap::Args, Clone)]
pub struct GenesisFlag {
    /// The genesis file of a chain-bound network, or `dev` [default: protocol v0.4, which has none]
    #[arg(long, env = "MBONGO_WORKER_GENESIS", value_name = "FILE|dev")]
    genesis: Option<PathBuf>,
}

impl GenesisFlag {
    pub fn network(&self) -> anyhow::Result<Network> {
        match &self.genesis {
            None => Ok(Network::V04),
            Some(path) if path == Path::new("dev") => Ok(Genesis::dev().into()),
            Some(path) => read(path).with_context(|| format!("cannot use the genesis file {}", path.display())),
        }
    }
}

fn read(path: &Path) -> anyhow::Result<Network> {
    let mut bytes = Vec::new();
    File::open(path)?.take(Genesis::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Genesis::parse(&bytes)?.into())
}
