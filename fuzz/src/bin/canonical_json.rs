//! Whatever parses means what it means to `serde_json`, and so does its canonical form.
#![no_main]

use mbongo_worker::contract::canonical::{parse, write};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(value) = parse(bytes) {
        // `serde_json` reads this one key as a private marker of its own.
        if !write(&value).contains("$serde_json::private") {
            assert_eq!(serde_json::from_slice::<serde_json::Value>(bytes).ok().as_ref(), Some(&value));
        }
        assert_eq!(parse(write(&value).as_bytes()), Ok(value));
    }
});
