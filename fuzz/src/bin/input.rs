//! An input that the host accepts is one that the client would make from the same text.
#![no_main]

use std::sync::LazyLock;

use mbongo_worker::contract::{InputFormat, JobSpec, canonical};

static SPEC: LazyLock<JobSpec> =
    LazyLock::new(|| JobSpec::parse(include_bytes!("../../seeds/job_spec/note")).expect("the seed is valid"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let format = InputFormat { contract: SPEC.profile.input_contract.clone(), text_key: "text".into() };
    if let Ok(text) = format.decode(&SPEC, bytes) {
        assert_eq!(canonical::parse(bytes).map(|value| canonical::write(&value)), Ok(format.envelope(&text)));
    }
});
