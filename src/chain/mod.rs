//! The Mbongo chain as its users see it: wire types, signing in both eras, and a node's client.

mod block;
mod client;
mod genesis;
mod json;
mod key;
mod network;
mod pace;
mod refusal;
mod setup;
mod token;
mod transaction;

use std::ops::RangeInclusive;

use async_trait::async_trait;

pub use block::{Block, Body, Header, transactions_root};
pub use client::{Account, NodeAccess, NodeClient};
pub use genesis::{Allocation, Genesis, GenesisError, state_root};
pub use json::Prefixed;
pub use key::{Key, Signature};
pub use network::Network;
pub use pace::Pace;
pub use refusal::{MAX_PENDING_PER_SENDER, Refusal};
pub use setup::{FundError, NetworkError, check_network, fund};
pub use token::Token;
pub use transaction::{ComputeTask, Payload, Receipt, Transaction, TxType};

use crate::ids::{Address, Hash};

/// What the host and the client need of a node.
#[async_trait]
pub trait Chain: Send + Sync {
    /// The height of the newest block.
    async fn height(&self) -> Result<u64, ChainError>;

    /// Every block of the range in order, or an error: a height is never skipped.
    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError>;

    /// The account's next nonce, ignoring pending transactions. `None` if there is no such account.
    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError>;

    /// Offers the transactions in order and answers for each. A hash means pending, not included.
    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError>;
}

/// A call that gave no usable answer. After one from `submit`, the outcome is not known.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ChainError {
    #[error("cannot reach the chain node: {0}")]
    Unreachable(String),
    /// A certificate or a token was refused, which another try does not cure.
    #[error("{0}")]
    Barred(String),
    #[error("unexpected answer from the chain node: {0}")]
    BadAnswer(String),
    #[error("block not found at height {0}")]
    NoBlock(u64),
}
