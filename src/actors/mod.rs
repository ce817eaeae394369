//! The supervised actors. A mailbox dies with its actor, so the journal is the queue: wake-ups
//! coalesce, and an actor rescans when it starts. Decisions are pure functions in [`policy`].

mod health;
mod inference;
mod janitor;
pub mod policy;
mod preflight;
mod receipts;
mod scheduler;
mod server;
mod supervisor;
mod verifier;
mod watcher;
pub mod wiring;
mod work_source;

use std::{sync::Arc, time::Duration};

pub use health::{ActorHealth, ChainHealth, EngineHealth, Health, HealthHandle, Pause};
pub use supervisor::{Child, Tree};
pub use watcher::ChainView;
use wiring::Peer;
pub use work_source::{Assignment, FreeEngine, Report, WorkOrder, WorkSource};

use crate::{
    chain::{Chain, Key, Network},
    engine::{Engine, STALL_TIMEOUT},
    ids::SpecDigest,
    journal::{self, Cursor, HostEvent, Journal},
    profile::Profile,
};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The rules for tasks.
#[derive(Debug, Clone)]
pub struct Settings {
    pub max_attempts: u32,
    /// How long an anchored result or a parked input is kept.
    pub retention: Duration,
    /// How long the records of an ended task are kept.
    pub history: Duration,
    pub chain_poll: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_attempts: 5, retention: 7 * DAY, history: 90 * DAY, chain_poll: Duration::from_millis(250) }
    }
}

/// The rules for engines.
#[derive(Debug, Clone)]
pub struct EngineSettings {
    /// How many run side by side. Each has a Server and an Inference actor.
    pub engines: usize,
    pub stall_timeout: Duration,
    /// The name of this fleet node, if it is one.
    pub node: Option<String>,
}

impl Default for EngineSettings {
    fn default() -> Self {
        Self { engines: 1, stall_timeout: STALL_TIMEOUT, node: None }
    }
}

/// What the actors that own tasks work with. The front and the admin API read it too.
pub struct Context {
    pub journal: Journal,
    pub chain: Arc<dyn Chain>,
    pub network: Network,
    pub key: Key,
    pub profiles: Arc<[Profile]>,
    pub settings: Settings,
    pub health: HealthHandle,
    pub chain_view: ChainView,
    scheduler: Peer<scheduler::Message>,
    preflight: Peer<preflight::Check>,
}

impl Context {
    pub fn new(
        journal: Journal,
        chain: Arc<dyn Chain>,
        network: Network,
        key: Key,
        profiles: Arc<[Profile]>,
        settings: Settings,
    ) -> Result<Arc<Self>, journal::Error> {
        let health = HealthHandle::new(Some(journal.clone()));
        watcher::show_reconciling(&health, &journal.meta::<Cursor>()?.unwrap_or_default());
        let (chain_view, scheduler, preflight) = Default::default();
        Ok(Arc::new(Self {
            journal,
            chain,
            network,
            key,
            profiles,
            settings,
            health,
            chain_view,
            scheduler,
            preflight,
        }))
    }

    pub fn profile(&self, digest: SpecDigest) -> Option<&Profile> {
        self.profiles.iter().find(|profile| profile.job.digest == digest)
    }

    /// Where engines get their work from the Scheduler.
    pub fn work_source(&self) -> Arc<dyn WorkSource> {
        Arc::new(self.scheduler.clone())
    }

    /// The actors that own tasks, in the order of their start.
    pub fn actors(self: &Arc<Self>) -> Vec<Child> {
        vec![
            Child::new("watcher", watcher::Watcher(self.clone()), Peer::default()),
            Child::new("receipts", receipts::Receipts(self.clone()), Peer::default()),
            Child::new("preflight", preflight::Preflight::new(self), self.preflight.clone()),
            Child::new("scheduler", scheduler::Scheduler(self.clone()), self.scheduler.clone()),
            Child::new("janitor", janitor::Janitor(self.clone()), Peer::default()),
        ]
    }

    /// Starts a whole host: these actors, and engines that work for them.
    pub fn start(self: &Arc<Self>, engine: Arc<dyn Engine>, settings: EngineSettings, more: Vec<Child>) -> Tree {
        let engine_context =
            EngineContext::new(engine, self.profiles.clone(), self.work_source(), self.health.clone(), settings);
        Tree::start(self.actors().into_iter().chain(engine_context.actors()).chain(more).collect(), self.health.clone())
    }

    /// Closes registration. [`Self::drained`] resolves once the queue is empty.
    pub async fn drain(&self) {
        if !self.health.read(|health| health.draining) {
            // Journalled first, since a host with an empty queue stops at once.
            self.health.note(HostEvent::DrainStarted).await;
            self.health.update(|health| health.draining = true);
        }
    }

    pub async fn drained(&self) {
        self.health.wait_for(|health| health.draining).await;
        let mut entries = self.journal.follow();
        while !self.journal.unfinished(|tasks| tasks.is_empty()) {
            let _ = entries.recv().await;
        }
    }
}

/// What the actors that run engines work with: the same on a host and on a fleet node.
pub struct EngineContext {
    engine: Arc<dyn Engine>,
    profiles: Arc<[Profile]>,
    work_source: Arc<dyn WorkSource>,
    health: HealthHandle,
    settings: EngineSettings,
    verifier: Peer<verifier::Message>,
}

impl EngineContext {
    pub fn new(
        engine: Arc<dyn Engine>,
        profiles: Arc<[Profile]>,
        work_source: Arc<dyn WorkSource>,
        health: HealthHandle,
        settings: EngineSettings,
    ) -> Arc<Self> {
        Arc::new(Self { engine, profiles, work_source, health, settings, verifier: Peer::default() })
    }

    pub fn actors(self: &Arc<Self>) -> Vec<Child> {
        let mut actors = vec![Child::new("verifier", verifier::Verifier(self.clone()), self.verifier.clone())];
        for lane in 1..=self.settings.engines {
            let (name, server) = (format!("server-{lane}"), Peer::default());
            actors.push(Child::new(
                &name,
                server::Server { engine_context: self.clone(), name: name.clone() },
                server.clone(),
            ));
            let inference = inference::Inference { engine_context: self.clone(), server, server_name: name };
            actors.push(Child::new(&format!("inference-{lane}"), inference, Peer::default()));
        }
        actors
    }
}
