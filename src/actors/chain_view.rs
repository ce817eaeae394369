//! What others may ask of the Watcher, or tell it, without waiting in its mailbox.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use indexmap::{IndexMap, IndexSet};
use tokio::sync::{Notify, broadcast};

use crate::{chain::ComputeTask, ids::TaskId, journal::Submitters};

const SYNC_LIMIT: Duration = Duration::from_secs(10);
const FOREIGN_TASKS: usize = 4096;
const UPLOADED_TASKS: usize = 4096;

pub struct ChainView {
    pub(super) pokes: broadcast::Sender<()>,
    /// No `watch` channel, because those wake their receivers in a random order, and a simulation must replay.
    answers: Notify,
    facts: Mutex<Facts>,
}

#[derive(Default)]
struct Facts {
    /// The number of the last request for a fresh look.
    asked: u64,
    /// The last request that a finished look covers, and why it failed.
    answered: u64,
    failure: Option<String>,
    /// As in the journal's cursor.
    reconciling: bool,
    lag: Option<u64>,
    foreign: IndexMap<TaskId, (ComputeTask, u64)>,
    allowed: Submitters,
    uploaded: IndexSet<TaskId>,
}

impl Default for ChainView {
    fn default() -> Self {
        Self { pokes: broadcast::Sender::new(1), answers: Notify::new(), facts: Mutex::default() }
    }
}

impl ChainView {
    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once the journal knows every block that the node had at the time of the call. Fails while the node lags.
    pub async fn sync(&self) -> Result<(), String> {
        let request = {
            let mut facts = self.facts();
            facts.asked += 1;
            facts.asked
        };
        // A Watcher that is down looks as soon as it starts.
        let _ = self.pokes.send(());
        let answer = async {
            loop {
                let next_answer = self.answers.notified();
                if self.facts().answered >= request {
                    return self.facts().failure.clone().map_or(Ok(()), Err);
                }
                next_answer.await;
            }
        };
        let late = |_| Err("the chain has not been read to its tip yet".into());
        tokio::time::timeout(SYNC_LIMIT, answer).await.unwrap_or_else(late)
    }

    pub(super) fn last_request(&self) -> u64 {
        self.facts().asked
    }

    pub(super) fn answer(&self, request: u64, outcome: Result<(), String>) {
        let mut facts = self.facts();
        (facts.answered, facts.failure) = (request, outcome.err());
        self.answers.notify_waiters();
    }

    /// Whether the journal may be behind the chain. Nothing is scheduled or sent meanwhile.
    pub fn is_reconciling(&self) -> bool {
        self.facts().reconciling
    }

    pub(super) fn set_reconciling(&self, reconciling: bool) {
        self.facts().reconciling = reconciling;
    }

    /// By how many blocks the node's chain is shorter than what has been read of it.
    pub fn lag(&self) -> Option<u64> {
        self.facts().lag
    }

    pub(super) fn set_lag(&self, lag: Option<u64>) {
        self.facts().lag = lag;
    }

    /// A recent task that names another executor, with its height.
    pub fn foreign_task(&self, id: TaskId) -> Option<(ComputeTask, u64)> {
        self.facts().foreign.get(&id).cloned()
    }

    pub(super) fn remember(&self, task: &ComputeTask, height: u64) {
        let foreign = &mut self.facts().foreign;
        if foreign.len() >= FOREIGN_TASKS {
            foreign.drain(..FOREIGN_TASKS / 2);
        }
        foreign.insert(task.id(), (task.clone(), height));
    }

    /// Has only these submitters' tasks journalled. The Watcher looks back for the tasks of a key that is new.
    pub fn allow(&self, submitters: Submitters) {
        self.facts().allowed = submitters;
    }

    pub(super) fn allowed(&self) -> Submitters {
        self.facts().allowed.clone()
    }

    /// The front has been given this task's input, so a flood of other tasks must not push it out.
    pub fn note_upload(&self, id: TaskId) {
        let uploaded = &mut self.facts().uploaded;
        if uploaded.len() >= UPLOADED_TASKS {
            uploaded.drain(..UPLOADED_TASKS / 2);
        }
        uploaded.insert(id);
    }

    pub(super) fn is_uploaded(&self, id: TaskId) -> bool {
        self.facts().uploaded.contains(&id)
    }
}
