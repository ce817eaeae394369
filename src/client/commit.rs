//! Gets a task into a block. Only the blocks say that it is there: a node promises nothing about the
//! texts of its refusals, so those decide no more than what to send next and how long to wait.

use std::{sync::Arc, time::Duration};

use tokio::sync::Mutex;

use super::{
    ClientError, Result,
    locate::{BLOCKS_PER_CALL, find_task, pieces},
    patience::{Patience, Pauses},
};
use crate::{
    chain::{Chain, ChainError, ComputeTask, Key, Network, Payload, Refusal, Transaction},
    ids::TaskId,
};

/// How long a task may take to reach a block, and then the host. Mbongo's client allows the same.
pub const INCLUSION_TIMEOUT: Duration = Duration::from_secs(180);
/// Another process may send with the same key.
const MAX_NONCE_RACES: usize = 8;

pub struct Committer {
    chain: Arc<dyn Chain>,
    network: Network,
    key: Key,
    /// Held while sending, because a node takes one sender's nonces only in order.
    next_nonce: Mutex<u64>,
}

impl Committer {
    pub fn new(chain: Arc<dyn Chain>, network: Network, key: Key, next_nonce: u64) -> Self {
        Self { chain, network, key, next_nonce: next_nonce.into() }
    }

    /// Sends the task again and again, since a node may lose its pool, and gives the height of the block that holds it.
    pub async fn commit(&self, task: &ComputeTask, patience: &Patience) -> Result<u64> {
        let mut search = Search::new(&*self.chain, task.id(), patience).await?;
        let mut sent = None;
        let mut pauses = Pauses::default();
        let mut unexplained_wait = Duration::ZERO;
        loop {
            let refusal = match patience.retry(|| self.send(task, sent.as_ref())).await? {
                Ok(transaction) => {
                    sent = Some(transaction);
                    None
                }
                Err(refusal) if is_permanent(&refusal) => return Err(ClientError::NodeRefused(refusal)),
                Err(refusal) => Some(refusal),
            };
            if matches!(refusal, Some(Refusal::InvalidNonce { .. } | Refusal::Unknown(_))) {
                sent = None;
            }
            let pause = pauses.take().await;
            if let Some(height) = search.in_new_blocks().await? {
                return Ok(height);
            }
            match refusal {
                // An earlier run may have sent it. If not, the node has a fault, which is waited out like any outage.
                Some(refusal @ (Refusal::AlreadyRegistered | Refusal::Unknown(_))) => {
                    if let Some(height) = search.in_older_blocks().await? {
                        return Ok(height);
                    }
                    patience.warn(&ClientError::Unconfirmed(refusal)).await;
                }
                _ if search.tip < search.highest_tip => {
                    patience.warn(&ClientError::NodeBehind { tip: search.tip, needed: search.highest_tip }).await;
                }
                _ if unexplained_wait < INCLUSION_TIMEOUT => unexplained_wait += pause,
                Some(Refusal::InsufficientBalance) => return Err(ClientError::NoAccount(self.key.address())),
                _ => return Err(ClientError::NeverIncluded(INCLUSION_TIMEOUT)),
            }
        }
    }

    /// Sends `again` unchanged while its nonce holds, or else the task under the nonce that the node expects.
    async fn send(&self, task: &ComputeTask, again: Option<&Transaction>) -> Result<Result<Transaction, Refusal>> {
        let mut next_nonce = self.next_nonce.lock().await;
        let sign = |nonce| Transaction::signed(&self.key, &self.network, nonce, Payload::ComputeTask(task.clone()));
        let mut transaction = again.cloned().unwrap_or_else(|| sign(*next_nonce));
        for _ in 0..MAX_NONCE_RACES {
            let answer = self.chain.submit(std::slice::from_ref(&transaction)).await?.pop();
            match answer.ok_or_else(|| ChainError::BadAnswer("no answer to a transaction".into()))? {
                Err(Refusal::InvalidNonce { expected }) => (*next_nonce, transaction) = (expected, sign(expected)),
                // It may be about the nonce, and the account's own is one that the node will take sooner or later.
                Err(refusal @ Refusal::Unknown(_)) => {
                    *next_nonce = self.chain.nonce(self.key.address()).await?.unwrap_or(*next_nonce);
                    return Ok(Err(refusal));
                }
                Err(refusal) => return Ok(Err(refusal)),
                Ok(_) => {
                    *next_nonce = transaction.nonce.saturating_add(1).max(*next_nonce);
                    return Ok(Ok(transaction));
                }
            }
        }
        Ok(Err(Refusal::InvalidNonce { expected: *next_nonce }))
    }
}

/// Whether the fault lies in the task itself. A node that lags may not know the account yet.
fn is_permanent(refusal: &Refusal) -> bool {
    use Refusal::*;
    let is_busy = matches!(refusal, TooManyPending | MempoolFull { .. } | InvalidNonce { .. } | InsufficientBalance);
    !is_busy && !matches!(refusal, TaskPending | AlreadyRegistered | Unknown(_))
}

/// A look for one task that spreads both ways from the tip at which it began.
struct Search<'a> {
    chain: &'a dyn Chain,
    patience: &'a Patience,
    task: TaskId,
    /// The node's height at the last look.
    tip: u64,
    highest_tip: u64,
    /// Where the look at older blocks goes on.
    older: Option<u64>,
}

impl<'a> Search<'a> {
    async fn new(chain: &'a dyn Chain, task: TaskId, patience: &'a Patience) -> Result<Self> {
        let tip = patience.retry(|| async { Ok(chain.height().await?) }).await?;
        Ok(Self { chain, patience, task, tip, highest_tip: tip, older: None })
    }

    /// A tip that falls is followed down, since other blocks may come in place of those above it.
    async fn in_new_blocks(&mut self) -> Result<Option<u64>> {
        let look = || async {
            let tip = self.chain.height().await?;
            Ok((tip, find_task(self.chain, pieces(self.tip.saturating_add(1), tip), self.task).await?))
        };
        let (tip, found) = self.patience.retry(look).await?;
        (self.tip, self.highest_tip) = (tip, tip.max(self.highest_tip));
        Ok(found.map(|(_, height)| height))
    }

    /// Reads one more page, and begins at the tip again after the first block. An error leaves the page for next time.
    async fn in_older_blocks(&mut self) -> Result<Option<u64>> {
        let last = self.older.map_or(self.tip, |older| older.min(self.tip));
        let first = last.saturating_sub(BLOCKS_PER_CALL - 1);
        match find_task(self.chain, std::iter::once(first..=last), self.task).await {
            Ok(found) => {
                self.older = first.checked_sub(1);
                Ok(found.map(|(_, height)| height))
            }
            Err(error) if error.is_transient() => Ok(None),
            Err(error) => Err(error),
        }
    }
}
