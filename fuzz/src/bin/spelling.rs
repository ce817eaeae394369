//! A text is a whole spelling of the value that it parses to, and no start of it departs from that value.
#![no_main]

use mbongo_worker::{
    contract::canonical::parse,
    decode::audit::{Fit, fit},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (other, text) = bytes.split_at(bytes.iter().position(|byte| *byte == 0).map_or(0, |at| at + 1));
    let Ok(claim) = parse(text) else { return };
    assert_eq!(fit(&claim, text), Fit::Whole);
    assert!((0..text.len()).all(|end| !matches!(fit(&claim, &text[..end]), Fit::Departs(_))));
    // Any other text may get any answer, but no panic.
    fit(&claim, other);
});
