//! Text read from a user's file stays the same when it is saved and read again.
#![no_main]

use mbongo_worker::documents::extract;

/// A PDF is read by a child process, which here would be the fuzzer itself.
fn read(bytes: &[u8]) -> Option<String> {
    if bytes.windows(4).any(|window| window == b"%PDF") { None } else { extract(bytes, None).ok() }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(text) = read(bytes)
        && let Some(again) = read(text.as_bytes())
    {
        assert_eq!(again, text);
    }
});
