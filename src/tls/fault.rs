//! The failures of a connection that another try would only repeat, in words that say what to do.

use std::{
    error::Error,
    io,
    time::{Duration, UNIX_EPOCH},
};

use reqwest::Url;
use tokio_rustls::rustls::{self, AlertDescription, CertificateError, InvalidMessage, pki_types::UnixTime};

/// A certificate may list hundreds.
const NAMES_SHOWN: usize = 5;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    Untrusted,
    /// Holds the names that the certificate is for.
    WrongName(Vec<String>),
    Expired(UnixTime),
    NotYetValid(UnixTime),
    NotForServers,
    /// `https://` to a server without TLS.
    NotTls,
    /// `http://` to a server that answers in something else, such as TLS.
    NotHttp,
    /// Holds the TLS library's words.
    Other(String),
}

impl Fault {
    /// `None` if the error may pass by itself, as an outage does.
    pub fn behind(error: &(dyn Error + 'static)) -> Option<Self> {
        if let Some(error) = error.downcast_ref::<rustls::Error>() {
            return Self::of_tls(error);
        }
        if error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse) {
            return Some(Self::NotHttp);
        }
        // An I/O error does not give the error that it wraps as its source.
        match error.downcast_ref::<io::Error>() {
            Some(wrapper) => Self::behind(wrapper.get_ref()?),
            None => Self::behind(error.source()?),
        }
    }

    fn of_tls(error: &rustls::Error) -> Option<Self> {
        use AlertDescription::{CertificateRequired, HandshakeFailure, ProtocolVersion, UnrecognisedName};
        use rustls::Error::*;
        match error {
            InvalidCertificate(error) => Some(Self::of_certificate(error)),
            InvalidMessage(self::InvalidMessage::InvalidContentType) => Some(Self::NotTls),
            PeerIncompatible(_)
            | AlertReceived(CertificateRequired | HandshakeFailure | ProtocolVersion | UnrecognisedName) => {
                Some(Self::Other(error.to_string()))
            }
            _ => None,
        }
    }

    fn of_certificate(error: &CertificateError) -> Self {
        use CertificateError::*;
        match error {
            // A certificate that was made anew has its predecessor's name and another key.
            UnknownIssuer | BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => Self::Untrusted,
            Other(cause) if cause.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) => Self::Untrusted,
            NotValidForNameContext { presented, .. } => Self::WrongName(presented.clone()),
            ExpiredContext { not_after, .. } => Self::Expired(*not_after),
            NotValidYetContext { not_before, .. } => Self::NotYetValid(*not_before),
            InvalidPurpose | InvalidPurposeContext { .. } => Self::NotForServers,
            other => Self::Other(format!("its certificate is refused: {other}")),
        }
    }

    /// What is wrong with the server at `url`, and the remedy. `ca_flag` is the flag that names a certificate to trust.
    pub fn explain(&self, url: &Url, ca_flag: &str) -> String {
        let (server, host) = (url.origin().ascii_serialization(), url.host_str().unwrap_or_default());
        let cause = self.cause(host);
        let remedy = match self {
            Self::Untrusted => {
                format!("ask its operator for its current certificate, or its authority's, and pass that as {ca_flag}")
            }
            Self::WrongName(names) if names.is_empty() => format!("its operator must make one that lists {host}"),
            Self::WrongName(_) => format!("use such a name in the URL, or have its operator make one for {host}"),
            Self::Expired(_) => "its operator must renew it, unless this machine's clock is wrong".into(),
            Self::NotYetValid(_) => "check this machine's clock, and have its operator check theirs".into(),
            Self::NotForServers => "its operator must make one with the purpose serverAuth".into(),
            Self::NotTls => "check the port; if it serves plain HTTP, the URL must begin with http://".into(),
            Self::NotHttp => "check the port; if it serves TLS, the URL must begin with https://".into(),
            Self::Other(_) => "its operator must correct its TLS settings".into(),
        };
        format!("cannot connect to {server}: {cause}; {remedy}")
    }

    pub fn cause(&self, host: &str) -> String {
        let date = |at: &UnixTime| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(at.as_secs()));
        match self {
            Self::Untrusted => "its certificate is not trusted".into(),
            Self::WrongName(names) if names.is_empty() => "its certificate names no host in subjectAltName".into(),
            Self::WrongName(names) => {
                let shown = &names[..names.len().min(NAMES_SHOWN)];
                format!("its certificate is for {}, not for {host}", shown.join(", "))
            }
            Self::Expired(at) => format!("its certificate expired at {}", date(at)),
            Self::NotYetValid(at) => format!("its certificate is not valid before {}", date(at)),
            Self::NotForServers => "its certificate is not meant for a server".into(),
            Self::NotTls => "it does not answer in TLS".into(),
            Self::NotHttp => "it does not answer in HTTP".into(),
            Self::Other(words) => words.clone(),
        }
    }
}
