//! What the actors say of themselves while they run. It is written for people to read, and no actor
//! decides by it. It lives in memory; the journal has the history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{
    certificate_validity::{Standing, Validity},
    contract::Failure,
    engine::Progress,
    ids::{SpecDigest, TaskId},
    journal::{EngineTag, HostEvent, Journal},
};

/// So many blocks are read in a moment.
const BRIEF_BACKLOG_BLOCKS: u64 = 1000;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Health {
    pub actors: BTreeMap<String, ActorHealth>,
    /// The engines that are ready, by the name of their Server, or `node/name` for a fleet node's.
    pub engines: BTreeMap<String, EngineHealth>,
    /// The job spec of each profile that takes new tasks, by its name.
    pub served: BTreeMap<String, SpecDigest>,
    /// The job specs that each fleet node can run.
    pub node_job_specs: BTreeMap<String, Vec<SpecDigest>>,
    /// The one that the front presents.
    pub certificate: Option<(Validity, Standing)>,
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
    /// Set while the node makes no blocks.
    pub stall: Option<String>,
    /// Why receipts are not getting into blocks.
    pub receipts_problem: Option<String>,
}

impl ChainHealth {
    pub fn lag_problem(&self) -> Option<String> {
        self.lag.map(|blocks| format!("the node is {blocks} blocks behind what the host has read"))
    }

    /// Clients wait meanwhile, since a new task is in the last of these blocks.
    pub fn backlog_problem(&self) -> Option<String> {
        let unread = self.tip?.checked_sub(self.read?).filter(|unread| *unread > BRIEF_BACKLOG_BLOCKS)?;
        Some(format!("the host is catching up, with {unread} blocks still to read"))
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

    /// The node of each ready engine that is not known to fail. `None` stands for the host itself.
    fn sound_engines(&self) -> impl Iterator<Item = Option<&String>> {
        let nodes = self.engines.values().map(|engine| engine.tag.node.as_ref());
        nodes.filter(|node| node.is_none_or(|node| !self.failing_nodes.contains_key(node)))
    }

    /// How many engines can run a job spec. The host's own follow a reload, and so run any that it serves.
    pub fn engines_for(&self, spec: SpecDigest) -> usize {
        let has_spec = |node: &String| self.node_job_specs.get(node).is_some_and(|specs| specs.contains(&spec));
        self.sound_engines().filter(|node| node.is_none_or(has_spec)).count()
    }

    /// The served profiles that no engine can run. `None` if there is no engine to run anything.
    pub fn unrunnable_profiles(&self) -> Option<Vec<String>> {
        self.sound_engines().next()?;
        let unrunnable = self.served.iter().filter(|(_, spec)| self.engines_for(**spec) == 0);
        Some(unrunnable.map(|(name, _)| name.clone()).collect())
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
            HostEvent::ChainLost { cause } => tracing::warn!(%cause, "the chain cannot be followed; inference goes on"),
            HostEvent::ChainBack => tracing::info!("the chain is back"),
            HostEvent::BlocksStopped { cause } => tracing::warn!(%cause, "the chain stands still"),
            HostEvent::BlocksResumed { height } => tracing::info!(height, "the node makes blocks again"),
            HostEvent::CertificateExpiring { notice } | HostEvent::CertificateUnusable { notice } => {
                tracing::warn!("{notice}")
            }
            HostEvent::CertificateCleared { notice } => tracing::info!("{notice}"),
            HostEvent::ProfileUnrunnable { profile } => tracing::warn!(%profile, "no engine can run a served profile"),
            HostEvent::ProfileCleared { profile } => {
                tracing::info!(%profile, "the profile has an engine, or is retired")
            }
            HostEvent::NodeJoined { node } => tracing::info!(%node, "node joined"),
            HostEvent::NodeLost { node, cause } => tracing::warn!(%node, %cause, "node lost"),
        }
        if let Some(journal) = &self.journal {
            journal.note(event).await;
        }
    }
}
