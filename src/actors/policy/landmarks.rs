//! Which blocks the cursor remembers: the recent ones, ever sparser old ones, and the first two. Whatever
//! part of the chain is replaced, a remembered height lies not far above the first new block.

use std::collections::BTreeSet;

const RECENT_BLOCKS: u64 = 16;
/// Every v0.4 chain has the same block 0, so block 1 is the first that shows a wiped one.
const FIRST_OWN_BLOCK: u64 = 1;

pub fn is_remembered(height: u64, newest: u64) -> bool {
    let age = newest - height;
    // The largest power of two that divides the height. Each has its two newest multiples kept.
    let stride = height & height.wrapping_neg();
    height <= FIRST_OWN_BLOCK || age < RECENT_BLOCKS || age / 2 < stride
}

/// The remembered heights, apart from block 0 and some recent ones.
pub fn old_heights(newest: u64) -> BTreeSet<u64> {
    let strides = (0..u64::BITS).map(|power| 1 << power).take_while(|stride| *stride <= newest);
    let multiples = strides.flat_map(|stride| {
        let last = newest - newest % stride;
        [last - stride, last]
    });
    multiples.chain([FIRST_OWN_BLOCK]).filter(|height| (FIRST_OWN_BLOCK..=newest).contains(height)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_heights_are_kept_and_no_gap_is_much_longer_than_its_age() {
        for newest in [1, 17, 1023, 1024, 1029, 100_000] {
            let kept: Vec<_> = (0..=newest).filter(|height| is_remembered(*height, newest)).collect();
            assert!(kept.len() <= 36 && kept.starts_with(&[0, 1]), "{kept:?}");
            assert!(kept.windows(2).all(|pair| pair[1] - pair[0] <= 2 * (newest - pair[1] + 1)), "{kept:?}");
            let old: Vec<_> = kept.iter().copied().filter(|height| *height > 0 && newest - height >= 16).collect();
            assert!(old_heights(newest).iter().all(|height| kept.contains(height)));
            assert!(old.iter().all(|height| old_heights(newest).contains(height)));
        }
    }
}
