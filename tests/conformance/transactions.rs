//! Tasks, receipts and their transactions, in both eras.

use mbongo_worker::{
    chain::{ComputeTask, Genesis, Key, Network, Payload, Receipt, Refusal, Transaction},
    devnet::Ledger,
    ids::Hash,
};
use parity_scale_codec::Encode;
use serde_json::{Value, json};

use crate::fixtures::*;

const PAYLOAD_OFFSET: usize = 90;
const SIGNATURE_BYTES: usize = 64;

fn length_prefix(bytes: &[u8]) -> String {
    hex::encode(bytes.encode().strip_suffix(bytes).unwrap())
}

fn task_facts(task: &ComputeTask) -> Value {
    let encoded = task.encode();
    json!({
        "execution_spec_compact_prefix": length_prefix(&task.execution_spec),
        "canonical_task_length": encoded.len(),
        "canonical_task": hex::encode(&encoded),
        "task_id_preimage_length": "mbongo:compute-task:v1".len() + encoded.len(),
        "task_id": task.id(),
    })
}

fn receipt_facts(receipt: &Receipt) -> Value {
    let encoded = receipt.encode();
    let unsigned = &encoded[..encoded.len() - SIGNATURE_BYTES];
    let too_large = receipt.metadata.len() > Receipt::MAX_METADATA_BYTES;
    json!({
        "metadata_compact_prefix": length_prefix(&receipt.metadata),
        "signing_payload_length": unsigned.len(),
        "signing_payload": hex::encode(unsigned),
        "receipt_hash": receipt.hash(),
        "executor_signature": receipt.signature,
        "full_encoding_length": encoded.len(),
        "full_encoding": hex::encode(&encoded),
        "rejected_by": if too_large { Some("metadata_bound") } else { (!receipt.verify()).then_some("signature") },
    })
}

fn transaction_facts(transaction: &Transaction, network: &Network) -> Value {
    let (encoded, message) = (transaction.encode(), transaction.signing_message(network));
    let fields = &encoded[..encoded.len() - SIGNATURE_BYTES];
    let (task, receipt) = (transaction.task(), transaction.receipt());
    let offset = |body: Vec<u8>| fields.strip_suffix(body.as_slice()).map(<[u8]>::len);
    json!({
        "task_id": task.map(ComputeTask::id),
        "task_offset": task.map(Encode::encode).and_then(offset),
        "receipt_offset": receipt.map(Encode::encode).and_then(offset),
        "receipt_signing_payload_length": receipt.map(|receipt| receipt.encoded_size() - SIGNATURE_BYTES),
        "receipt_hash": receipt.map(Receipt::hash),
        "executor_signature": receipt.map(|receipt| receipt.signature),
        "receipt_full_encoding": receipt.map(|receipt| hex::encode(receipt.encode())),
        "amount_u128_le": hex::encode(&encoded[65..81]),
        "nonce_u64_le": hex::encode(&encoded[81..PAYLOAD_OFFSET - 1]),
        "transaction_fields_length": fields.len(),
        "transaction_fields": hex::encode(fields),
        "signing_payload_length": message.len(),
        "signing_payload": hex::encode(&message),
        "transaction_signature": transaction.signature,
        "transaction_signature_verifies": transaction.verify(network),
        "equals_receipt_signature": receipt.map(|receipt| receipt.signature == transaction.signature),
        "full_transaction_length": encoded.len(),
        "full_transaction": hex::encode(&encoded),
        "transaction_hash": transaction.hash(),
    })
}

fn anchor(receipt: Receipt, network: &Network, nonce: u64) -> Transaction {
    Transaction::signed(&signer_of(&receipt), network, nonce, Payload::AnchorReceipt(receipt))
}

