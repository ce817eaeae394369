//! The client-facing HTTP server: Mbongo's four signed routes and our additions. No route waits for
//! an inference, and whatever clients share is bounded and divided among them.

mod access;
mod auth;
mod connection;
mod connection_slots;
mod id_in_path;
mod lock;
mod offer;
mod options;
mod pending;
mod published;
mod queue;
mod rate;
mod refusal;
mod register;
mod replay;
mod routes;
mod state;
mod status;
mod tasks;
mod upload;
mod waiters;

use std::{
    net::SocketAddr,
    path::Path,
    sync::{Arc, Mutex},
};

pub use access::Access;
use anyhow::Context as _;
use axum::{Router, extract::Request, response::Response};
pub use options::{Limits, Options, Tls};
use tokio::{net::TcpListener, sync::Semaphore};

use self::{
    connection_slots::ConnectionSlots, pending::Uploads, published::Published, queue::Queue, rate::Rates,
    replay::Replays, state::FrontState, waiters::Waiters,
};
use crate::{actors::Context, clock::now_s, current::Current, data_dir::DataDir, http};

/// How many threads may wait on the journal's store at once.
const STORE_READERS: usize = 4;

/// A bound listener. Connections wait in its backlog until it is served.
pub struct Front {
    listener: TcpListener,
    address: SocketAddr,
    /// What is set here holds from the next request on, and a certificate from the next connection.
    pub access: Current<Access>,
}

impl Front {
    /// Refuses options that would expose the front to strangers, or to a network without TLS.
    pub async fn bind(options: Options) -> anyhow::Result<Self> {
        let access = Current::new(Access::new(&options)?);
        let listener = http::listen(options.listen)
            .with_context(|| format!("cannot listen on {}; choose another address with --listen", options.listen))?;
        Ok(Self { address: listener.local_addr()?, listener, access })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.access.get().acceptor.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until the future is dropped, which ends its connections too.
    pub fn serve(
        self,
        context: Arc<Context>,
        data_dir: &DataDir,
    ) -> anyhow::Result<impl Future<Output = ()> + Send + 'static + use<>> {
        let routes = Routes::new(context, self.access.clone(), &data_dir.replays())?;
        Ok(async move {
            let accepting = connection::accept_all(self.listener, self.access, routes.router.clone());
            tokio::join!(accepting, routes.upkeep());
        })
    }
}

/// The front without its listener.
pub struct Routes {
    router: Router,
    shared: Arc<FrontState>,
}

impl Routes {
    pub fn new(context: Arc<Context>, access: Current<Access>, replays: &Path) -> anyhow::Result<Self> {
        let replays = Replays::open(replays, now_s()).with_context(|| format!("cannot open {}", replays.display()))?;
        let limits = &access.get().limits;
        let shared = Arc::new(FrontState {
            published: Mutex::new(Published::new(&context)),
            context,
            access,
            large_bodies: ConnectionSlots::new(auth::LARGE_BODIES),
            replays: Mutex::new(replays),
            rates: Mutex::new(Rates::new(limits)),
            uploads: Mutex::new(Uploads::new(limits)),
            queue: Queue::default(),
            waiters: Waiters::default(),
            store_readers: Semaphore::new(STORE_READERS),
        });
        Ok(Self { router: routes::router(&shared), shared })
    }

    /// Wakes waiting requests and drops what has expired. It must run for as long as requests are answered.
    pub async fn upkeep(&self) {
        tokio::join!(self.shared.waiters.follow(&self.shared.context.journal), self.shared.tidy());
    }

    /// Answers a request that came by no socket, as if on a connection of its own.
    pub async fn answer(&self, request: Request) -> Response {
        connection::answer_one(self.router.clone(), request).await
    }
}
