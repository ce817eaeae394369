//! Finds a task and its receipt on chain. A node cannot look either up, so known heights are tried
//! first, and a search starts at the newest block, never at the first.

use std::{ops::RangeInclusive, time::Duration};

use super::{
    ClientError, Result,
    manifest::Entry,
    patience::{Patience, Pauses},
};
use crate::{
    chain::{Chain, ComputeTask, Receipt, Transaction},
    ids::TaskId,
    protocol::Status,
};

/// How far a search goes unless the user names its start: almost six days of five-second blocks.
pub(super) const MAX_SEARCH_BLOCKS: u64 = 100_000;
pub(super) const BLOCKS_PER_CALL: u64 = 256;

/// Where to look first. Nothing is taken on trust from these.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hints {
    pub task_height: Option<u64>,
    pub receipt_height: Option<u64>,
    /// Search every block from this one on.
    pub from_height: Option<u64>,
}

impl Hints {
    /// The error for a node that has not reached the blocks which these name.
    fn beyond(&self, tip: u64) -> Option<ClientError> {
        let needed = self.task_height.max(self.receipt_height).filter(|needed| *needed > tip)?;
        Some(ClientError::NodeBehind { tip, needed })
    }
}

impl From<&Status> for Hints {
    fn from(status: &Status) -> Self {
        Self { task_height: Some(status.task_height), receipt_height: status.receipt_height, from_height: None }
    }
}

impl From<&Entry> for Hints {
    fn from(entry: &Entry) -> Self {
        Self { task_height: entry.task_height, receipt_height: entry.receipt_height, from_height: None }
    }
}

#[derive(Debug, Clone)]
pub struct OnChain {
    pub task: ComputeTask,
    pub task_height: u64,
    /// The receipt that names the task, and its height.
    pub receipt: Option<(Receipt, u64)>,
}

/// Gives a node that lags up to `limit` to reach the hinted blocks.
pub async fn await_blocks(chain: &dyn Chain, hints: Hints, limit: Duration, patience: &Patience) -> Result<()> {
    let mut pauses = Pauses::default();
    while let Some(behind) = hints.beyond(chain.height().await?)
        && pauses.slept < limit
    {
        patience.warn(&behind).await;
        pauses.take().await;
    }
    Ok(())
}

/// What a node that lags does not have is never reported as missing.
pub async fn locate(chain: &dyn Chain, id: TaskId, hints: Hints) -> Result<OnChain> {
    let tip = chain.height().await?;
    let hinted = |height: Option<u64>| height.filter(|height| *height <= tip).map(|height| height..=height);

    let first = hints.from_height.unwrap_or(tip.saturating_sub(MAX_SEARCH_BLOCKS));
    let search: Box<dyn Iterator<Item = _> + Send> = match hints.from_height {
        Some(_) => Box::new(pieces(first, tip)),
        None => Box::new(pieces(first, tip).rev()),
    };
    let found = find_task(chain, hinted(hints.task_height).into_iter().chain(search), id).await?;
    let absent = || {
        ClientError::Absent(format!("blocks {first} to {tip} hold no task {id}; if it is older, pass --from-height"))
    };
    let (task, task_height) = found.ok_or_else(|| hints.beyond(tip).unwrap_or_else(absent))?;

    let last = if hints.from_height.is_some() { tip } else { tip.min(task_height.saturating_add(MAX_SEARCH_BLOCKS)) };
    let receipt = |transaction: &Transaction| transaction.receipt().filter(|receipt| receipt.task_id == id).cloned();
    let receipt = find(chain, hinted(hints.receipt_height).into_iter().chain(pieces(task_height, last)), receipt);
    match (receipt.await?, hints.beyond(tip)) {
        (None, Some(behind)) => Err(behind),
        (receipt, _) => Ok(OnChain { task, task_height, receipt }),
    }
}

pub(super) async fn find_task(
    chain: &dyn Chain,
    ranges: impl Iterator<Item = RangeInclusive<u64>>,
    id: TaskId,
) -> Result<Option<(ComputeTask, u64)>> {
    find(chain, ranges, |transaction| transaction.task().filter(|task| task.id() == id).cloned()).await
}

pub(super) fn pieces(first: u64, last: u64) -> impl DoubleEndedIterator<Item = RangeInclusive<u64>> + Send {
    (first / BLOCKS_PER_CALL..=last / BLOCKS_PER_CALL).map(move |piece| {
        let start = piece * BLOCKS_PER_CALL;
        start.max(first)..=(start + (BLOCKS_PER_CALL - 1)).min(last)
    })
}

async fn find<T>(
    chain: &dyn Chain,
    ranges: impl Iterator<Item = RangeInclusive<u64>>,
    pick: impl Fn(&Transaction) -> Option<T>,
) -> Result<Option<(T, u64)>> {
    for range in ranges.filter(|range| !range.is_empty()) {
        for block in chain.blocks(range).await? {
            if let Some(found) = block.transactions().iter().find_map(&pick) {
                return Ok(Some((found, block.header.height)));
            }
        }
    }
    Ok(None)
}
