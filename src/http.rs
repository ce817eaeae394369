//! The starting point of every HTTP client.

use std::net::IpAddr;

use reqwest::Url;

use crate::tls::{self, CertificateDer};

/// For downloads: honours proxy variables and follows redirects.
pub fn web() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(concat!("mbongo-worker/", env!("CARGO_PKG_VERSION")))
}

/// For a peer that was named exactly: private data goes to no proxy and follows no redirect.
pub fn direct() -> reqwest::ClientBuilder {
    web().no_proxy().redirect(reqwest::redirect::Policy::none())
}

/// As [`direct`], for a peer on another machine. `certificates` are trusted besides the system's.
pub fn direct_trusting(certificates: Vec<CertificateDer<'static>>) -> anyhow::Result<reqwest::ClientBuilder> {
    Ok(direct().tls_backend_preconfigured(tls::client_config(certificates)?))
}

/// Whether others on the network could read what is sent there.
pub fn is_exposed(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    url.scheme() == "http" && !is_local
}
