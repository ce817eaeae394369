//! Finds the task that the first digits of an id stand for.

use super::{
    ClientError, FrontClient, Result,
    locate::{MAX_SEARCH_BLOCKS, pieces},
    manifest::Folder,
};
use crate::{
    chain::Chain,
    id_prefix::{Prefix, SHORT_ID, Unresolved},
    ids::TaskId,
    protocol::{MAX_PAGE_TASKS, Paging, Status},
};

/// Bounds the listing of a host that never stops paging.
const MAX_PAGES: usize = 5_000;

/// Where tasks that the manifests lack are looked for.
pub enum Elsewhere<'a> {
    Host(&'a FrontClient),
    /// From this height on, or else in as many of the newest blocks as any search reads.
    Chain(&'a dyn Chain, Option<u64>),
}

pub async fn resolve(prefix: Prefix, folders: &[Folder], elsewhere: Elsewhere<'_>) -> Result<TaskId> {
    if let Some(whole) = prefix.whole() {
        return Ok(TaskId(whole));
    }
    let matches = |id: &TaskId| prefix.range().contains(&id.0);
    let mut found = Vec::new();
    for folder in folders {
        // What a damaged manifest hides is looked for elsewhere.
        found.extend(folder.entries().unwrap_or_default().into_keys().filter(matches));
    }
    // Fewer digits than a listing prints may well fit another task too.
    if found.is_empty() || prefix.digits() < SHORT_ID {
        match elsewhere {
            Elsewhere::Host(front) => found.extend(all_tasks(front).await?.iter().map(|status| status.task_id)),
            Elsewhere::Chain(chain, from_height) => found.extend(on_chain(chain, from_height, matches).await?),
        }
    }
    prefix.pick("task's id", found).map_err(|unresolved| match unresolved {
        Unresolved::Unknown { .. } => ClientError::Absent(unresolved.to_string()),
        Unresolved::Ambiguous { .. } => ClientError::Local(unresolved.into()),
    })
}

/// Every task of the client's key that the host has, newest first.
pub async fn all_tasks(front: &FrontClient) -> Result<Vec<Status>> {
    let (mut statuses, mut after) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = front.tasks(Paging { after, limit: Some(MAX_PAGE_TASKS) }).await?;
        statuses.extend(page.tasks);
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    Ok(statuses)
}

async fn on_chain(
    chain: &dyn Chain,
    from_height: Option<u64>,
    matches: impl Fn(&TaskId) -> bool,
) -> Result<Vec<TaskId>> {
    let (tip, mut found) = (chain.height().await?, Vec::new());
    let first = from_height.unwrap_or(tip.saturating_sub(MAX_SEARCH_BLOCKS));
    for range in pieces(first, tip).filter(|range| !range.is_empty()) {
        for block in chain.blocks(range).await? {
            let ids = block.transactions().iter().filter_map(|transaction| Some(transaction.task()?.id()));
            found.extend(ids.filter(&matches));
        }
    }
    Ok(found)
}
