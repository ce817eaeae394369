//! Gets from the chain the commitments that a manifest of release 0.1.0 lacks.

use std::collections::{BTreeSet, HashMap};

use crate::{
    chain::{Chain, Receipt},
    client::{
        Result,
        locate::BLOCKS_PER_CALL,
        manifest::{Contents, Entry, Folder},
    },
};

/// Fills them into `contents` and the folder's manifest. The node is asked only if one is lacking.
pub async fn recover_commitments(contents: &mut Contents, folder: &Folder, chain: &dyn Chain) -> Result<()> {
    let lacks_it = |entry: &&Entry| entry.has_verified() && entry.output_commitment.is_none();
    let mut heights: BTreeSet<_> =
        contents.tasks.values().filter(lacks_it).filter_map(|it| it.receipt_height).collect();
    if heights.is_empty() {
        return Ok(());
    }
    let tip = chain.height().await?;
    heights.retain(|height| *height <= tip);
    let is_wanted = |receipt: &&Receipt| {
        let entry = contents.tasks.get(&receipt.task_id).filter(lacks_it);
        entry.is_some_and(|entry| entry.executor == receipt.executor && receipt.verify())
    };
    let mut found = HashMap::new();
    while let Some(first) = heights.pop_first() {
        let beyond = heights.split_off(&first.saturating_add(BLOCKS_PER_CALL));
        let last = std::mem::replace(&mut heights, beyond).pop_last().unwrap_or(first);
        for block in chain.blocks(first..=last).await? {
            let receipts = block.transactions().iter().filter_map(|transaction| transaction.receipt());
            found.extend(receipts.filter(is_wanted).map(|receipt| (receipt.task_id, receipt.output_commitment)));
        }
    }
    let fill = |contents: &mut Contents| {
        for entry in contents.tasks.values_mut() {
            entry.output_commitment = entry.output_commitment.or(found.get(&entry.task_id).copied());
        }
    };
    fill(contents);
    // A folder that cannot be written needs the node again next time.
    _ = folder.lock().and_then(|manifest| manifest.edit(fill));
    Ok(())
}
