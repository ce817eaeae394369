//! Whom the front lets in, over which certificate and within which limits: what a reload may replace.

use tokio_rustls::{TlsAcceptor, rustls::pki_types::CertificateDer};

use super::options::{Limits, Options, Tls};
use crate::{certificate_validity::Validity, journal::Submitters, tls};

pub struct Access {
    pub allowed: Submitters,
    /// Empty without TLS.
    pub certificate_chain: Vec<CertificateDer<'static>>,
    pub validity: Option<Validity>,
    pub(super) acceptor: Option<TlsAcceptor>,
    pub(super) limits: Limits,
}

impl Access {
    /// Reads the TLS files. Refuses options that would expose the front to strangers, or to a network without TLS.
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        options.check_exposure()?;
        let (acceptor, certificate_chain) = options.tls.as_ref().map(Tls::load).transpose()?.unzip();
        Ok(Self {
            allowed: Submitters::allowed_by(&options.allowed),
            validity: Validity::of_chain(tls::below_system_roots(certificate_chain.as_deref().unwrap_or_default()))?,
            certificate_chain: certificate_chain.unwrap_or_default(),
            acceptor,
            limits: options.limits.clone(),
        })
    }
}
