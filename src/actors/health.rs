//! What the actors say of themselves while they run. It is written for people to read, and no actor
//! decides by it. It lives in memory; the journal has the history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{
    contract::Failure,
    engine::Progress,
    ids::TaskId,
    journal::{EngineTag, HostEvent, Journal},
};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Health {
    pub actors: BTreeMap<String, ActorHealth>,
    /// The engines that are ready, by the name of their Server, or `node/name` for a fleet node's.
    pub engines: BTreeMap<String, EngineHealth>,
    pub chain: ChainHealth,
    /// Why no work reaches the fleet, if there is one.
    pub fleet_problem: Option<String>,
    /// The nodes whose engines fail even on a probe, and why.
    pub failing_nodes: BTreeMap<String, String>,
    /// How often the host or a node has died since a task last finished, if it keeps happening.
    pub crash_loop: Option<u32>,
    /// Why the runtime or the model is not the pinned one.
    pub drift: Option<Failure>,
    /// Each reason for which the queue stands still.
    pub pauses: BTreeMap<Pause, String>,
    #[serde(skip)]
    pub running: BTreeMap<TaskId, watch::Receiver<Progress>>,
    pub draining: bool,
    pub stopping: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ActorHealth {
    pub up: bool,
    pub restarts: u64,
    pub last_failure: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EngineHealth {
    pub tag: EngineTag,
    pub pid: u32,
    pub memory_bytes: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct ChainHealth {
    pub tip: Option<u64>,
    /// The last block that was read.
    pub read: Option<u64>,
    /// By how many blocks the node is behind that.
    pub lag: Option<u64>,
    /// Why the chain cannot be read.
    pub error: Option<String>,
    /// Why receipts are not getting into blocks.
    pub receipts_problem: Option<String>,
}

impl ChainHealth {
    pub fn lag_problem(&self) -> Option<String> {
        self.lag.map(|blocks| format!("the node is {blocks} blocks behind what the host has read"))
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Pause {
    Disk,
    Drift,
    Reconciling,
    EngineFailing,
    RestartIntensity,
}

impl Health {
    pub fn pause(&mut self, pause: Pause, reason: Option<String>) {
        match reason {
            Some(reason) => self.pauses.insert(pause, reason),
            None => self.pauses.remove(&pause),
        };
    }

    pub fn pause_reason(&self) -> Option<&String> {
        self.pauses.values().next()
    }
}

/// The shared [`Health`], and the way to the journal for host events. A fleet node has no journal.
#[derive(Clone)]
pub struct HealthHandle {
    health: watch::Sender<Health>,
    journal: Option<Journal>,
}

impl HealthHandle {
    pub fn new(journal: Option<Journal>) -> Self {
        Self { health: watch::Sender::default(), journal }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Health) -> T) -> T {
        read(&self.health.borrow())
    }

    pub fn update<T>(&self, update: impl FnOnce(&mut Health) -> T) -> T {
        let mut returned = None;
        self.health.send_modify(|health| returned = Some(update(health)));
        returned.expect("send_modify always calls its closure")
    }

    pub async fn wait_for(&self, condition: impl FnMut(&Health) -> bool) {
        // The channel cannot close while `self` holds its sender.
        let _ = self.health.subscribe().wait_for(condition).await;
    }

    /// Logs an event, and journals it where there is a journal.
    pub async fn note(&self, event: HostEvent) {
        match &event {
            HostEvent::Started { version } => tracing::info!(%version, "host started"),
            HostEvent::Stopped => tracing::info!("host stopped"),
            HostEvent::EngineStarted { engine, pid, load_ms } => {
                tracing::info!(generation = %engine.generation, preset = %engine.preset, pid, load_ms, "engine ready");
            }
            HostEvent::EngineExited { engine, cause } => {
                tracing::info!(generation = %engine.generation, %cause, "engine gone")
            }
            HostEvent::ActorFailed { actor, cause, restart_in_ms } => {
                tracing::warn!(%actor, %cause, restart_in_ms, "actor failed")
            }
            HostEvent::Paused { reason } => tracing::warn!(%reason, "queue paused"),
            HostEvent::Resumed => tracing::info!("queue resumed"),
            HostEvent::Reloaded { changes, needs_restart, overridden } => {
                tracing::info!(?changes, ?needs_restart, ?overridden, "settings reloaded")
            }
            HostEvent::ReloadRefused { cause } => tracing::warn!(%cause, "reload refused; nothing was changed"),
            HostEvent::DrainStarted => tracing::info!("draining"),
            HostEvent::ChainUnwound { height } => {
                tracing::warn!(height, "the chain has lost the blocks above this height")
            }
        }
        if let Some(journal) = &self.journal {
            journal.note(event).await;
        }
    }
}
