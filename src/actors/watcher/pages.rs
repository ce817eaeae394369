//! Reads blocks in pages that grow while they are light, which is quick and bounds their memory.

use crate::chain::{Block, Chain, ChainError};

const FIRST_BLOCKS: u64 = 8;
const MOST_BLOCKS: u64 = 512;
/// A page shrinks after one that held this many.
const MOST_TRANSACTIONS: usize = 1000;

pub struct Pages {
    blocks: u64,
}

impl Default for Pages {
    fn default() -> Self {
        Self { blocks: FIRST_BLOCKS }
    }
}

impl Pages {
    /// The next blocks above `after`, and none above `last`.
    pub async fn read(&mut self, chain: &dyn Chain, after: u64, last: u64) -> Result<Vec<Block>, ChainError> {
        if after >= last {
            return Ok(Vec::new());
        }
        let page = chain.blocks(after + 1..=last.min(after + self.blocks)).await;
        let transactions = |blocks: &Vec<Block>| blocks.iter().map(|block| block.transactions().len()).sum::<usize>();
        let is_light = page.as_ref().is_ok_and(|blocks| transactions(blocks) < MOST_TRANSACTIONS);
        let has_more = last - after > self.blocks;
        self.blocks = if is_light && has_more { self.blocks * 2 } else { self.blocks / 2 }.clamp(1, MOST_BLOCKS);
        page
    }
}
