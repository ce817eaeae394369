//! A Word 97 to 2003 file gives text or an error, whatever has become of it.
#![no_main]

use mbongo_worker::documents::extract_unconfined;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\xd0\xcf\x11\xe0")
        && let Ok(text) = extract_unconfined(bytes, None)
    {
        assert!(text.ends_with('\n') && !text.contains(" \n"));
    }
});
