//! The read-only side of administration, on loopback: the dashboard, `/metrics`, `/healthz` and
//! `/readyz`. Actions stay on the socket.

mod counters;
mod guard;
mod lately;
mod metrics;
mod pages;
mod readiness;
mod site;
mod trends;

use std::{io, net::SocketAddr, sync::Arc};

use anyhow::{Context as _, ensure};
use axum::{
    http::{StatusCode, header::CONNECTION},
    middleware,
    response::Response,
    routing::get,
};
pub use readiness::{obstacles, warnings};
use site::Site;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{actors::Context, data_dir::DataDir};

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
        let not_yet = get((StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", pages::STARTING)));
        let starting = pages::while_starting()
            .route("/healthz", get("ok\n"))
            .route("/readyz", not_yet.clone())
            .route("/metrics", not_yet)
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
    pub fn serve(self, context: Arc<Context>, data_dir: &DataDir) -> impl Future<Output = ()> + Send + use<> {
        drop(self.stand_in);
        let entries = context.journal.follow();
        let site = Arc::new(Site::new(context, data_dir.path().to_owned()));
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
