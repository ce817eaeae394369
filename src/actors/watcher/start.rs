//! Where reading the chain begins. A start height decides that for a new folder. Later it can only add older blocks:
//! no block is skipped because of it, and no task is dropped.

use anyhow::ensure;

use super::{intake::Intake, loss, pages::Pages};
use crate::{
    actors::Context,
    journal::{Change, Cursor, Event, Extension, Start},
};

/// How far below the tip a new data folder starts without a start height.
const LOOK_BACK_BLOCKS: u64 = 64;

/// A cursor, with what must be written in the same commit.
pub type Step = (Cursor, Vec<Change>);

/// For a folder that has read no block.
pub async fn first_step(context: &Context, cursor: &Cursor, tip: u64) -> anyhow::Result<Step> {
    let wanted = context.settings.get().start_height;
    let before_first = match wanted {
        // An import that has lost its cursor needs every receipt.
        _ if cursor.reconciling => 0,
        Some(height) => {
            ensure!(height <= tip + 1, "start_height is {height}, and the node has only reached block {tip}");
            height.saturating_sub(1)
        }
        None => tip.saturating_sub(LOOK_BACK_BLOCKS),
    };
    let blocks = vec![(before_first, loss::hash_at(&*context.chain, before_first).await?)];
    // An old task may have its receipt in a later block, so nothing runs until the tip.
    let reconciling = cursor.reconciling || wanted.is_some();
    let start = Start { first: before_first + 1, extension: None };
    Ok((Cursor { blocks, reconciling, ..cursor.clone() }, vec![Change::meta(&start)]))
}

/// Reads one page again, from a start height that lies below the first block that was read. It goes on up to the
/// cursor, for the receipts of the tasks that it finds. `None` if there is nothing to read.
pub async fn extend(
    context: &Context,
    cursor: &Cursor,
    intake: &Intake,
    pages: &mut Pages,
) -> anyhow::Result<Option<Step>> {
    let read_height = cursor.height().unwrap_or(0);
    // Version 0.1.0 did not record where it began.
    let start = context.journal.meta()?.unwrap_or(Start { first: read_height + 1, extension: None });
    // Block 0 holds no task.
    let wanted = context.settings.get().start_height.map(|height| height.max(1)).filter(|height| *height < start.first);
    let begun = wanted.map(|first| Extension { first, read_to: first - 1 });
    let Some(extension) = start.extension.or(begun) else { return Ok(None) };

    let mut changes = Vec::new();
    let blocks = pages.read(&*context.chain, extension.read_to, read_height).await?;
    for block in &blocks {
        changes.extend(intake.changes_in(block)?);
    }
    // Or the histories that have been forgotten would come back.
    changes.retain(|change| !matches!(change, Change::Event(_, Event::Seen { height, .. }) if *height >= start.first));
    changes.push(Change::meta(&match blocks.last() {
        Some(last) => Start { extension: Some(Extension { read_to: last.header.height, ..extension }), ..start },
        None => Start { first: extension.first, extension: None },
    }));
    Ok(Some((Cursor { reconciling: true, ..cursor.clone() }, changes)))
}
