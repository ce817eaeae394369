//! A node's blocks and error texts, and the devnet's admission of the transactions in those blocks.
#![no_main]

use mbongo_worker::{
    chain::{Block, Key, Network, Refusal, Transaction},
    devnet::Ledger,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let refusal = Refusal::from_message(text);
    assert_eq!(Refusal::from_message(&refusal.to_string()), refusal);

    let Ok(block) = serde_json::from_str::<Block>(text) else { return };
    let again = serde_json::to_string(&block).and_then(|text| serde_json::from_str::<Block>(&text));
    assert_eq!(again.ok().as_ref(), Some(&block));

    // Signed afresh, or nothing would get past the signature check.
    let (key, mut ledger) = (Key::dev_funder(), Ledger::new(Network::V04));
    for transaction in block.body.transactions {
        let pending = ledger.pending().len();
        let signed = Transaction { sender: key.address(), ..transaction }.sign(&key, &Network::V04);
        assert!(ledger.submit(&signed).is_ok() || ledger.pending().len() == pending);
    }
    ledger.produce_block(0);
});
