//! The read-only side of administration, on loopback: the dashboard, `/metrics`, `/healthz` and
//! `/readyz`. Actions stay on the socket.

mod guard;
mod metrics;
mod readiness;

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context as _, ensure};
use axum::{Router, middleware, routing::get};
use metrics::Counters;
use tokio::{
    net::TcpListener,
    sync::broadcast::{Receiver, error::RecvError},
};

use crate::{actors::Context, journal::Entry};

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
        let routes = Router::new()
            .route("/healthz", get("ok\n"))
            .route("/readyz", get(readiness::answer))
            .route("/metrics", get(metrics::answer))
            .layer(middleware::from_fn(guard::guard))
            .with_state(site.clone());
        async move {
            let _ = tokio::join!(axum::serve(self.listener, routes).into_future(), site.follow(entries));
        }
    }
}

/// What every route reads.
struct Site {
    context: Arc<Context>,
    started_at_ms: u64,
    counters: Counters,
}

impl Site {
    fn new(context: Arc<Context>) -> Self {
        Self { started_at_ms: context.journal.now_ms(), counters: Counters::new(), context }
    }

    async fn follow(&self, mut entries: Receiver<Entry>) {
        loop {
            match entries.recv().await {
                Ok(Entry::Task(id, record)) => {
                    if let Ok(Some(task)) = self.context.journal.task(id) {
                        self.counters.count(&task, &record);
                    }
                }
                Ok(Entry::Host(_)) => {}
                Err(RecvError::Lagged(records)) => tracing::warn!(records, "the metrics missed some journal records"),
                Err(RecvError::Closed) => return,
            }
        }
    }
}
