//! The ledger with no server around it.

use mbongo_worker::{
    chain::{Genesis, Key, Network, Refusal, Transaction},
    devnet::Ledger,
};

use crate::fixture::*;

#[test]
fn the_mempool_holds_8192_and_a_block_takes_the_oldest_1000() {
    let mut ledger = Ledger::new(Network::V04);
    let keys: Vec<_> = (0..128).map(|seed| Key::from_seed([seed; 32])).collect();
    let pay = |from: &Key, nonce, to: &Key| Transaction::transfer(from, &Network::V04, nonce, to.address(), 0);
    for (nonce, key) in (0..).zip(&keys) {
        ledger.submit(&pay(&Key::dev_funder(), nonce, key)).unwrap();
        ledger.produce_block(0);
    }
    let sent: Vec<_> = keys.iter().flat_map(|key| (0..64).map(|nonce| pay(key, nonce, key))).collect();
    assert!(sent.iter().all(|transaction| ledger.submit(transaction).is_ok()));
    let one_more = pay(&Key::dev_funder(), 128, &keys[0]);
    assert_eq!(ledger.submit(&one_more), Err(Refusal::MempoolFull { max: 8192 }));
    ledger.produce_block(0);
    assert_eq!((ledger.block(129).unwrap().transactions(), ledger.pending()), sent.split_at(1000));
    assert_eq!(ledger.submit(&one_more), Ok(one_more.hash()));
}

#[test]
fn a_chain_bound_timestamp_never_goes_back() {
    let mut ledger = Ledger::new(Genesis::dev().into());
    ledger.produce_block(50);
    ledger.produce_block(40);
    assert_eq!(ledger.block(2).unwrap().header.timestamp, 50);
}

/// Random transfers, blocks, restarts and power cuts. Whatever happened, the chain that is left must
/// be one that a new ledger makes from the same transactions, with no coin made or lost.
#[test]
fn any_history_replays_to_the_same_tip() {
    let keys = [Key::dev_funder(), submitter(), executor()];
    for (seed, network) in (0..8).zip(eras().into_iter().cycle()) {
        let (mut rng, mut ledger) = (fastrand::Rng::with_seed(seed), Ledger::new(network.clone()));
        for timestamp in 0..150 {
            match rng.u8(..20) {
                0 => ledger.truncate(ledger.height().saturating_sub(rng.u64(..3))),
                1 => ledger.clear_mempool(),
                2..7 => _ = ledger.produce_block(timestamp),
                _ => {
                    let (from, to) = (&keys[rng.usize(..3)], keys[rng.usize(..3)].address());
                    let nonce = ledger.account(from.address()).map_or(0, |account| account.nonce) + rng.u64(..2);
                    _ = ledger.submit(&Transaction::transfer(from, &network, nonce, to, rng.u128(..400_000_000)));
                }
            }
        }
        let mut replayed = Ledger::new(network);
        for block in (1..=ledger.height()).map(|height| ledger.block(height).unwrap()) {
            assert!(block.transactions().iter().all(|transaction| replayed.submit(transaction).is_ok()), "seed {seed}");
            assert_eq!(replayed.produce_block(block.header.timestamp), block.hash(), "seed {seed}");
        }
        let accounts = |ledger: &Ledger| keys.each_ref().map(|key| ledger.account(key.address()));
        assert_eq!(accounts(&ledger), accounts(&replayed), "seed {seed}");
        assert_eq!(accounts(&ledger).iter().flatten().map(|account| account.balance).sum::<u128>(), 1_000_000_000);
        assert!(ledger.transactions().count() > 0, "seed {seed}");
    }
}
