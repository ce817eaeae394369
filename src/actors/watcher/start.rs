//! Where reading the chain begins. A start height decides that for a new folder. Later it can only add older blocks:
//! no block is skipped because of it, and no task is dropped.

use std::time::Duration;

use anyhow::ensure;

use super::{intake::Intake, loss, pages::Pages};
use crate::{
    actors::Context,
    journal::{Change, Cursor, Event, Extension, Forgotten, Start},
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
    let start = Start { first: before_first + 1, extension: None, may_be_lower: false };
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
    let unrecorded = Start { first: read_height + 1, extension: None, may_be_lower: true };
    let start = context.journal.meta()?.unwrap_or(unrecorded);
    // Block 0 holds no task.
    let wanted = context.settings.get().start_height.map(|height| height.max(1)).filter(|height| *height < start.first);
    let begun = wanted.map(|first| Extension { first, read_to: first - 1 });
    let Some(extension) = start.extension.or(begun) else { return Ok(None) };

    let forgotten = context.journal.meta()?.unwrap_or_default();
    let horizon_s = history_horizon_s(forgotten, context.settings.get().history, context.journal.now_ms());
    let mut changes = Vec::new();
    let blocks = pages.read(&*context.chain, extension.read_to, read_height).await?;
    for block in &blocks {
        let mut found = intake.changes_in(block)?;
        // Or the histories that have been forgotten would come back.
        if block.header.height >= start.first || (start.may_be_lower && block.header.timestamp < horizon_s) {
            found.retain(|change| !matches!(change, Change::Event(_, Event::Seen { .. })));
        }
        changes.extend(found);
    }
    changes.push(Change::meta(&match blocks.last() {
        Some(last) => Start { extension: Some(Extension { read_to: last.header.height, ..extension }), ..start },
        None => Start { first: extension.first, extension: None, ..start },
    }));
    Ok(Some((Cursor { reconciling: true, ..cursor.clone() }, changes)))
}

/// No task of a block from this time on has been forgotten for its age, since none is seen before its block is made.
fn history_horizon_s(forgotten: Forgotten, history: Duration, now_ms: u64) -> u64 {
    let by_setting = Duration::from_millis(now_ms).saturating_sub(history).as_secs();
    match forgotten {
        Forgotten::Before(before_ms) => by_setting.max(before_ms.div_ceil(1000)),
        Forgotten::Nothing | Forgotten::Unknown => by_setting,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_horizon_is_the_later_of_what_the_setting_and_the_journal_say() {
        let horizon_s = |forgotten| history_horizon_s(forgotten, Duration::from_secs(60), 100_000);
        let accounts = [Forgotten::Unknown, Forgotten::Before(10_000), Forgotten::Before(70_001)];
        assert_eq!(accounts.map(horizon_s), [40, 40, 71]);
    }
}
