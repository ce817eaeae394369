//! The client-facing HTTP server: Mbongo's four signed routes and our additions. No route waits for
//! an inference, and whatever clients share is bounded and divided among them.

mod access;
mod auth;
mod connection;
mod connection_slots;
mod offer;
mod options;
mod pending;
mod queue;
mod rate;
mod register;
mod replay;
mod routes;
mod status;
mod tasks;
mod upload;
mod waiters;

use std::{
    net::SocketAddr,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub use access::Access;
use anyhow::Context as _;
use axum::{Router, extract::Request, response::Response};
pub use options::{Limits, Options, Tls};
use tokio::{net::TcpListener, sync::Semaphore, time::Instant};

use self::{
    connection_slots::ConnectionSlots, offer::Published, pending::Uploads, queue::Queue, rate::Rates, replay::Replays,
    waiters::Waiters,
};
use crate::{
    actors::Context,
    clock,
    current::Current,
    data_dir::DataDir,
    ids::TaskId,
    journal::{self, Journal, Task},
    protocol::ErrorCode,
};

const TIDY_INTERVAL: Duration = Duration::from_secs(1);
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
        let listener = connection::listen(options.listen)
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

/// What the routes work with.
struct FrontState {
    context: Arc<Context>,
    access: Current<Access>,
    published: Mutex<Published>,
    large_bodies: ConnectionSlots,
    replays: Mutex<Replays>,
    rates: Mutex<Rates>,
    uploads: Mutex<Uploads>,
    queue: Queue,
    waiters: Waiters,
    store_readers: Semaphore,
}

impl FrontState {
    async fn tidy(&self) {
        loop {
            tokio::time::sleep(TIDY_INTERVAL).await;
            locked(&self.replays).forget_old(now_s());
            locked(&self.rates).forget_rested(Instant::now());
            locked(&self.uploads).expire(Instant::now());
            self.waiters.forget_unwatched();
        }
    }

    fn task(&self, id: TaskId) -> Result<Option<Task>, ErrorCode> {
        self.context.journal.task(id).map_err(|error| refusal(error, ErrorCode::InternalError))
    }

    /// For a read of many tasks, which must not hold up a thread that serves others.
    async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Journal) -> Result<T, journal::Error> + Send + 'static,
    ) -> Result<T, ErrorCode> {
        let _turn = self.store_readers.acquire().await;
        let journal = self.context.journal.clone();
        let read = tokio::task::spawn_blocking(move || read(&journal)).await;
        read.map_err(|_| ErrorCode::InternalError)?.map_err(|error| refusal(error, ErrorCode::InternalError))
    }

    /// Fails while the host could not take on another task.
    fn check_open(&self) -> Result<(), ErrorCode> {
        require(self.context.journal.fault().is_none(), ErrorCode::StorageUnavailable)?;
        require(!self.context.lifecycle.is_draining(), ErrorCode::Draining)
    }
}

/// A disk fault passes, and the journal has logged it. Anything else is for the operator to look at.
fn refusal(error: journal::Error, otherwise: ErrorCode) -> ErrorCode {
    if let journal::Error::Disk(_) = error {
        return ErrorCode::StorageUnavailable;
    }
    tracing::error!(%error, code = %otherwise, "a client's request failed");
    otherwise
}

fn require(holds: bool, otherwise: ErrorCode) -> Result<(), ErrorCode> {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn now_s() -> u64 {
    clock::now_ms() / 1000
}
