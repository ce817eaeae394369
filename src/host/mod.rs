//! A whole provider host: the actors, the front and the admin interfaces, on one data folder.

mod identity;
mod monitor;
pub mod pin;

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context as _;
pub use identity::{claim_for_dev, dev_chain, executor_key};
use monitor::Monitor;
pub use pin::{NewPin, Pinning};
use tokio::task::JoinSet;

use crate::{
    actors::{Child, Context, EngineSettings, Tree},
    admin::{Socket, web::Web},
    data_dir::DataDir,
    engine::Engine,
    front::{self, Front},
    journal::HostEvent,
};

/// The host's listeners. They are bound first, so that a port in use shows before any slow step.
pub struct Listeners {
    pub front: Front,
    web: Web,
    pub socket: Socket,
}

impl Listeners {
    /// The caller holds the folder's journal, which is what makes a socket found there a stale one.
    pub async fn bind(data_dir: &DataDir, front: front::Options, admin: SocketAddr) -> anyhow::Result<Self> {
        let (front, web) = (Front::bind(front).await?, Web::bind(admin).await?);
        Ok(Self { front, web, socket: Socket::bind(data_dir)? })
    }
}

pub struct Host {
    pub context: Arc<Context>,
    pub front_url: String,
    pub admin_url: String,
    tree: Tree,
    servers: JoinSet<()>,
    /// Not served until the runtime and the model are proved.
    front: Option<Front>,
    /// A fleet's coordinator may have none, and then runs no file that would need proving.
    has_engines: bool,
    data_dir: DataDir,
}

impl Host {
    /// Starts the actors and the admin interfaces. Clients are served from [`Self::open`] on.
    pub async fn start(
        data_dir: &DataDir,
        context: Arc<Context>,
        Listeners { front, web, socket }: Listeners,
        engine: Arc<dyn Engine>,
        engines: EngineSettings,
        more_actors: Vec<Child>,
    ) -> Self {
        context.health.note(HostEvent::Started { version: env!("CARGO_PKG_VERSION").into() }).await;
        context.chain_view.allow(front.access.get().allowed.clone());
        let has_engines = engines.engines > 0;
        let (front_url, admin_url) = (front.url(), web.url());
        let mut servers = JoinSet::new();
        servers.spawn(Monitor::new(context.clone(), front.access.clone()).await.run());
        // Before the actors, so that the metrics count their first records.
        servers.spawn(web.serve(context.clone(), data_dir));
        let tree = context.start(engine, engines, more_actors);
        servers.spawn(socket.serve(context.clone()));
        Self {
            context,
            front_url,
            admin_url,
            tree,
            servers,
            front: Some(front),
            has_engines,
            data_dir: data_dir.clone(),
        }
    }

    /// Waits for the first verdict on the runtime and the model, and opens the front if it is good.
    /// An engine that then fails to start is the Supervisor's business, and does not stop the host.
    pub async fn open(&mut self) -> anyhow::Result<()> {
        if self.has_engines {
            self.context.lifecycle.first_start().await?;
        }
        if let Some(front) = self.front.take() {
            self.servers.spawn(front.serve(self.context.clone(), &self.data_dir).context("cannot open the front")?);
        }
        Ok(())
    }

    pub async fn stop(mut self) {
        self.tree.stop().await;
        self.context.health.note(HostEvent::Stopped).await;
        self.servers.shutdown().await;
    }
}
