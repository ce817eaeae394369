//! The input envelope and the rules for its text.

use std::sync::LazyLock;

use mbongo_worker::contract::{Code::*, Failure, Job, MAX_INPUT_BYTES};
use proptest::prelude::*;
use serde_json::json;

use crate::fixture::{code, job, seeded};

static JOB: LazyLock<Job> = LazyLock::new(job);

fn decode(input: impl AsRef<[u8]>) -> Result<String, Failure> {
    JOB.input.decode(&JOB.spec, input.as_ref())
}

/// A spelling that is not canonical: a newline is `\n`.
fn loose(text: &str) -> String {
    format!(r#"{{ "text": {}, "contract": "note-input:v1" }}"#, json!(text))
}

#[test]
fn the_text_reaches_the_model_untrimmed() {
    for text in [" a\t\r\n", "\u{200b}", "\u{7f}", "a\u{80}\u{9f}", "\u{feff}a"] {
        assert_eq!(decode(loose(text)).as_deref(), Ok(text));
    }
}

#[test]
fn blank_text_and_control_characters_are_refused() {
    for text in ["", " \t\r\n", "\u{a0}", "\u{3000}\u{2028}", "a\0", "a\u{c}", "a\u{1b}", "a\u{1f}"] {
        assert_eq!(code(decode(loose(text))), Some(InvalidInputFormat), "{text:?}");
    }
}

#[test]
fn only_the_exact_envelope_is_read_and_no_error_quotes_it() {
    for input in [
        &b"SECRET"[..],
        b"[\"note-input:v1\",\"SECRET\"]",
        b"{\"text\":\"SECRET\"}",
        b"{\"contract\":\"SECRET\",\"text\":\"a\"}",
        b"{\"contract\":\"note-input:v1\",\"SECRET\":\"a\"}",
        b"{\"contract\":\"note-input:v1\",\"text\":[\"SECRET\"]}",
        b"{\"contract\":\"note-input:v1\",\"text\":\"a\",\"SECRET\":1}",
        b"{\"contract\":\"note-input:v1\",\"text\":\"a\",\"text\":\"SECRET\"}",
        b"{\"contract\":\"note-input:v1\",\"text\":\"SECRET\xff\"}",
    ] {
        let failure = decode(input).unwrap_err();
        assert_eq!(failure.code, InvalidInputFormat, "{}", input.escape_ascii());
        assert!(!failure.cause.contains("SECRET"), "{failure}");
    }
}

#[test]
fn the_contract_name_comes_first_then_the_size_then_the_format() {
    let mut spec = job().spec;
    spec.limits.max_input_bytes = 4;
    assert_eq!(code(JOB.input.decode(&spec, b"junk")), Some(InvalidInputFormat));
    assert_eq!(code(JOB.input.decode(&spec, b"junk!")), Some(InputTooLarge));
    spec.profile.input_contract = "other:v1".into();
    assert_eq!(code(JOB.input.decode(&spec, b"junk!")), Some(InvalidInputFormat));
}

#[test]
fn the_canonical_form_must_fit_too() {
    let longest = "a".repeat(MAX_INPUT_BYTES - JOB.input.envelope("").len());
    assert_eq!(decode(JOB.input.encode(&longest).unwrap()).as_ref(), Ok(&longest));
    assert_eq!(code(JOB.input.encode(&format!("{longest}a"))), Some(InputTooLarge));

    let grows = loose(&"a\n".repeat(2000));
    assert!(grows.len() < MAX_INPUT_BYTES);
    assert_eq!(code(decode(grows)), Some(InputTooLarge));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn client_and_host_agree_on_any_text(text in prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter)) {
        let sent = JOB.input.encode(&text);
        prop_assert_eq!(sent.clone().map(|_| text.clone()), decode(loose(&text)));
        prop_assert_eq!(sent.and_then(decode), decode(loose(&text)));
    }
}
