//! Finding a task among a million blocks.

use std::{ops::RangeInclusive, sync::Mutex};

use async_trait::async_trait;
use mbongo_worker::{
    chain::{Block, Chain, ChainError, ComputeTask, Key, Network, Payload, Receipt, Refusal, Transaction},
    client::{
        Evidence, Fetched, Outcome, Oversize, Terms,
        locate::{Hints, OnChain, locate},
    },
    contract::output_commitment,
    ids::{Address, Commitment, Hash},
};

use crate::support::note_profile;

const TIP: u64 = 1_000_000;
const RESULT: &[u8] = br#"{"echo":""}"#;

/// Empty but for one task, and its receipt three blocks later.
struct Long {
    task_height: u64,
    read: Mutex<Vec<u64>>,
}

fn task() -> ComputeTask {
    let terms = Terms::new(Key::dev_funder().address(), note_profile());
    terms.task(terms.executor, [0; 32], &terms.input("A note", Oversize::Refuse).unwrap())
}

fn receipt(executor: &Key, input: Commitment) -> Receipt {
    Receipt::signed(executor, task().id(), input, output_commitment(RESULT))
}

#[async_trait]
impl Chain for Long {
    async fn height(&self) -> Result<u64, ChainError> {
        Ok(TIP)
    }

    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        self.read.lock().unwrap().extend(heights.clone());
        let key = Key::dev_funder();
        let block = |height: u64| {
            let mut block = Block::default();
            let payload = match height.checked_sub(self.task_height) {
                Some(0) => Some(Payload::ComputeTask(task())),
                Some(3) => Some(Payload::AnchorReceipt(receipt(&key, task().input_commitment))),
                _ => None,
            };
            block.header.height = height;
            block.body.transactions.extend(payload.map(|payload| Transaction::signed(&key, &Network::V04, 0, payload)));
            block
        };
        Ok(heights.map(block).collect())
    }

    async fn nonce(&self, _: Address) -> Result<Option<u64>, ChainError> {
        unreachable!("a search sends nothing")
    }

    async fn submit(&self, _: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        unreachable!("a search sends nothing")
    }
}

/// The heights that were found, and those that were read.
async fn search(task_height: u64, hints: Hints) -> (Option<(u64, u64)>, Vec<u64>) {
    let chain = Long { task_height, read: Mutex::default() };
    let found = locate(&chain, task().id(), hints).await.ok();
    (found.map(|found| (found.task_height, found.receipt.unwrap().1)), chain.read.into_inner().unwrap())
}

#[tokio::test]
async fn known_heights_cost_two_blocks() {
    let hints = Hints { task_height: Some(500), receipt_height: Some(503), from_height: None };
    assert_eq!(search(500, hints).await, (Some((500, 503)), vec![500, 503]));
}

#[tokio::test]
async fn without_true_heights_the_search_goes_back_from_the_tip() {
    let wrong = Hints { task_height: Some(TIP), receipt_height: Some(u64::MAX), from_height: None };
    for hints in [Hints::default(), wrong] {
        let (found, read) = search(TIP - 1_000, hints).await;
        assert_eq!(found, Some((TIP - 1_000, TIP - 997)));
        assert!(read.len() < 2_000);
    }
}

#[tokio::test]
async fn an_old_task_is_found_only_from_a_named_height() {
    let (found, read) = search(500, Hints::default()).await;
    assert_eq!((found, read.into_iter().min()), (None, Some(TIP - 100_000)));
    assert_eq!(search(500, Hints { from_height: Some(400), ..Hints::default() }).await.0, Some((500, 503)));
    assert_eq!(search(500, Hints { from_height: Some(TIP + 1), ..Hints::default() }).await.0, None);
}

#[test]
fn a_receipt_that_a_lying_node_made_up_fails_verification() {
    let (executor, input, profile) = (Key::dev_funder(), task().input_commitment, note_profile());
    let outcome = |receipt| {
        let on_chain = OnChain { task: task(), task_height: 1, receipt: Some((receipt, 2)) };
        let result = Fetched::Result(RESULT.into());
        Evidence { on_chain, result, demands: &Default::default(), profile: Some(&profile), input: None }
            .assess()
            .outcome
    };
    let stranger = Key::from_seed([1; 32]);
    assert_eq!(outcome(receipt(&executor, input)), Outcome::Verified);
    for forged in
        [receipt(&stranger, input), receipt(&executor, input).sign(&stranger), receipt(&executor, Commitment([1; 32]))]
    {
        assert_eq!(outcome(forged), Outcome::VerificationFailed);
    }
}
