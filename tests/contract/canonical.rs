//! Canonical JSON: the table in `vectors/canonical-json.json`, then properties.

use mbongo_worker::contract::canonical::{parse, write};
use proptest::{collection, prelude::*};
use serde_json::Value;

use crate::fixture::seeded;

fn table(name: &str) -> Vec<Value> {
    let file: Value = serde_json::from_str(include_str!("../../vectors/canonical-json.json")).unwrap();
    file[name].as_array().unwrap().clone()
}

#[test]
fn accepted_spellings_have_their_canonical_form() {
    for case in table("accepted") {
        assert_eq!(case["canonical"], write(&parse(case["text"].as_str().unwrap().as_bytes()).unwrap()));
    }
}

#[test]
fn refused_spellings_are_refused() {
    for text in table("refused") {
        assert!(parse(text.as_str().unwrap().as_bytes()).is_err(), "{text}");
    }
    for not_utf8 in [&b"\"\xff\""[..], b"\"\xc0\x80\"", b"\"\xed\xa0\x80\"", b"{\"\xff\":1}"] {
        assert!(parse(not_utf8).is_err());
    }
    assert!(parse(&[b'['; 100_000]).is_err());
}

fn text() -> impl Strategy<Value = String> {
    collection::vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![any::<u64>().prop_map(Value::from), text().prop_map(Value::from)].prop_recursive(5, 40, 4, |inner| {
        prop_oneof![
            collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_canonical_form_is_json_for_the_same_value(value in value()) {
        let written = write(&value);
        prop_assert_eq!(&serde_json::from_str::<Value>(&written)?, &value);
        prop_assert_eq!(parse(written.as_bytes())?, value);
    }

    #[test]
    fn layout_and_escapes_do_not_change_the_canonical_form(value in value()) {
        prop_assert_eq!(write(&parse(format!("{value:#}\n").as_bytes())?), write(&value));
    }

    #[test]
    fn a_document_that_was_cut_short_never_parses(value in value(), cut in any::<prop::sample::Index>()) {
        let written = write(&vec![value].into()).into_bytes();
        prop_assert!(parse(&written[..cut.index(written.len())]).is_err());
    }
}
