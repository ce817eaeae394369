//! A self-signed certificate for a host, which its clients are handed.

use std::time::Duration;

use anyhow::Context;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, date_time_ymd};
use tokio_rustls::rustls::pki_types::ServerName;

use crate::clock;

/// A client's clock may be slow.
const BACKDATED_BY: Duration = Duration::from_hours(24);
/// Long, since every client must be handed the next one.
const LIFETIME: Duration = Duration::from_hours(24 * 3650);

/// A host name or an IP address, as a certificate lists it.
pub fn host_name(text: &str) -> anyhow::Result<String> {
    let name = ServerName::try_from(text.trim_matches(['[', ']'])).ok();
    let name = name.context("expected a host name or an IP address, without https:// or a port")?;
    Ok(name.to_str().trim_end_matches('.').to_ascii_lowercase())
}

/// As PEM.
pub fn new_key() -> anyhow::Result<String> {
    Ok(KeyPair::generate()?.serialize_pem())
}

/// As PEM. It is marked as no authority.
pub fn self_signed(names: &[String], key_pem: &str) -> anyhow::Result<String> {
    let key = KeyPair::from_pem(key_pem).ok().context("the key is no unencrypted PEM key")?;
    let now = date_time_ymd(1970, 1, 1) + Duration::from_secs(clock::now_s());
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, "mbongo-worker");
    (params.not_before, params.not_after) = (now - BACKDATED_BY, now + LIFETIME);
    params.is_ca = IsCa::ExplicitNoCa;
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    Ok(params.self_signed(&key)?.pem())
}
