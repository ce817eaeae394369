//! A certificate with chosen dates.

use std::{fs, ops::Range, path::Path, time::Duration};

use mbongo_worker::{files, front::Tls};
use rcgen::{CertificateParams, KeyPair, date_time_ymd};

/// The start of the year 2100, in Unix time.
pub const FAR_AHEAD_S: u64 = 4_102_444_800;

/// Writes a self-signed certificate for loopback and its key, in place of the folder's earlier ones.
pub fn write(folder: &Path, valid_s: Range<u64>) -> Tls {
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    [params.not_before, params.not_after] =
        [valid_s.start, valid_s.end].map(|at_s| date_time_ymd(1970, 1, 1) + Duration::from_secs(at_s));
    let key = KeyPair::generate().unwrap();
    let tls = Tls { certificate_chain: folder.join("dated.pem"), key: folder.join("dated.key") };
    fs::write(&tls.certificate_chain, params.self_signed(&key).unwrap().pem()).unwrap();
    files::write_atomic(&tls.key, key.serialize_pem().as_bytes()).unwrap();
    tls
}
