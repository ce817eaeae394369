//! What every route reads, and the work that keeps it up to date.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::{
    counters::Counters,
    lately::AnchoredLately,
    trends::{self, Trends},
};
use crate::{
    actors::{Context, Health},
    client_names::ClientNames,
    journal::{Entry, Record, Task},
};

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Site {
    pub context: Arc<Context>,
    /// For the commands that pages give.
    pub data_dir: PathBuf,
    pub started_at_ms: u64,
    pub counters: Counters,
    pub trends: Trends,
    pub anchored_lately: AnchoredLately,
}

impl Site {
    pub fn new(context: Arc<Context>, data_dir: PathBuf) -> Self {
        Self {
            started_at_ms: context.journal.now_ms(),
            counters: Counters::new(),
            trends: Trends::default(),
            anchored_lately: AnchoredLately::default(),
            context,
            data_dir,
        }
    }

    pub fn client_names(&self) -> ClientNames {
        self.context.settings.get().client_names.clone()
    }

    fn remember(&self, task: &Task, record: &Record) {
        self.trends.count(task, record);
        self.anchored_lately.note(task, record);
    }

    pub async fn follow(&self, mut entries: Receiver<Entry>) {
        loop {
            match entries.recv().await {
                Ok(Entry::Task(id, record)) => {
                    if let Ok(Some(task)) = self.context.journal.task(id) {
                        self.counters.count(&task, &record);
                        self.remember(&task, &record);
                    }
                }
                Ok(Entry::Host(_)) => {}
                Err(RecvError::Lagged(records)) => tracing::warn!(records, "the metrics missed some journal records"),
                Err(RecvError::Closed) => return,
            }
        }
    }

    pub async fn recall(&self) {
        let remember = |task: &Task, record: &Record| self.remember(task, record);
        if let Err(error) = trends::recall(&self.context.journal, self.started_at_ms, remember).await {
            tracing::warn!(%error, "the charts lack some of the time before this start");
        }
    }

    pub async fn sample_memory(&self) {
        let Context { health, journal, .. } = &*self.context;
        let largest = |health: &Health| health.engines.values().filter_map(|engine| engine.memory_bytes).max();
        loop {
            health.wait_for(|health| largest(health).is_some()).await;
            self.trends.sample_memory(journal.now_ms(), health.read(largest).unwrap_or(0));
            tokio::time::sleep(MEMORY_SAMPLE_INTERVAL).await;
        }
    }
}
