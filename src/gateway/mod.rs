//! The client as an HTTP service on loopback: a file is posted, and its verified result is the answer.

mod answer;
mod body;
mod guard;
mod headers;
mod job;
mod kept;
mod provider;
mod record;
mod refusal;
mod request;
mod requests;
mod routes;
mod store;
mod work;

use std::{
    convert::Infallible,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use axum::serve::ListenerExt;
pub use kept::KeptRequests;
pub use provider::Connector;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use self::{guard::Token, provider::Provider, requests::Requests, store::Store, work::Work};
use crate::{
    client::{
        self, Oversize,
        manifest::{Folder, Forgotten},
    },
    documents::Encoding,
    files, http,
};

pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8742);

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub listen: SocketAddr,
    pub oversize: Oversize,
    pub encoding: Option<&'static Encoding>,
    /// How long a request is remembered after it has ended.
    pub keep: Duration,
    pub max_unfinished: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            listen: DEFAULT_LISTEN,
            oversize: Oversize::Refuse,
            encoding: None,
            keep: Duration::from_hours(24),
            max_unfinished: 1000,
        }
    }
}

/// It takes connections until it is dropped.
pub struct Gateway {
    pub url: String,
    pub token_file: PathBuf,
    provider: Arc<Provider>,
    _serving: AbortOnDropHandle<Infallible>,
}

impl Gateway {
    pub fn check_address(address: SocketAddr) -> anyhow::Result<SocketAddr> {
        ensure!(address.ip().is_loopback(), "the gateway has no TLS, so it listens on loopback only, not on {address}");
        Ok(address)
    }

    /// Answers for the requests that `folder` holds at once, and takes new ones from [`Self::connect`] on.
    /// The job specs that tasks name are saved in `job_specs`, whose forgotten files are refused and removed.
    pub fn start(folder: &Path, job_specs: Folder, options: Options) -> anyhow::Result<Self> {
        let store = Store::open(folder)?;
        let token_file = path::absolute(folder.join("token"))?;
        let token = Token::new(files::read_or_create_key(&token_file)?);
        let listen = Self::check_address(options.listen)?;
        let listener = http::listen(listen).with_context(|| format!("the gateway cannot listen on {listen}"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let forgotten = Forgotten::in_folders([&job_specs]);
        let provider = Arc::new(Provider::new(job_specs));
        let work = Work { provider: provider.clone(), oversize: options.oversize, forgotten };
        let requests = Requests::resume(store, work, options.encoding, options.keep, options.max_unfinished)?;
        let serving = AbortOnDropHandle::new(tokio::spawn(serve(listener, token, requests)));
        Ok(Self { url, token_file, provider, _serving: serving })
    }

    /// Waits out a host or a node that is down, and fails if either refuses.
    pub async fn connect(&self, connector: impl Connector + 'static) -> client::Result<()> {
        self.provider.connect(Box::new(connector)).await
    }
}

async fn serve(listener: TcpListener, token: Token, requests: Arc<Requests>) -> Infallible {
    // This fails only for a connection that is already closed.
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let server = axum::serve(listener, routes::router(token, requests.clone())).into_future();
    tokio::join!(server, requests.sweep_forever()).1
}