/// Checks a file's valid cases and its JSON form, and gives the transaction that the latter shows.
fn check_transactions(file: &Value, build: impl Fn(&Value, &Network, u64) -> Transaction) -> Transaction {
    let network = network_of(file);
    let build = |case: &Value| build(case, &network, get(&case["transaction"]["nonce"]));
    for case in cases(&file["valid"]) {
        assert_fields(&case["expected"], &transaction_facts(&build(case), &network));
    }
    let serialized = &file["serialized_transaction"];
    let transaction = build(named(&file["valid"], &serialized["vector"]));
    assert_eq!(json!(transaction), serialized["object"]);
    assert_eq!(transaction, get(&serialized["object"]));

    let other_chain = Genesis { chain_id: Hash([0x5a; 32]), ..Genesis::dev() };
    for candidate in [Network::V04, Genesis::dev().into(), other_chain.into()] {
        assert_eq!(transaction.verify(&candidate), candidate == network, "{candidate}");
    }
    transaction
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn receipts_encode_sign_and_are_rejected_as_published() {
    let file = load("chain/receipt-v1");
    assert_eq!(file["metadata_max_bytes"], Receipt::MAX_METADATA_BYTES);
    for case in cases(&file["valid"]).iter().chain(cases(&file["invalid"])) {
        assert_fields(&case["expected"], &receipt_facts(&receipt(&case["receipt"])));
    }
    assert!(cases(&file["valid"]).iter().all(|case| receipt(&case["receipt"]).verify()));
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn tasks_and_their_transactions_match_in_both_eras() {
    for file in ["chain/compute-task-v1", "chain/compute-task-v2"].map(load) {
        assert_eq!(file["execution_spec_max_bytes"], ComputeTask::MAX_EXECUTION_SPEC_BYTES);
        for case in [&file["tasks"], &file["rejected"], &file["identity"]["variants"]].into_iter().flat_map(cases) {
            assert_fields(&case["expected"], &task_facts(&task(&case["task"])));
        }
        let shown = check_transactions(&file, |case, network, nonce| {
            let task = task(&named(&file["tasks"], &case["task_vector"])["task"]);
            Transaction::signed(&submitter(), network, nonce, Payload::ComputeTask(task))
        });
        let id = json!(shown.task().unwrap().id());
        assert!(file["wrong_tag_diagnostics"].as_object().unwrap().values().all(|wrong| *wrong != id));
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn receipt_transactions_match_in_both_eras() {
    let receipts = load("chain/receipt-v1");
    for file in ["chain/anchor-receipt-v1", "chain/anchor-receipt-v2"].map(load) {
        let base = check_transactions(&file, |case, network, nonce| {
            anchor(
                receipt(&named(&receipts["valid"], &case["transaction"]["receipt_vector"])["receipt"]),
                network,
                nonce,
            )
        });
        let facts = |transaction| transaction_facts(&transaction, &network_of(&file));
        for case in cases(&file["encoding_only"]) {
            let amount = text(&case["amount_decimal"]).parse().unwrap();
            assert_fields(&case["expected"], &facts(Transaction { amount, ..base.clone() }));
        }
        for case in cases(&file["invalid"]) {
            let signature = get(&case["transaction_signature"]);
            assert_fields(&case["expected"], &facts(Transaction { signature, ..base.clone() }));
        }
    }
}

/// A v0.4 chain on which the submitter and the executor have accounts.
fn funded_ledger() -> Ledger {
    let mut ledger = Ledger::new(Network::V04);
    for (nonce, key) in (0..).zip([submitter(), executor()]) {
        ledger.submit(&Transaction::transfer(&Key::dev_funder(), &Network::V04, nonce, key.address(), 0)).unwrap();
    }
    ledger.produce_block(1);
    ledger
}

fn register(ledger: &mut Ledger, task: ComputeTask) -> Result<Hash, Refusal> {
    ledger.submit(&Transaction::signed(&submitter(), &Network::V04, 0, Payload::ComputeTask(task)))
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_devnet_refuses_the_oversized_task() {
    for case in cases(&load("chain/compute-task-v1")["rejected"]) {
        assert_eq!(register(&mut funded_ledger(), task(&case["task"])), Err(Refusal::ExecutionSpecTooLarge));
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn the_devnet_binds_a_receipt_to_its_task_as_published() {
    for case in cases(&load("chain/anchor-binding-v1")["vectors"]) {
        let receipt = receipt(&case["receipt"]);
        let published = anchor(receipt.clone(), &Network::V04, get(&case["transaction"]["nonce"]));
        assert_fields(&case["expected"], &transaction_facts(&published, &Network::V04));

        let mut ledger = funded_ledger();
        if case["task_vector"].is_string() {
            register(&mut ledger, task_named(&case["task_vector"])).unwrap();
            ledger.produce_block(2);
        }
        let nonce = ledger.account(receipt.executor).unwrap().nonce;
        let refusal = case["consensus"]["rule"].as_str().map(|rule| match rule {
            "q" => Refusal::TaskNotRegistered,
            "r" => Refusal::InputMismatch,
            "s" => Refusal::ExecutorNotAuthorised,
            other => panic!("rule {other}"),
        });
        assert_eq!(ledger.submit(&anchor(receipt, &Network::V04, nonce)).err(), refusal, "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs Mbongo's vectors"]
fn rpc_transactions_match_in_both_eras() {
    for file in ["chain/compute-task-rpc-v1", "chain/compute-task-rpc-v3"].map(load) {
        let network = network_of(&file);
        for case in cases(&file["transactions"]) {
            let payload = Payload::ComputeTask(task_named(&case["task_vector"]));
            let transaction = Transaction::signed(&submitter(), &network, get(&case["object"]["nonce"]), payload);
            assert_eq!(json!(transaction), case["object"]);
            assert_fields(&case["expected"], &transaction_facts(&transaction, &network));
        }
        for example in cases(&file["unknown_variant"]["examples"]) {
            let mut object = file["transactions"][0]["object"].clone();
            object["payload"] = example["payload"].clone();
            assert!(serde_json::from_value::<Transaction>(object).is_err(), "{example}");
        }
    }
}
