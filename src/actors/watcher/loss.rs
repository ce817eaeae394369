//! A loss of blocks. The one proof of it is a different block at a height that was read.

use anyhow::{Context as _, ensure};

use crate::{
    actors::policy::landmarks,
    chain::Chain,
    ids::{Hash, TaskId},
    journal::{self, Change, Cursor, Event, Journal},
};

const UNWIND_PAGE: usize = 512;

/// The cursor at the newest remembered block that the chain still has, if the node shows another in place of any.
pub async fn cursor_after_loss(chain: &dyn Chain, cursor: &Cursor, tip: u64) -> anyhow::Result<Option<Cursor>> {
    let mut blocks: Vec<_> = cursor.blocks.iter().copied().filter(|(height, _)| *height <= tip).collect();
    let mut replaced_at = None;
    while let Some(&(height, hash)) = blocks.last()
        && hash_at(chain, height).await? != hash
    {
        blocks.pop();
        replaced_at = Some(height);
    }
    Ok(replaced_at.map(|replaced_at| Cursor { blocks, reconciling: true, unwinding: true, replaced_at }))
}

/// Takes back every task that rests on a block above `height`.
pub async fn unwind_tasks(journal: &Journal, height: u64) -> Result<(), journal::Error> {
    let mut first = TaskId::default();
    loop {
        let ids = journal.ids(first, TaskId([0xff; 32]), UNWIND_PAGE)?;
        // The journal itself refuses the event for a task that rests on no lost block.
        journal.write(ids.iter().map(|id| Change::Event(*id, Event::Unwound { height })).collect()).await?;
        match ids.last() {
            Some(last) if ids.len() == UNWIND_PAGE => first = *last,
            _ => return Ok(()),
        }
    }
}

/// The old blocks that the cursor should remember and never passed, since it began later or kept only recent ones.
pub async fn missing_landmarks(chain: &dyn Chain, cursor: &Cursor) -> anyhow::Result<Vec<(u64, Hash)>> {
    let (Some(&(oldest, _)), Some(&(newest, hash))) = (cursor.blocks.first(), cursor.blocks.last()) else {
        return Ok(Vec::new());
    };
    let mut blocks = Vec::new();
    for height in landmarks::old_heights(newest).into_iter().filter(|height| *height < oldest) {
        blocks.push((height, hash_at(chain, height).await?));
    }
    // Asked last, so that the others are known to be of the chain that was read.
    ensure!(blocks.is_empty() || hash_at(chain, newest).await? == hash, "the chain has changed meanwhile");
    Ok(blocks)
}

pub async fn hash_at(chain: &dyn Chain, height: u64) -> anyhow::Result<Hash> {
    Ok(chain.blocks(height..=height).await?.first().context("the node sent no block")?.hash())
}
