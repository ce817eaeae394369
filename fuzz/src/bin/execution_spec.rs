//! A digest has one execution spec.
#![no_main]

use mbongo_worker::contract::execution_spec::{decode, encode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(digest) = decode(bytes) {
        assert_eq!(encode(digest), bytes);
    }
});
