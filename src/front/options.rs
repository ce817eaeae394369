//! Where the front listens, for whom, and within which limits.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::ParsedCertificate,
    },
};

use crate::{files, ids::Address, tls};

#[derive(Debug, Clone)]
pub struct Options {
    pub listen: SocketAddr,
    /// The submitters that are served. Empty admits any key, which only loopback allows.
    pub allowed: Vec<Address>,
    pub tls: Option<Tls>,
    /// The operator's statement that clients come through a proxy which provides TLS.
    pub behind_tls_proxy: bool,
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        let listen = (Ipv4Addr::LOCALHOST, 8740).into();
        Self { listen, allowed: Vec::new(), tls: None, behind_tls_proxy: false, limits: Limits::default() }
    }
}

impl Options {
    pub fn check_exposure(&self) -> anyhow::Result<()> {
        let listen = self.listen;
        let local = listen.ip().to_canonical().is_loopback();
        // A proxy brings the network to a loopback address too.
        ensure!(
            (local && !self.behind_tls_proxy) || !self.allowed.is_empty(),
            "other machines can reach the front on {listen}, so it needs an allow-list: name each submitter with --allow"
        );
        ensure!(
            local || self.tls.is_some() || self.behind_tls_proxy,
            "other machines can reach the front on {listen}, so it needs TLS: give --tls-cert and --tls-key, \
             or --behind-tls-proxy if a proxy provides it"
        );
        Ok(())
    }
}

/// Two PEM files.
#[derive(Debug, Clone)]
pub struct Tls {
    pub certificate_chain: PathBuf,
    pub key: PathBuf,
}

impl Tls {
    /// An acceptor, and the chain that it presents.
    pub fn load(&self) -> anyhow::Result<(TlsAcceptor, Vec<CertificateDer<'static>>)> {
        let (chain_shown, key_shown) = (self.certificate_chain.display(), self.key.display());
        let chain = tls::read_certificates(&self.certificate_chain)?;
        ensure!(
            ParsedCertificate::try_from(&chain[0]).is_ok(),
            "clients would refuse {chain_shown}: it must be X.509 version 3, with no unknown critical extension; \
             sign it with a subjectAltName, or make one with `mbongo-worker init --host-name NAME`"
        );
        // The parser's own error may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(files::read_secret(&self.key)?.as_bytes())
            .ok()
            .with_context(|| format!("{key_shown} holds no unencrypted PEM key"))?;
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain.clone(), key)
            .with_context(|| format!("cannot use the TLS key {key_shown} with {chain_shown}"))?;
        Ok((Arc::new(config).into(), chain))
    }
}

/// `docs/front.md` says what happens at each limit.
#[derive(Debug, Clone)]
pub struct Limits {
    pub queue: usize,
    pub queue_per_submitter: usize,
    pub upload_bytes: usize,
    pub uploads_per_submitter: usize,
    pub upload_lifetime: Duration,
    /// Requests a second.
    pub rate: u32,
    pub rate_per_submitter: u32,
    pub connections: usize,
    pub connections_per_submitter: usize,
    /// How long a client has for each step: to connect and send a head, to send a body, to take an answer.
    pub patience: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            queue: 10_000,
            queue_per_submitter: 2_500,
            upload_bytes: 12 << 20,
            uploads_per_submitter: 512,
            upload_lifetime: Duration::from_secs(3600),
            rate: 2_500,
            rate_per_submitter: 250,
            // Leaves the rest of the host room under the usual limit of 1,024 open files.
            connections: 512,
            connections_per_submitter: 256,
            patience: Duration::from_secs(10),
        }
    }
}
