//! The four headers of a signed request, one a line. What parses survives being written again.
#![no_main]

use std::sync::LazyLock;

use mbongo_worker::{chain::Signature, ids::Address, protocol::Credentials};

static BLANK: LazyLock<Credentials> = LazyLock::new(|| Credentials {
    address: Address::default(),
    timestamp_s: 0,
    nonce: [0; 16],
    signature: Signature::ZERO,
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut headers = BLANK.headers();
    for (value, line) in headers.values_mut().zip(bytes.split(|&byte| byte == b'\n')) {
        let Ok(line) = line.try_into() else { return };
        *value = line;
    }
    if let Ok(credentials) = Credentials::parse(&headers) {
        let written = credentials.headers();
        assert_eq!(Credentials::parse(&written).ok().map(|again| again.headers()), Some(written));
    }
});
