//! A job spec loses nothing in parsing, so its digest covers all of its text.
#![no_main]

use mbongo_worker::contract::{JobSpec, canonical};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(spec) = JobSpec::parse(bytes) {
        assert_eq!(canonical::parse(bytes).map(|value| canonical::write(&value)), Ok(spec.canonical()));
    }
});
