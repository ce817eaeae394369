//! What comes before a key's first transaction: checking that the node is on the configured network,
//! and giving the key an account.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Block, Chain, ChainError, Key, Network, Refusal, Transaction};
use crate::ids::{Address, Hash};

/// Twelve blocks at a node's default pace.
const INCLUSION_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NetworkError {
    /// Says nothing about the network, so it is worth trying again.
    #[error(transparent)]
    Node(#[from] ChainError),
    #[error(
        "wrong era: the node signs for one chain id, but no genesis file is set; \
         pass --genesis FILE with the node's file, or --genesis dev for a development node"
    )]
    NodeIsChainBound,
    #[error("wrong era: a genesis file is set, but the node runs protocol v0.4, which has none; remove --genesis")]
    NodeIsV04,
    #[error(
        "wrong chain id: the node's first block is not that of {0}; \
         pass the node's own file as --genesis, or point --rpc-url at a node of that chain"
    )]
    OtherChain(Network),
    #[error("block {0} is not signed by the authority of the genesis file; point --rpc-url at another node")]
    Unsigned(u64),
}

/// Finds a wrong era or chain id, which a node would report only as `invalid signature`.
pub async fn check_network(chain: &dyn Chain, network: &Network) -> Result<(), NetworkError> {
    let first = block(chain, 0).await?;
    match (network.genesis(), first.header.producer) {
        (None, Some(_)) => Err(NetworkError::NodeIsChainBound),
        (Some(_), None) => Err(NetworkError::NodeIsV04),
        _ if first != network.genesis_block() => Err(NetworkError::OtherChain(network.clone())),
        (None, None) => Ok(()),
        (Some(genesis), Some(_)) => {
            let tip = chain.height().await?;
            let signed = tip == 0 || block(chain, tip).await?.is_signed_by(genesis.authority, genesis.chain_id);
            if signed { Ok(()) } else { Err(NetworkError::Unsigned(tip)) }
        }
    }
}

async fn block(chain: &dyn Chain, height: u64) -> Result<Block, ChainError> {
    chain.blocks(height..=height).await?.pop().ok_or(ChainError::NoBlock(height))
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FundError {
    #[error(transparent)]
    Node(#[from] ChainError),
    #[error("an account cannot fund itself; use the key of another account")]
    ToItself,
    #[error("the funding key {0} has no account on this chain; pass the key of an existing account as --payer")]
    NoAccount(Address),
    #[error("the node refused the transfer: {0}")]
    Refused(Refusal),
    #[error(
        "the node admitted transfer {0} but put it in no block within {INCLUSION_TIMEOUT:?}; \
         nodes do not relay transactions, so point --rpc-url at the one that runs with --producer"
    )]
    NeverIncluded(Hash),
}

/// Transfers `amount`, which creates the account of `to` even when it is 0, and gives the height of
/// the block that holds the transfer.
pub async fn fund(
    chain: &dyn Chain,
    network: &Network,
    from: &Key,
    to: Address,
    amount: u128,
) -> Result<u64, FundError> {
    // A v0.4 node gets the balance and the nonce of such a transfer wrong.
    if from.address() == to {
        return Err(FundError::ToItself);
    }
    let deadline = Instant::now() + INCLUSION_TIMEOUT;
    let mut seen = chain.height().await?;
    let mut nonce = chain.nonce(from.address()).await?.ok_or(FundError::NoAccount(from.address()))?;
    let hash = loop {
        let transfer = Transaction::transfer(from, network, nonce, to, amount);
        match chain.submit(std::slice::from_ref(&transfer)).await?.pop() {
            // Others share a funding key, and the committed nonce ignores what they have pending.
            Some(Err(Refusal::InvalidNonce { expected })) if Instant::now() < deadline => nonce = expected,
            Some(Err(Refusal::TooManyPending)) if Instant::now() < deadline => sleep(POLL_INTERVAL).await,
            Some(Err(refusal)) => return Err(FundError::Refused(refusal)),
            _ => break transfer.hash(),
        }
    };
    while Instant::now() < deadline {
        sleep(POLL_INTERVAL).await;
        for block in chain.blocks(seen + 1..=chain.height().await?).await? {
            seen = block.header.height;
            if block.transactions().iter().any(|transaction| transaction.hash() == hash) {
                return Ok(seen);
            }
        }
    }
    Err(FundError::NeverIncluded(hash))
}
