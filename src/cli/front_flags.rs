//! The flags that say where the front listens, for whom, and within which limits.

use std::{net::SocketAddr, path::PathBuf};

use clap::builder::RangedU64ValueParser;

use crate::{
    front::{Limits, Options, Tls},
    ids::Address,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Front")]
pub struct FrontFlags {
    /// Where clients connect; beyond loopback this needs --allow and TLS
    #[arg(long, env = "MBONGO_WORKER_LISTEN", value_name = "IP:PORT", default_value_t = Options::default().listen)]
    listen: SocketAddr,
    /// Serve only these submitters' addresses; repeat it, or separate them with commas
    #[arg(long, env = "MBONGO_WORKER_ALLOW", value_name = "ADDRESS", value_delimiter = ',')]
    allow: Vec<Address>,
    /// The front's certificate chain, as PEM
    #[arg(long, env = "MBONGO_WORKER_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM in a 0600 file
    #[arg(long, env = "MBONGO_WORKER_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// State that clients reach the front only through a proxy that provides TLS
    #[arg(long, env = "MBONGO_WORKER_BEHIND_TLS_PROXY")]
    behind_tls_proxy: bool,
    /// The most unfinished tasks of one submitter; all together get four times that
    #[arg(long, env = "MBONGO_WORKER_MAX_QUEUED", value_name = "TASKS", default_value_t = Limits::default().queue_per_submitter, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_queued: usize,
    /// The most requests a second from one submitter
    #[arg(long, env = "MBONGO_WORKER_MAX_RATE", value_name = "REQUESTS", default_value_t = Limits::default().rate_per_submitter, value_parser = clap::value_parser!(u32).range(1..=i64::from(Limits::default().rate)))]
    max_rate: u32,
}

impl FrontFlags {
    pub fn options(&self) -> anyhow::Result<Options> {
        // Checked here, since clap's `requires` does not see values from the settings file.
        let tls = match (self.tls_cert.clone(), self.tls_key.clone()) {
            (Some(certificate_chain), Some(key)) => Some(Tls { certificate_chain, key }),
            (None, None) => None,
            _ => anyhow::bail!("--tls-cert and --tls-key go together"),
        };
        let limits = Limits {
            queue: self.max_queued.saturating_mul(4),
            queue_per_submitter: self.max_queued,
            rate_per_submitter: self.max_rate,
            ..Limits::default()
        };
        let (listen, behind_tls_proxy) = (self.listen, self.behind_tls_proxy);
        Ok(Options { listen, allowed: self.allow.clone(), tls, behind_tls_proxy, limits })
    }
}
