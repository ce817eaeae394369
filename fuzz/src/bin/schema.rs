//! The readers of output schemas return, whatever the text.
#![no_main]

use mbongo_worker::profile::{lint::Lint, schema::Schema};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Schema::parse(text);
    _ = Lint::of_schema(text);
});
