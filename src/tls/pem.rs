//! Certificates from a file.

use std::path::Path;

use anyhow::{Context, ensure};
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};

/// The certificates of a PEM file, of which there is at least one.
pub fn read_certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let shown = path.display();
    let bytes = std::fs::read(path).with_context(|| format!("cannot read the TLS certificate {shown}"))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // The parser's own error may quote a line, and the file may hold a key too.
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(text).map(Result::ok).collect();
    let found = found.with_context(|| format!("{shown} is cut short or is not valid PEM"))?;
    ensure!(!found.is_empty(), "{shown} holds no PEM certificate, which begins with -----BEGIN CERTIFICATE-----");
    Ok(found)
}
