//! One task from its text to its anchored receipt, held to `vectors/one-task.json`.

use mbongo_worker::{
    chain::{ComputeTask, Genesis, Key, Network, Payload, Receipt, Transaction},
    contract::{execution_spec, finish, input_commitment},
    devnet::Ledger,
    ids::parse_hex32,
};
use parity_scale_codec::Encode;
use serde_json::{Value, json};

use crate::fixture::{job, vector};

/// Gives an account to each sender that lacks one, then puts the payloads in one block.
fn chain_of(network: &Network, payloads: &[(Key, Payload)], timestamp: u64) -> Value {
    let mut ledger = Ledger::new(network.clone());
    for (nonce, (key, _)) in (0..).zip(payloads) {
        if ledger.account(key.address()).is_none() {
            ledger.submit(&Transaction::transfer(&Key::dev_funder(), network, nonce, key.address(), 0)).unwrap();
        }
    }
    if !ledger.pending().is_empty() {
        ledger.produce_block(timestamp);
    }
    for (key, payload) in payloads {
        ledger.submit(&Transaction::signed(key, network, 0, payload.clone())).unwrap();
    }
    ledger.produce_block(timestamp);
    json!({
        "chain_id": network.chain_id(),
        "transactions": ledger.transactions().map(|(_, sent)| hex::encode(sent.encode())).collect::<Vec<_>>(),
        "block_hashes": (0..=ledger.height()).map(|height| ledger.block(height).unwrap().hash()).collect::<Vec<_>>(),
    })
}

#[test]
fn one_task_gives_the_golden_bytes_in_both_eras() {
    let (vector, job) = (vector(), job());
    let given = |key: &str| vector["given"][key].as_str().unwrap();
    let [submitter, executor] =
        ["submitter_seed", "executor_seed"].map(|key| Key::from_seed(parse_hex32(given(key)).unwrap()));

    let input = job.input.encode(given("text")).unwrap();
    let result = finish(&job, given("answer").as_bytes()).unwrap();
    let task = ComputeTask {
        version: ComputeTask::VERSION,
        submitter: submitter.address(),
        executor: executor.address(),
        salt: parse_hex32(given("salt")).unwrap(),
        input_commitment: input_commitment(&input),
        execution_spec: execution_spec::encode(job.digest),
    };
    let contract = json!({
        "job_spec_digest": job.digest,
        "execution_spec": hex::encode(&task.execution_spec),
        "input": String::from_utf8(input).unwrap(),
        "input_commitment": task.input_commitment,
        "result": result.as_str(),
        "output_commitment": result.commitment(),
    });
    assert_eq!(contract, vector["contract"]);

    let receipt = Receipt::signed(&executor, task.id(), task.input_commitment, result.commitment());
    let encoded =
        json!({"task": hex::encode(task.encode()), "task_id": task.id(), "receipt": hex::encode(receipt.encode())});
    assert_eq!(encoded, vector["payloads"]);

    let payloads = [(submitter, Payload::ComputeTask(task)), (executor, Payload::AnchorReceipt(receipt))];
    let chain_bound = Genesis::parse(given("genesis_file").as_bytes()).unwrap().into();
    for (era, network) in [("v0.4", Network::V04), ("chain_bound", chain_bound)] {
        assert_eq!(chain_of(&network, &payloads, vector["given"]["block_timestamp"].as_u64().unwrap()), vector[era]);
    }
}
