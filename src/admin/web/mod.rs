//! The read-only side of administration, on loopback: the dashboard, `/metrics`, `/healthz` and
//! `/readyz`. Actions stay on the socket.

mod guard;
mod metrics;
mod pages;
mod readiness;
mod trends;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context as _, ensure};
use axum::{
    Router,
    http::{StatusCode, header::CONNECTION},
    middleware,
    response::Response,
    routing::get,
};
use metrics::Counters;
pub(super) use readiness::obstacles;
use tokio::{
    net::TcpListener,
    sync::broadcast::{Receiver, error::RecvError},
};
use tokio_util::task::AbortOnDropHandle;
use trends::Trends;

use crate::{
    actors::{Context, Health},
    journal::Entry,
};

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Web {
    listener: TcpListener,
    address: SocketAddr,
    /// Answers the probes until there is a host to show, which may be a long download away.
    stand_in: AbortOnDropHandle<io::Result<()>>,
}

impl Web {
    pub fn check_address(address: SocketAddr) -> anyhow::Result<SocketAddr> {
        ensure!(
            address.ip().is_loopback(),
            "the dashboard has no login, so --admin-listen must be a loopback address, not {address}; \
             reach it from elsewhere through an SSH tunnel"
        );
        Ok(address)
    }

    pub async fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(Self::check_address(address)?).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {address}; choose another --admin-listen"))?
            .into_std()?;
        // A connection that was kept alive would go on getting these answers.
        let starting = Router::new()
            .route("/healthz", get("ok\n"))
            .fallback((StatusCode::SERVICE_UNAVAILABLE, "the host is starting\n"))
            .layer(middleware::map_response(async |response: Response| ([(CONNECTION, "close")], response)))
            .layer(middleware::from_fn(guard::guard));
        let stand_in = tokio::spawn(axum::serve(TcpListener::from_std(listener.try_clone()?)?, starting).into_future());
        Ok(Self {
            address: listener.local_addr()?,
            listener: TcpListener::from_std(listener)?,
            stand_in: AbortOnDropHandle::new(stand_in),
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Counts from this call on, and serves until the future is dropped.
    pub fn serve(self, context: Arc<Context>) -> impl Future<Output = ()> + Send + 'static {
        drop(self.stand_in);
        let entries = context.journal.follow();
        let site = Arc::new(Site::new(context));
        let routes = pages::routes()
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(readiness::answer))
            .route("/metrics", get(metrics::answer))
            .layer(middleware::from_fn(guard::guard))
            .with_state(site.clone());
        async move {
            let server = axum::serve(self.listener, routes).into_future();
            let _ = tokio::join!(server, site.follow(entries), site.recall(), site.sample_memory());
        }
    }
}

/// What every route reads.
struct Site {
    context: Arc<Context>,
    started_at_ms: u64,
    counters: Counters,
    trends: Trends,
}

impl Site {
    fn new(context: Arc<Context>) -> Self {
        Self { started_at_ms: context.journal.now_ms(), counters: Counters::new(), trends: Trends::default(), context }
    }

    async fn follow(&self, mut entries: Receiver<Entry>) {
        loop {
            match entries.recv().await {
                Ok(Entry::Task(id, record)) => {
                    if let Ok(Some(task)) = self.context.journal.task(id) {
                        self.counters.count(&task, &record);
                        self.trends.count(&task, &record);
                    }
                }
                Ok(Entry::Host(_)) => {}
                Err(RecvError::Lagged(records)) => tracing::warn!(records, "the metrics missed some journal records"),
                Err(RecvError::Closed) => return,
            }
        }
    }

    async fn recall(&self) {
        if let Err(error) = self.trends.recall(&self.context.journal, self.started_at_ms).await {
            tracing::warn!(%error, "the charts lack some of the time before this start");
        }
    }

    async fn sample_memory(&self) {
        let Context { health, journal, .. } = &*self.context;
        let largest = |health: &Health| health.engines.values().filter_map(|engine| engine.memory_bytes).max();
        loop {
            health.wait_for(|health| largest(health).is_some()).await;
            self.trends.sample_memory(journal.now_ms(), health.read(largest).unwrap_or(0));
            tokio::time::sleep(MEMORY_SAMPLE_INTERVAL).await;
        }
    }
}
