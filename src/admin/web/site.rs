//! What every route reads, and the work that keeps it up to date.

use std::{sync::Arc, time::Duration};

use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::{counters::Counters, trends::Trends};
use crate::{
    actors::{Context, Health},
    journal::Entry,
};

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Site {
    pub context: Arc<Context>,
    pub started_at_ms: u64,
    pub counters: Counters,
    pub trends: Trends,
}

impl Site {
    pub fn new(context: Arc<Context>) -> Self {
        Self { started_at_ms: context.journal.now_ms(), counters: Counters::new(), trends: Trends::default(), context }
    }

    pub async fn follow(&self, mut entries: Receiver<Entry>) {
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

    pub async fn recall(&self) {
        if let Err(error) = self.trends.recall(&self.context.journal, self.started_at_ms).await {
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
