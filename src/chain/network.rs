//! Which chain signatures are meant for. It always comes from configuration, never from a node.

use std::{fmt, sync::Arc};

use super::{Allocation, Block, Genesis, Header, Signature, state_root, transactions_root};
use crate::ids::{Address, Hash};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Network {
    /// Protocol v0.4: every chain has the same genesis, and a signature is valid on all of them.
    #[default]
    V04,
    /// RFC 0006: a signature is valid only on the chain of this genesis file.
    ChainBound(Arc<Genesis>),
}

impl Network {
    pub fn genesis(&self) -> Option<&Genesis> {
        match self {
            Self::V04 => None,
            Self::ChainBound(genesis) => Some(genesis),
        }
    }

    pub fn chain_id(&self) -> Option<Hash> {
        self.genesis().map(|genesis| genesis.chain_id)
    }

    /// The accounts that exist at height 0.
    pub fn allocations(&self) -> Vec<Allocation> {
        self.genesis().map_or_else(|| vec![Allocation::dev_funder()], |genesis| genesis.allocations.clone())
    }

    pub fn genesis_block(&self) -> Block {
        let header = Header { transactions_root: transactions_root(&[]), ..Header::default() };
        let Some(genesis) = self.genesis() else { return Block { header, ..Block::default() } };
        let header = Header {
            state_root: state_root(genesis.chain_id, &genesis.allocations),
            timestamp: genesis.timestamp,
            producer: Some(Address::default()),
            ..header
        };
        Block { header, producer_signature: Some(Signature::ZERO), ..Block::default() }
    }
}

impl From<Genesis> for Network {
    fn from(genesis: Genesis) -> Self {
        Self::ChainBound(Arc::new(genesis))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::V04 => f.write_str("v0.4"),
            Self::ChainBound(genesis) => write!(f, "`{}` (chain id {})", genesis.name, genesis.chain_id),
        }
    }
}
