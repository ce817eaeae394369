//! Which servers a client believes. A certificate that the user has named may be an authority, or the server's own.
//!
//! `openssl req -x509` makes one that is marked as an authority and often has only a common name, so the web's rules
//! refuse it from a server. If a server presents the very bytes that the user named, no issuer is needed: its dates,
//! purpose and name are checked, and the handshake proves that the server holds its key.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::Context;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_parser::parse_x509_certificate;

use super::names::HostNames;
use crate::certificate_validity::{Standing, Validity};

/// Read at the first handshake, so that plain HTTP needs none.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// Trusts `named` besides the system's authorities.
pub fn client_config(named: Vec<CertificateDer<'static>>) -> anyhow::Result<ClientConfig> {
    Ok(trusting(named, true)?.with_no_client_auth())
}

pub(super) fn trusting(
    named: Vec<CertificateDer<'static>>,
    trusts_system: bool,
) -> anyhow::Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut named_roots = RootCertStore::empty();
    for certificate in named.iter().filter(|certificate| !says_it_is_no_authority(certificate)) {
        named_roots.add(certificate.clone()).ok().context("a certificate to trust is not valid X.509")?;
    }
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { named, named_roots, trusts_system, algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
}

/// rustls takes any root for an authority, whatever it says of itself.
fn says_it_is_no_authority(der: &CertificateDer<'_>) -> bool {
    let Ok((_, certificate)) = parse_x509_certificate(der) else { return false };
    certificate.basic_constraints().ok().flatten().is_some_and(|constraints| !constraints.value.ca)
}

/// The part of a server's chain that clients look at. They stop at an authority of which they have their own copy,
/// so a cross-signed one may be out of date.
pub fn below_system_roots<'a, 'der>(chain: &'a [CertificateDer<'der>]) -> &'a [CertificateDer<'der>] {
    let end = (1..chain.len()).find(|index| is_system_root(&chain[*index]));
    &chain[..end.unwrap_or(chain.len())]
}

fn is_system_root(certificate: &CertificateDer<'_>) -> bool {
    let Ok(own) = webpki::anchor_from_trusted_cert(certificate) else { return false };
    SYSTEM_ROOTS.roots.iter().any(|root| {
        root.subject[..] == own.subject[..] && root.subject_public_key_info[..] == own.subject_public_key_info[..]
    })
}

#[derive(Debug)]
struct Verifier {
    named: Vec<CertificateDer<'static>>,
    named_roots: RootCertStore,
    trusts_system: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        let is_named = self.named.iter().any(|named| named[..] == presented[..]);
        if is_named {
            check_dates(presented, now)?;
            check_purpose(presented)?;
        } else {
            let mut roots = self.named_roots.clone();
            if self.trusts_system {
                roots.roots.extend_from_slice(&SYSTEM_ROOTS.roots);
            }
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, self.algorithms.all)?;
        }
        let (names, fits) = match HostNames::of(presented) {
            HostNames::Alternative(names) => (names, verify_server_name(&parsed, server).is_ok()),
            HostNames::Common(names) if is_named => {
                let fits = names.iter().any(|name| ServerName::try_from(name.as_str()).is_ok_and(|own| own == *server));
                (names, fits)
            }
            // An authority's name constraints do not cover the common name.
            HostNames::Common(_) => (Vec::new(), false),
        };
        if !fits {
            let expected = server.to_owned();
            return Err(CertificateError::NotValidForNameContext { expected, presented: names }.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(certificate: &CertificateDer<'_>, time: UnixTime) -> Result<(), CertificateError> {
    let validity = Validity::of_chain(std::slice::from_ref(certificate));
    let validity = validity.ok().flatten().ok_or(CertificateError::BadEncoding)?;
    let at = |seconds| UnixTime::since_unix_epoch(Duration::from_secs(seconds));
    match validity.standing(time.as_secs()) {
        Standing::NotYetValid => Err(CertificateError::NotValidYetContext { time, not_before: at(validity.from_s) }),
        Standing::Expired => Err(CertificateError::ExpiredContext { time, not_after: at(validity.until_s) }),
        Standing::Valid | Standing::ExpiresSoon => Ok(()),
    }
}

fn check_purpose(der: &CertificateDer<'_>) -> Result<(), CertificateError> {
    let (_, certificate) = parse_x509_certificate(der).map_err(|_| CertificateError::BadEncoding)?;
    let purposes = certificate.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    let may_serve = purposes.is_none_or(|purposes| purposes.value.server_auth);
    if may_serve { Ok(()) } else { Err(CertificateError::InvalidPurpose) }
}
