//! What the HTTP clients share, and what the servers do.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use axum::http::{HeaderMap, header, uri::Authority};
use reqwest::Url;
use tokio::net::{TcpListener, TcpSocket};

use crate::tls::{self, CertificateDer};

const BACKLOG: u32 = 1024;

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
    url.scheme() == "http" && !url.host_str().is_some_and(is_loopback)
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Whether the Host header is one that only this machine answers to: a page from elsewhere can point its own name
/// at loopback. The port is not compared, since a tunnel changes it.
pub fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| is_loopback(authority.host()))
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
