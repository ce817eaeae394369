//! TLS to a broker whose certificate or authority the user has named.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use tokio_rustls::rustls::{
    ClientConfig, SignatureScheme,
    client::ResolvesClientCert,
    crypto::aws_lc_rs,
    pki_types::{PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

use super::{pem::read_certificates, trust::trusting};

/// Trusts the certificates of the file `named`, and no others. `identity` is a client certificate and its key.
pub fn broker_config(named: &Path, identity: Option<(PathBuf, PathBuf)>) -> anyhow::Result<ClientConfig> {
    let builder = trusting(read_certificates(named)?, false)?;
    let Some((certificate, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    let identity = Identity { certificate, key };
    identity.load()?;
    Ok(builder.with_client_cert_resolver(Arc::new(identity)))
}

/// Read at each handshake, so that a renewal needs no restart.
#[derive(Debug)]
struct Identity {
    certificate: PathBuf,
    key: PathBuf,
}

impl Identity {
    fn load(&self) -> anyhow::Result<CertifiedKey> {
        let (chain, shown) = (read_certificates(&self.certificate)?, self.key.display());
        let text = std::fs::read(&self.key).with_context(|| format!("cannot read the TLS key {shown}"))?;
        // The parser's own error may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(&text).ok();
        let key = key.with_context(|| format!("{shown} holds no unencrypted PEM key"))?;
        CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider())
            .with_context(|| format!("cannot use the TLS key {shown} with {}", self.certificate.display()))
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _authorities: &[&[u8]], _schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let loaded = self.load().inspect_err(|error| tracing::warn!("the broker gets no certificate: {error:#}"));
        loaded.ok().map(Arc::new)
    }

    fn has_certs(&self) -> bool {
        true
    }
}
