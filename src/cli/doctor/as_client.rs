//! Whether clients can connect to a provider's front. It is tried with the code that they use.

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use reqwest::Url;
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, TlsConnector, rustls::pki_types::ServerName};

use super::report::{Report, Verdict};
use crate::{
    chain::Key,
    client::FrontClient,
    front::Options,
    ids,
    tls::{self, CertificateDer, Fault, HostNames},
};

const CHECK: &str = "connect";
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
const MAKE_ONE: &str = "renew the certificate for the name that clients use, or make one with `init --host-name NAME`";

// Not from the config or the variables, where they are the client's and may name another provider.
#[derive(clap::Args)]
#[command(next_help_heading = "As a client")]
pub struct AsClientFlags {
    /// The address that clients are given: the certificate must fit it, and a running host must answer there
    #[arg(long, value_name = "URL")]
    front_url: Option<Url>,
    /// The PEM certificate that clients are given to trust [default: the one of --tls-cert]
    #[arg(long, value_name = "FILE")]
    front_ca: Option<PathBuf>,
}

pub async fn examine(flags: &AsClientFlags, front: &Options, is_running: bool, report: &mut Report) -> Option<()> {
    let own_file = front.tls.as_ref().map(|tls| tls.certificate_chain.as_path());
    let client_file = flags.front_ca.as_deref().or(own_file);
    // Behind a proxy, clients meet its certificate.
    if let Some(tls) = front.tls.as_ref().filter(|_| !front.behind_tls_proxy) {
        let loaded = tls.load();
        // For a stopped host, the check of the front has said so.
        if loaded.is_err() && !is_running {
            return None;
        }
        let (acceptor, chain) = report.need(CHECK, loaded, "correct --tls-cert and --tls-key")?;
        let trial = Trial { acceptor, certificate: &chain[0], client_file: client_file? };
        trial.examine(flags, report).await?;
    }
    let url = flags.front_url.as_ref().filter(|_| is_running)?;
    let offer = async {
        let trusted = client_file.map(tls::read_certificates).transpose()?.unwrap_or_default();
        let client = FrontClient::new(url.as_str(), Key::from_seed(ids::random()), trusted)?;
        client.offer().await?.context("what answers at --front-url is not this program")
    };
    report.need(CHECK, offer.await, "make --front-url lead to --listen, through any proxy and firewall")?;
    report.add(CHECK, Verdict::Ok, format!("a host answers at {}", url.origin().ascii_serialization()));
    Some(())
}

/// Handshakes with the front's TLS settings on a port of their own, which works whether or not the host runs.
struct Trial<'a> {
    acceptor: TlsAcceptor,
    certificate: &'a CertificateDer<'static>,
    /// What clients pass as `--front-ca`.
    client_file: &'a Path,
}

impl Trial<'_> {
    async fn examine(&self, flags: &AsClientFlags, report: &mut Report) -> Option<()> {
        let names = HostNames::of(self.certificate).into_list();
        let name = match &flags.front_url {
            Some(url) if url.scheme() != "https" => Err("the front serves TLS, and --front-url is not https://"),
            Some(url) => url.host_str().map(|host| host.trim_matches(['[', ']']).to_owned()).ok_or("it has no host"),
            None => Ok(names.first().map_or("localhost".into(), |name| name.replace('*', "any"))),
        };
        let name = report.need(CHECK, name, "correct --front-url")?;
        let reached = format!("a client can connect as {}", names.join(" or "));
        if self.handshake(&name, Vec::new()).await.is_ok() {
            report.add(CHECK, Verdict::Ok, format!("{reached}; the system trusts the certificate"));
            return Some(());
        }
        let trusted = report.need(CHECK, tls::read_certificates(self.client_file), "correct --front-ca")?;
        report.need(CHECK, self.handshake(&name, trusted).await, MAKE_ONE)?;
        let found = format!("{reached}, if it is given {} as --front-ca", self.client_file.display());
        match tls::issuer_unless_self(self.certificate).filter(|_| flags.front_ca.is_none()) {
            None => report.add(CHECK, Verdict::Ok, found),
            Some(issuer) => {
                let remedy = "for a public authority, put the whole chain into --tls-cert; \
                              for your own, give clients its certificate and check that with --front-ca";
                report.add(CHECK, Verdict::Warn(remedy), format!("{found}; the system does not trust {issuer}"));
            }
        }
        Some(())
    }

    async fn handshake(&self, name: &str, trusted: Vec<CertificateDer<'static>>) -> anyhow::Result<()> {
        let connector = TlsConnector::from(Arc::new(tls::client_config(trusted)?));
        let server_name = ServerName::try_from(name.to_owned())?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let stream = TcpStream::connect(listener.local_addr()?).await?;
        let (accepted, _) = listener.accept().await?;
        let both_ends = async { tokio::join!(connector.connect(server_name, stream), self.acceptor.accept(accepted)) };
        let (client_end, _) = timeout(HANDSHAKE_LIMIT, both_ends).await?;
        client_end.map(drop).map_err(|error| {
            let cause = Fault::behind(&error).map_or_else(|| error.to_string(), |fault| fault.cause(name));
            anyhow!("a client refuses the front: {cause}")
        })
    }
}
