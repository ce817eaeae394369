//! How often a chain makes blocks. A producer makes one at every interval, empty or not, so silence is a fault.

use std::time::Duration;

use super::{Chain, ChainError, Header};

/// How many of the newest gaps between blocks make the usual interval.
const GAPS: u64 = 16;
/// A node's default, which stands in until a chain has two blocks.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
/// How many blocks in a row may fail to come.
const MISSED_BLOCKS: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pace {
    pub height: u64,
    /// When the newest block was made, by the node's clock. `None` if the node has made none.
    made_at_s: Option<u64>,
    /// At least a second, since timestamps are no finer.
    pub interval: Duration,
}

impl Pace {
    /// However quick the chain, a busy machine may hold its node up for nearly this long.
    pub const SHORTEST_STALL: Duration = Duration::from_secs(10);

    pub async fn read(chain: &dyn Chain) -> Result<Self, ChainError> {
        let height = chain.height().await?;
        let blocks = chain.blocks(height.saturating_sub(GAPS)..=height).await?;
        Ok(Self::of(height, blocks.iter().map(|block| &block.header)))
    }

    fn of<'a>(height: u64, newest: impl Iterator<Item = &'a Header>) -> Self {
        // The genesis block's time comes from a file.
        let times_s: Vec<_> = newest.filter(|header| header.height > 0).map(|header| header.timestamp).collect();
        let mut gaps_s: Vec<_> = times_s.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect();
        gaps_s.sort_unstable();
        // The upper quartile: above the gaps of blocks made on request, below those of outages and jumps of the clock.
        let usual_s = gaps_s.len().checked_sub(1).map(|last| gaps_s[last * 3 / 4]);
        let interval = usual_s.map_or(DEFAULT_INTERVAL, |usual_s| Duration::from_secs(usual_s.max(1)));
        Self { height, made_at_s: times_s.last().copied(), interval }
    }

    /// How long without a block is a stall.
    pub fn stall_limit(&self) -> Duration {
        self.interval.saturating_mul(MISSED_BLOCKS).max(Self::SHORTEST_STALL)
    }

    /// Whether the newest block's time speaks of a stall. It does so falsely if the node's clock is behind ours.
    pub fn looks_stalled(&self, now_s: u64) -> bool {
        self.made_at_s.is_none_or(|made_at_s| now_s.saturating_sub(made_at_s) > self.stall_limit().as_secs())
    }

    /// A stall at this height, in words.
    pub fn describe_stall(&self) -> String {
        let (height, interval) = (self.height, humantime::format_duration(self.interval));
        match height {
            0 => "the node answers, and has never made a block".into(),
            1 => "the node answers, and has made no block since its first".into(),
            _ => format!(
                "the node answers, and has made no block since block {height}; one usually comes within {interval}"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a chain whose blocks, from the genesis block on, have these times.
    fn pace(times_s: &[u64]) -> Pace {
        let header = |(height, timestamp): (u64, &u64)| Header { height, timestamp: *timestamp, ..Header::default() };
        let headers: Vec<_> = (0..).zip(times_s).map(header).collect();
        Pace::of(headers.len() as u64 - 1, headers.iter())
    }

    #[test]
    fn the_limit_follows_the_usual_interval_alone() {
        for (what, times_s, limit_s) in [
            ("no interval yet", &[0, 1000][..], 25),
            ("a block a minute", &[0, 1000, 1060, 1120], 300),
            ("several blocks a second", &[0, 1000, 1000, 1000, 1001], 10),
            ("an outage", &[0, 1000, 1005, 9000, 9005], 25),
            ("a clock that is set back", &[0, 1000, 1005, 10, 15], 25),
            ("blocks on request", &[0, 1000, 1000, 1000, 1005, 1005, 1010], 25),
        ] {
            assert_eq!(pace(times_s).stall_limit().as_secs(), limit_s, "{what}");
        }
    }

    #[test]
    fn a_chain_looks_stalled_past_its_limit_or_without_a_block() {
        let steady = pace(&[0, 1000, 1005]);
        assert!(!steady.looks_stalled(0) && !steady.looks_stalled(1030) && steady.looks_stalled(1031));
        assert!(pace(&[1000]).looks_stalled(1000));
    }
}
