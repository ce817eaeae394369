//! The engine's reader of output schemas returns, whatever the text.
#![no_main]

use mbongo_worker::profile::schema::Schema;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Schema::parse(text);
});
