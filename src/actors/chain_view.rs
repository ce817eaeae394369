//! What others may ask of the Watcher without waiting in its mailbox.

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use indexmap::IndexMap;
use tokio::sync::{broadcast, watch};

use crate::{chain::ComputeTask, ids::TaskId};

const SYNC_LIMIT: Duration = Duration::from_secs(10);
const FOREIGN_TASKS: usize = 4096;

pub struct ChainView {
    /// The number of the last request for a fresh look.
    pub(super) asked: AtomicU64,
    pub(super) pokes: broadcast::Sender<()>,
    /// The last request that a finished look covers, and how it went.
    pub(super) answered: watch::Sender<(u64, Option<String>)>,
    foreign: Mutex<IndexMap<TaskId, (ComputeTask, u64)>>,
    /// As in the journal's cursor, which cannot be read while a commit holds the store.
    reconciling: AtomicBool,
}

impl Default for ChainView {
    fn default() -> Self {
        Self {
            asked: AtomicU64::new(0),
            pokes: broadcast::Sender::new(1),
            answered: watch::Sender::default(),
            foreign: Mutex::default(),
            reconciling: AtomicBool::new(false),
        }
    }
}

impl ChainView {
    /// Returns once the journal knows every block that the node had at the time of the call.
    pub async fn sync(&self) -> Result<(), String> {
        let request = self.asked.fetch_add(1, Ordering::SeqCst) + 1;
        // A Watcher that is down looks as soon as it starts.
        let _ = self.pokes.send(());
        let mut answers = self.answered.subscribe();
        match tokio::time::timeout(SYNC_LIMIT, answers.wait_for(|(covered, _)| *covered >= request)).await {
            Ok(Ok(answer)) => answer.1.clone().map_or(Ok(()), Err),
            _ => Err("the chain has not been read to its tip yet".into()),
        }
    }

    /// A recent task that names another executor, with its height.
    pub fn foreign_task(&self, id: TaskId) -> Option<(ComputeTask, u64)> {
        self.foreign.lock().unwrap_or_else(PoisonError::into_inner).get(&id).cloned()
    }

    /// Whether the journal may be behind the chain. Nothing is scheduled or sent meanwhile.
    pub fn is_reconciling(&self) -> bool {
        self.reconciling.load(Ordering::SeqCst)
    }

    pub(super) fn set_reconciling(&self, reconciling: bool) {
        self.reconciling.store(reconciling, Ordering::SeqCst);
    }

    pub(super) fn remember(&self, task: &ComputeTask, height: u64) {
        let mut foreign = self.foreign.lock().unwrap_or_else(PoisonError::into_inner);
        if foreign.len() >= FOREIGN_TASKS {
            foreign.drain(..FOREIGN_TASKS / 2);
        }
        foreign.insert(task.id(), (task.clone(), height));
    }
}
