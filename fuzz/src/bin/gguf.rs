//! The reader of a model file's metadata returns, in bounded memory, whatever the bytes.
#![no_main]

use std::io::Cursor;

#[expect(dead_code, reason = "the module is private to the library, and its writer is not fuzzed")]
#[path = "../../../src/provision/gguf.rs"]
mod gguf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = gguf::Metadata::read(Cursor::new(bytes)).and_then(|metadata| metadata.context_tokens());
});
