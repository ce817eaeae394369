//! Whom a certificate names.

use std::net::IpAddr;

use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use x509_parser::{extensions::GeneralName, parse_x509_certificate};

/// The host names and IP addresses of a certificate. One that cannot be parsed has none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostNames {
    /// From `subjectAltName`, beside which the common name means nothing.
    Alternative(Vec<String>),
    /// From the common name of a certificate that has no `subjectAltName`.
    Common(Vec<String>),
}

impl HostNames {
    pub fn of(der: &CertificateDer<'_>) -> Self {
        let Ok((_, certificate)) = parse_x509_certificate(der) else { return Self::Alternative(Vec::new()) };
        match certificate.subject_alternative_name() {
            Ok(Some(names)) => Self::Alternative(names.value.general_names.iter().filter_map(host_of).collect()),
            Ok(None) => {
                let common = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
                Self::Common(common.filter(|name| is_host(name)).map(Into::into).collect())
            }
            Err(_) => Self::Alternative(Vec::new()),
        }
    }

    pub fn into_list(self) -> Vec<String> {
        let (Self::Alternative(names) | Self::Common(names)) = self;
        names
    }
}

/// `None` for a certificate that names itself as its issuer.
pub fn issuer_unless_self(der: &CertificateDer<'_>) -> Option<String> {
    let (_, certificate) = parse_x509_certificate(der).ok()?;
    (certificate.issuer() != certificate.subject()).then(|| certificate.issuer().to_string())
}

fn host_of(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) if is_host(name.trim_start_matches("*.")) => Some(name.into()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            let address = v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
            address.ok().map(|address| address.to_string())
        }
        _ => None,
    }
}

fn is_host(name: &str) -> bool {
    ServerName::try_from(name).is_ok()
}

/// A name as it stands in a URL, where an IPv6 address has brackets.
pub fn url_host(name: &str) -> String {
    if name.contains(':') { format!("[{name}]") } else { name.into() }
}
