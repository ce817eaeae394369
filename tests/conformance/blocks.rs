//! Blocks, genesis files and state roots.

use std::{fmt::Debug, str::FromStr};

use mbongo_worker::{
    chain::{Block, Genesis, Key, Network, Payload, Transaction, transactions_root},
    devnet::Ledger,
};
use parity_scale_codec::{Decode, Encode};
use serde_json::{Value, json};

use crate::fixtures::*;

fn network_from(file: &Value) -> Network {
    Genesis::parse(text(file).as_bytes()).unwrap().into()
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn rpc_blocks_match_in_both_eras() {
    for file in ["chain/compute-task-rpc-v1", "chain/compute-task-rpc-v3"].map(load) {
        let (network, object) = (network_of(&file), &file["block"]["object"]);
        let block: Block = get(object);
        assert_eq!(json!(block), *object);
        assert!(block.transactions().iter().all(|transaction| transaction.verify(&network)));
        let digest = network.chain_id().map(|chain_id| block.header.signing_digest(chain_id));
        let ours = json!({
            "transaction_hashes": block.transactions().iter().map(Transaction::hash).collect::<Vec<_>>(),
            "transactions_root": transactions_root(block.transactions()),
            "header_encoding": hex::encode(block.header.encode()),
            "signing_hash": digest,
            "producer": Key::dev_authority().address(),
            "producer_signature": digest.map(|digest| Key::dev_authority().sign(&digest.0)),
        });
        assert_fields(&file["block"]["expected"], &ours);
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn genesis_files_give_the_published_chain_ids_and_first_blocks() {
    let chains = &load("chain/block-signature-v1")["chains"];
    assert_eq!(network_from(&chains["dev"]["genesis_file"]), Genesis::dev().into());
    for chain in chains.as_object().unwrap().values() {
        let network = network_from(&chain["genesis_file"]);
        let block = network.genesis_block();
        let ours = json!({
            "genesis_file": chain["genesis_file"],
            "chain_id": network.chain_id(),
            "authority": network.genesis().unwrap().authority,
            "genesis_timestamp": block.header.timestamp.to_string(),
            "genesis_state_root": block.header.state_root,
            "genesis_block_encoding": hex::encode(block.encode()),
            "genesis_block_hash": block.hash(),
        });
        assert_fields(chain, &ours);
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_devnet_produces_the_published_signed_blocks() {
    let file = load("chain/block-signature-v1");
    let authority = key(&file["test_keys"]["dev_authority"]).address();
    for case in cases(&file["cases"]) {
        let network = network_from(&file["chains"][text(&case["chain"])]["genesis_file"]);
        let chain_id = network.chain_id().unwrap();
        let mut ledger = Ledger::new(network);
        assert_eq!(ledger.produce_block(number(&case["header"]["timestamp"])), get(&case["block_hash"]));
        let block = ledger.block(1).unwrap();
        assert_eq!(block.header.encode(), unhex(&case["header_encoding"]));
        assert_eq!(block.header.signing_digest(chain_id), get(&case["signing_hash"]));
        assert_eq!(block.producer_signature, get(&case["producer_signature"]));
        assert_eq!(block.encode(), unhex(&case["block_encoding"]));
        for (name, chain) in file["chains"].as_object().unwrap() {
            assert_eq!(block.is_signed_by(authority, get(&chain["chain_id"])), case["chain"] == *name);
        }
    }
}

fn described_transaction(file: &Value, fields: &Value, network: &Network) -> Transaction {
    let key_of = |role| key(&file["test_keys"][text(&fields[role])]);
    let (sender, nonce) = (key_of("sender"), get(&fields["nonce"]));
    let payload = match text(&fields["type"]) {
        "ComputeTask" => {
            Payload::ComputeTask(Decode::decode(&mut &unhex(&file["tasks"]["canonical"]["encoding"])[..]).unwrap())
        }
        "AnchorReceipt" => {
            Payload::AnchorReceipt(Decode::decode(&mut &unhex(&file["receipt"]["encoding"])[..]).unwrap())
        }
        _ => {
            let transfer =
                Transaction::transfer(&sender, network, nonce, key_of("receiver").address(), number(&fields["amount"]));
            return Transaction { tx_type: get(&fields["type"]), ..transfer }.sign(&sender, network);
        }
    };
    Transaction::signed(&sender, network, nonce, payload)
}

fn number<T: FromStr<Err: Debug>>(decimal: &Value) -> T {
    text(decimal).parse().unwrap()
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_devnet_reaches_every_published_state_root() {
    let file = load("chain/state-root-v1");
    let network = network_from(&file["genesis"]["file"]);
    assert_eq!(network.chain_id(), get(&file["genesis"]["chain_id"]));
    assert_eq!(network.genesis_block().header.state_root, get(&file["genesis"]["state_root"]));
    let mut ledger = Ledger::new(network.clone());
    for block in cases(&file["blocks"]) {
        for fields in block["transactions"].as_array().unwrap() {
            ledger.submit(&described_transaction(&file, fields, &network)).unwrap();
        }
        ledger.produce_block(0);
        let header = ledger.block(get(&block["height"])).unwrap().header;
        assert_eq!(header.state_root, get(&block["state_root"]), "{}", block["name"]);
        for change in block["changes"].as_array().unwrap().iter().filter(|change| change["kind"] == 0) {
            assert_eq!(ledger.account(get(&change["key"])).unwrap().balance, number::<u128>(&change["balance"]));
        }
    }
}
