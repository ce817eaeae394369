//! The read-only side of administration, on loopback: the dashboard, `/metrics`, `/healthz` and
//! `/readyz`. Actions stay on the socket.

mod guard;
mod metrics;
mod pages;
mod readiness;
mod trends;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context as _, ensure};
use axum::{middleware, routing::get};
use metrics::Counters;
pub(super) use readiness::obstacles;
use tokio::{
    net::TcpListener,
    sync::broadcast::{Receiver, error::RecvError},
};
use trends::Trends;

use crate::{
    actors::{Context, Health},
    journal::Entry,
};

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Web {
    listener: TcpListener,
    address: SocketAddr,
}

impl Web {
    pub async fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        ensure!(
            address.ip().is_loopback(),
            "the dashboard has no login, so --admin-listen must be a loopback address, not {address}; \
             reach it from elsewhere through an SSH tunnel"
        );
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; choose another --admin-listen"))?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Counts from this call on, and serves until the future is dropped.
    pub fn serve(self, context: Arc<Context>) -> impl Future<Output = ()> + Send + 'static {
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
