//! What the actors that own tasks work with. The front and the admin API read it too.

use std::{sync::Arc, time::Duration};

use super::{
    ChainView, HealthHandle, Lifecycle, Pause, Profiles, WorkSource, preflight,
    scheduler::message::{ANSWER_LIMIT, Message as SchedulerMessage},
    wiring::Peer,
};
use crate::{
    chain::{Chain, Key, Network},
    client_names::ClientNames,
    current::Current,
    ids::{SpecDigest, TaskId},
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
    pub client_names: ClientNames,
    /// How many tasks the journal keeps that are on chain and have no input here.
    pub max_unregistered: usize,
    /// The oldest block whose tasks are wanted.
    pub start_height: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_attempts: 5,
            retention: 7 * DAY,
            history: 90 * DAY,
            chain_poll: Duration::from_millis(250),
            client_names: ClientNames::default(),
            max_unregistered: 4096,
            start_height: None,
        }
    }
}

pub struct Context {
    pub journal: Journal,
    pub chain: Arc<dyn Chain>,
    pub network: Network,
    pub key: Key,
    pub profiles: Current<Profiles>,
    pub settings: Current<Settings>,
    pub health: HealthHandle,
    pub chain_view: ChainView,
    pub lifecycle: Lifecycle,
    pub(super) scheduler: Peer<SchedulerMessage>,
    pub(super) preflight: Peer<preflight::Check>,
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
        let cursor = journal.meta::<Cursor>()?.unwrap_or_default();
        let context = Self {
            health: HealthHandle::new(Some(journal.clone())),
            journal,
            chain,
            network,
            key,
            profiles: Current::new(Profiles::offering(&profiles)),
            settings: Current::new(settings),
            chain_view: ChainView::default(),
            lifecycle: Lifecycle::default(),
            scheduler: Peer::default(),
            preflight: Peer::default(),
        };
        context.publish_cursor(&cursor);
        Ok(Arc::new(context))
    }

    /// Where engines get their work from the Scheduler.
    pub fn work_source(&self) -> Arc<dyn WorkSource> {
        Arc::new(self.scheduler.clone())
    }

    /// The first tasks of a job spec that the Scheduler would hand out now. `None` if it does not answer.
    pub async fn next_in_line(&self, spec: SpecDigest, length: usize) -> Option<Vec<TaskId>> {
        self.scheduler.call(ANSWER_LIMIT, |reply| SchedulerMessage::Line(spec, length, reply)).await
    }

    /// Whether the task waits for nothing but an engine. `None` if the Scheduler does not answer.
    pub async fn is_in_line(&self, id: TaskId) -> Option<bool> {
        self.scheduler.call(ANSWER_LIMIT, |reply| SchedulerMessage::IsInLine(id, reply)).await
    }

    /// Tells the other actors, and the operator, how far the journal has followed the chain.
    pub(super) fn publish_cursor(&self, cursor: &Cursor) {
        self.chain_view.set_reconciling(cursor.reconciling);
        let pause = cursor.reconciling.then(|| "the journal is being reconciled with the chain".into());
        self.health.update(|health| {
            health.chain.read = cursor.height();
            health.pause(Pause::Reconciling, pause);
        });
    }

    /// Closes registration. [`Self::drained`] resolves once the queue is empty.
    pub async fn drain(&self) {
        if !self.lifecycle.is_draining() {
            // Journalled first, since a host with an empty queue stops at once.
            self.health.note(HostEvent::DrainStarted).await;
            self.health.update(|health| health.draining = true);
            self.lifecycle.drain.cancel();
        }
    }

    /// Waits out a node that lags too, whose chain may yet turn out to have lost a receipt.
    pub async fn drained(&self) {
        self.lifecycle.drain.cancelled().await;
        let mut entries = self.journal.follow();
        let is_empty = || self.journal.unfinished(|tasks| tasks.is_empty());
        let is_settled = || !self.chain_view.is_reconciling() && self.chain_view.lag().is_none();
        loop {
            while !is_empty() {
                let _ = entries.recv().await;
            }
            // A node that is down has nothing to add.
            let _ = self.chain_view.sync().await;
            if is_settled() && is_empty() {
                return;
            }
            tokio::time::sleep(self.settings.get().chain_poll).await;
        }
    }
}
