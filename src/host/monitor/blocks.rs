//! Notices a node that answers and makes no blocks. It goes by the node's tip, so a host that is
//! catching up sees no stall, and it times the silence on the monotonic clock.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::{
    actors::HealthHandle,
    chain::{Chain, Pace},
    journal::HostEvent,
};

const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// Runs until it is dropped. `now_s` is the wall clock.
pub async fn watch(chain: &dyn Chain, health: &HealthHandle, now_s: impl Fn() -> u64) {
    let tip_after = async |known: Option<u64>| {
        health.wait_for(|health| health.chain.tip.is_some() && health.chain.tip != known).await;
        health.read(|health| health.chain.tip).unwrap_or_default()
    };
    let mut tip = tip_after(None).await;
    // Only a block's own time can tell of a silence that began before this host did.
    let mut first_seen_at_s = Some(now_s());
    loop {
        let stalled = tokio::select! {
            _ = tip_after(Some(tip)) => None,
            pace = stall_at(chain, tip, first_seen_at_s.take()) => Some(pace),
        };
        if let Some(cause) = stalled.as_ref().map(Pace::describe_stall) {
            health.update(|health| health.chain.stall = Some(cause.clone()));
            health.note(HostEvent::BlocksStopped { cause }).await;
        }
        tip = tip_after(Some(tip)).await;
        if stalled.is_some() {
            health.update(|health| health.chain.stall = None);
            health.note(HostEvent::BlocksResumed { height: tip }).await;
        }
    }
}

/// Returns once the node itself says that it is still at `tip`, later than its pace allows.
async fn stall_at(chain: &dyn Chain, tip: u64, first_seen_at_s: Option<u64>) -> Pace {
    let since = Instant::now();
    if first_seen_at_s.is_none() {
        sleep(Pace::SHORTEST_STALL).await;
    }
    loop {
        let Some(pace) = Pace::read(chain).await.ok().filter(|pace| pace.height == tip) else {
            sleep(RETRY_PAUSE).await;
            continue;
        };
        let left = pace.stall_limit().saturating_sub(since.elapsed());
        if left.is_zero() || first_seen_at_s.is_some_and(|now_s| pace.looks_stalled(now_s)) {
            return pace;
        }
        sleep(left).await;
    }
}

#[cfg(test)]
mod tests {
    use std::{
        ops::RangeInclusive,
        sync::{Arc, Mutex},
    };

    use async_trait::async_trait;

    use super::*;
    use crate::{
        chain::{Block, ChainError, Network, Refusal, Transaction},
        ids::{Address, Hash},
    };

    const START_S: u64 = 1_800_000_000;

    /// A node, and the health of a host that watches it.
    struct Node {
        block_times_s: Mutex<Vec<u64>>,
        health: HealthHandle,
    }

    #[async_trait]
    impl Chain for Node {
        async fn height(&self) -> Result<u64, ChainError> {
            Ok(self.block_times_s.lock().unwrap().len() as u64 - 1)
        }

        async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
            let block = |height: u64| {
                let mut block = Network::V04.genesis_block();
                block.header.height = height;
                block.header.timestamp = self.block_times_s.lock().unwrap()[height as usize];
                block
            };
            Ok(heights.map(block).collect())
        }

        async fn nonce(&self, _: Address) -> Result<Option<u64>, ChainError> {
            unreachable!("only blocks are watched")
        }

        async fn submit(&self, _: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
            unreachable!("only blocks are watched")
        }
    }

    impl Node {
        /// Its last block is of `START_S`. The host's wall clock stands at `now_s`.
        async fn watched(interval_s: u64, now_s: u64) -> Arc<Self> {
            let block_times_s = (1..=20).rev().map(|ago| START_S - ago * interval_s).collect();
            let node = Arc::new(Self { block_times_s: Mutex::new(block_times_s), health: HealthHandle::new(None) });
            node.make_block(START_S).await;
            let watched = node.clone();
            tokio::spawn(async move { watch(&*watched, &watched.health, || now_s).await });
            node
        }

        async fn make_block(&self, time_s: u64) {
            self.block_times_s.lock().unwrap().push(time_s);
            let tip = self.height().await.ok();
            self.health.update(|health| health.chain.tip = tip);
        }

        async fn is_stalled_after(&self, seconds: u64) -> bool {
            sleep(Duration::from_secs(seconds)).await;
            self.health.read(|health| health.chain.stall.is_some())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn five_missed_blocks_are_a_stall_until_the_next_comes() {
        for interval_s in [5, 600] {
            let node = Node::watched(interval_s, START_S).await;
            for time_s in [START_S + 6 * interval_s, START_S + 12 * interval_s] {
                assert!(!node.is_stalled_after(5 * interval_s - 1).await, "{interval_s}");
                assert!(node.is_stalled_after(2).await, "{interval_s}");
                node.make_block(time_s).await;
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn an_old_newest_block_is_a_stall_at_once_and_a_wrong_clock_misleads_only_once() {
        let node = Node::watched(5, START_S + 3600).await;
        assert!(node.is_stalled_after(1).await);
        for block in 1..=20 {
            node.make_block(START_S + 5 * block).await;
            assert!(!node.is_stalled_after(5).await);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn blocks_from_the_future_hide_no_stall() {
        let node = Node::watched(5, START_S - 3600).await;
        assert!(node.is_stalled_after(26).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_tip_that_the_watcher_has_yet_to_see_is_no_stall() {
        let node = Node::watched(5, START_S).await;
        node.block_times_s.lock().unwrap().push(START_S + 5);
        assert!(!node.is_stalled_after(3600).await);
    }
}
