//! Reading the vector files, and building our types from their descriptions.

use std::fs;

use mbongo_worker::{
    chain::{ComputeTask, Genesis, Key, Network, Receipt, Signature},
    ids::parse_hex32,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn read(path: &str) -> String {
    let path = crate::upstream::upstream(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn load(name: &str) -> Value {
    serde_json::from_str(&read(&format!("{name}.json"))).unwrap()
}

/// Refuses an empty list, over which a loop would prove nothing.
#[track_caller]
pub fn cases(list: &Value) -> &[Value] {
    list.as_array().filter(|cases| !cases.is_empty()).expect("a list of cases")
}

#[track_caller]
pub fn named<'a>(list: &'a Value, name: &Value) -> &'a Value {
    cases(list).iter().find(|case| case["name"] == *name).expect("a case of that name")
}

#[track_caller]
pub fn get<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

#[track_caller]
pub fn unhex(value: &Value) -> Vec<u8> {
    hex::decode(text(value)).unwrap()
}

/// Holds every field of `expected` to the value of that name, so that none goes unchecked.
#[track_caller]
pub fn assert_fields(expected: &Value, ours: &Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(ours[field], *value, "{field}");
    }
}

pub fn key(entry: &Value) -> Key {
    let key = Key::from_seed(parse_hex32(text(&entry["ed25519_seed"])).unwrap());
    assert_eq!(key.address(), get(&entry["public_key"]));
    key
}

pub fn submitter() -> Key {
    Key::from_seed([0x2a; 32])
}

pub fn executor() -> Key {
    Key::from_seed([0x2b; 32])
}

/// The dev network if the file names a chain, and v0.4 if not.
pub fn network_of(file: &Value) -> Network {
    let network = if file["chain"].is_null() { Network::V04 } else { Genesis::dev().into() };
    assert_eq!(network.chain_id(), get(&file["chain"]["chain_id"]));
    network
}

fn pattern(value: &Value) -> Vec<u8> {
    match text(&value["pattern"]) {
        "literal" => unhex(&value["hex"]),
        _ => unhex(&value["byte"]).repeat(get(&value["length"])),
    }
}

pub fn task(fields: &Value) -> ComputeTask {
    ComputeTask {
        version: get(&fields["version"]),
        submitter: get(&fields["submitter"]),
        executor: get(&fields["executor"]),
        salt: parse_hex32(text(&fields["salt"])).unwrap(),
        input_commitment: get(&fields["input_commitment"]),
        execution_spec: pattern(&fields["execution_spec"]),
    }
}

pub fn task_named(name: &Value) -> ComputeTask {
    task(&named(&load("chain/compute-task-v1")["tasks"], name)["task"])
}

/// Signed by its executor, unless the description brings a signature.
pub fn receipt(fields: &Value) -> Receipt {
    let receipt = Receipt {
        version: get(&fields["version"]),
        task_id: get(&fields["task_id"]),
        input_commitment: get(&fields["input_commitment"]),
        output_commitment: get(&fields["output_commitment"]),
        executor: get(&fields["executor"]),
        metadata: pattern(&fields["metadata"]),
        signature: Signature::ZERO,
    };
    let signer = signer_of(&receipt);
    match get(&fields["signature"]) {
        Some(signature) => Receipt { signature, ..receipt },
        None => receipt.sign(&signer),
    }
}

pub fn signer_of(receipt: &Receipt) -> Key {
    [submitter(), executor()].into_iter().find(|key| key.address() == receipt.executor).unwrap()
}
