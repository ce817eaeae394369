//! The flags that name a node and the network that it must be on.

use std::{
    env,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    chain::{Genesis, Network, NodeAccess, NodeClient, Token},
    tls,
};

/// It has no flag, since other users can read a command line.
const TOKEN_VARIABLE: &str = "MBONGO_WORKER_NODE_TOKEN";

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Chain")]
pub struct ChainFlags {
    /// The JSON-RPC address of the node that produces blocks
    #[arg(long, env = "MBONGO_WORKER_RPC_URL", value_name = "URL", default_value = "http://127.0.0.1:9944/rpc")]
    pub rpc_url: String,
    /// The REST address of that node
    #[arg(long, env = "MBONGO_WORKER_REST_URL", value_name = "URL", default_value = "http://127.0.0.1:8080")]
    pub rest_url: String,
    /// The node's own certificate or its authority's, as PEM, to trust besides the system's
    #[arg(long, env = "MBONGO_WORKER_NODE_CA", value_name = "FILE")]
    node_ca: Option<PathBuf>,
    /// A 0600 file with a bearer token for the node [default: the token in MBONGO_WORKER_NODE_TOKEN, if any]
    #[arg(long, env = "MBONGO_WORKER_NODE_TOKEN_FILE", value_name = "FILE")]
    node_token_file: Option<PathBuf>,
    #[command(flatten)]
    era: GenesisFlag,
}

impl ChainFlags {
    pub fn client(&self) -> anyhow::Result<NodeClient> {
        let certificates = self.node_ca.as_deref().map(tls::read_certificates).transpose()?.unwrap_or_default();
        NodeClient::with_access(&self.rpc_url, &self.rest_url, NodeAccess { certificates, token: self.token()? })
    }

    fn token(&self) -> anyhow::Result<Option<Token>> {
        if let Some(path) = &self.node_token_file {
            return Token::from_file(path).context("cannot use --node-token-file").map(Some);
        }
        let text = env::var_os(TOKEN_VARIABLE).filter(|text| !text.is_empty());
        text.map(|text| Token::new(&text.to_string_lossy())).transpose().with_context(|| format!("in {TOKEN_VARIABLE}"))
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
