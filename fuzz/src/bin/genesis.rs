//! An accepted file's chain id is the hash of its exact bytes, and a chain starts from it.
#![no_main]

use mbongo_worker::{chain::Genesis, devnet::Ledger, ids::blake3_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(genesis) = Genesis::parse(bytes) {
        assert_eq!(genesis.chain_id.0, blake3_of(&[b"mbongo:chain-id:v1", bytes]));
        Ledger::new(genesis.into()).produce_block(0);
    }
});
