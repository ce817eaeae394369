//! Text read from a user's file stays the same when it is saved and read again.
#![no_main]

use mbongo_worker::documents::extract_unconfined;

/// Tidying can bare the start of a format that has a layout, which is then read as that.
fn read(bytes: &[u8]) -> Option<String> {
    let is_plain = !bytes.iter().any(|byte| b"<{%\x03\xd0".contains(byte));
    is_plain.then(|| extract_unconfined(bytes, None).ok())?
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(text) = read(bytes)
        && let Some(again) = read(text.as_bytes())
    {
        assert_eq!(again, text);
    }
});
