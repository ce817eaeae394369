//! The search of a damaged journal's bytes for withdrawn tasks returns, whatever the bytes.
#![no_main]

use std::fs;

use mbongo_worker::journal::{OldFolder, Withdrawals};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let old = OldFolder { journal: folder.path().join("old"), vault: folder.path().join("vault") };
    // A side file is searched as the log is, and without a log sled is not opened.
    let side_files = old.journal.join("blobs");
    fs::create_dir_all(&side_files).unwrap();
    fs::write(side_files.join("0"), bytes).unwrap();
    let is_whole = old.read_into(&mut Withdrawals::default(), 0, folder.path()).unwrap();
    assert!(!is_whole);
});
