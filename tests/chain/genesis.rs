//! Which genesis files are read, and what keys and signatures show of themselves.

use mbongo_worker::{
    chain::{Genesis, Key, Network, Signature},
    ids::Address,
};

use crate::fixture::*;

fn file() -> String {
    let [low, high] = ["0a", "0b"].map(|byte| byte.repeat(32));
    format!(
        r#"{{"allocations":[{{"address":"{low}","amount":"0"}},{{"address":"{high}","amount":"5"}}],"authorities":["{low}"],"name":"test-1","schema":"mbongo-genesis:v1","timestamp":9}}"#
    )
}

#[test]
fn the_dev_network_has_a_real_nodes_chain_id_and_first_block() {
    let network = Network::from(Genesis::dev());
    assert_eq!(network.chain_id(), "2fd700acc09b3d1752ca6fe21e7d6f4844917c5a9fcd41a34fe1d13d7deed1a4".parse().ok());
    assert_eq!(
        Ok(network.genesis_block().hash()),
        "7e51bdf2873376651f7a38f83aaebbb516592b505b677f17ad1aac475dfa6aa1".parse()
    );
}

#[test]
fn any_other_spelling_of_a_genesis_file_is_refused_with_the_cause() {
    let good = file();
    assert_eq!(Genesis::parse(good.as_bytes()).unwrap().allocations[1].amount, 5);
    for (text, cause) in [
        (format!("{good}\n"), "no final newline"),
        (good.replace("0b", "0B"), "lowercase hex"),
        (good.replace(r#""5""#, r#""05""#), "not canonical"),
        (good.replace("test", r"t\u0065st"), "not canonical"),
        (good.replace("0b", "0a"), "sorted by address"),
        (good.replace("0b", "09"), "sorted by address"),
        (good.replace("test-1", "Test"), "its name"),
        (good.replace("test-1", &"a".repeat(65)), "its name"),
        (good.replace(":v1", ":v2"), "its schema"),
        (good.replace(r#""0""#, &format!(r#""{}""#, u128::MAX)), "add up"),
        (good.replace(&format!(r#"["{}"]"#, "0a".repeat(32)), "[]"), "one authority"),
        (" ".repeat(Genesis::MAX_BYTES + 1), "at most"),
    ] {
        let error = Genesis::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_key_for_which_anyone_can_sign_never_verifies() {
    // The neutral point as key and as R, with s = 0, satisfies the plain equation for every message.
    let neutral: [u8; 64] = std::array::from_fn(|index| u8::from(index == 0));
    assert!(!Signature(neutral).verify(Address(neutral[..32].try_into().unwrap()), b"anything"));
}

#[test]
fn a_key_prints_only_its_address() {
    let key = Key::dev_funder();
    assert_eq!(format!("{key:?}"), format!("Key {{ address: {}, .. }}", key.address()));
}

#[test]
fn a_receipt_survives_the_journals_binary_form() {
    let receipt = receipt(&task(0));
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&receipt).unwrap()), Ok(receipt));
}
