//! What the actors that run engines work with: the same on a host and on a fleet node.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use super::{HealthHandle, Lifecycle, Profiles, WorkSource};
use crate::{
    current::Current,
    engine::{Engine, STALL_TIMEOUT},
    ids::Generation,
    journal::{HostEvent, Journal},
};

/// How far back the last generation is looked for at start-up.
const RECENT_HOST_RECORDS: usize = 256;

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

pub struct EngineContext {
    pub engine: Arc<dyn Engine>,
    pub profiles: Current<Profiles>,
    pub work_source: Arc<dyn WorkSource>,
    pub settings: EngineSettings,
    pub generations: Generations,
    pub health: HealthHandle,
    pub lifecycle: Lifecycle,
}

/// Numbers a machine's engine processes.
#[derive(Default)]
pub struct Generations {
    last: AtomicU64,
}

impl Generations {
    /// Goes on from the host's last engine before its restart.
    pub(super) fn resume(journal: &Journal) -> Self {
        let recent = journal.host_records(0..u64::MAX, RECENT_HOST_RECORDS).unwrap_or_default();
        let engines = recent.into_iter().filter_map(|record| match record.event {
            HostEvent::EngineStarted { engine, .. } | HostEvent::EngineExited { engine, .. } => Some(engine),
            _ => None,
        });
        let own_engines = engines.filter(|engine| engine.node.is_none());
        let Generation(last) = own_engines.map(|engine| engine.generation).max().unwrap_or_default();
        Self { last: AtomicU64::new(last) }
    }

    pub(super) fn take_next(&self) -> Generation {
        Generation(self.last.fetch_add(1, Ordering::Relaxed) + 1)
    }
}
