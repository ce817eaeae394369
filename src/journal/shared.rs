//! What the journal's handles and its writer share.

use std::sync::{
    Arc, PoisonError, RwLock,
    atomic::{AtomicU64, Ordering},
};

use tokio::sync::{Mutex, broadcast};

use super::{Entry, Error, Store, Unfinished};
use crate::vault::{SealKey, Vault};

/// Unix milliseconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What a journal stands on.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub vault: Arc<dyn Vault>,
    pub vault_key: SealKey,
    pub clock: Clock,
}

pub(super) struct JournalState {
    pub(super) parts: Parts,
    pub(super) unfinished: RwLock<Unfinished>,
    /// The disk error in force, if any.
    pub(super) fault: RwLock<Option<String>>,
    pub(super) fault_count: AtomicU64,
    pub(super) entries: broadcast::Sender<Entry>,
    /// Held from writing a payload until its record is durable, and while sweeping one. Indexed by the id's first byte.
    pub(super) payload_locks: [Mutex<()>; 256],
}

impl JournalState {
    pub(super) fn fault(&self) -> Option<String> {
        self.fault.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Gives the fault that was in force.
    pub(super) fn set_fault(&self, fault: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.fault.write().unwrap_or_else(PoisonError::into_inner), fault)
    }

    /// Stops all writing until the writer finds the disk sound again.
    pub(super) fn fail(&self, error: impl ToString) -> Error {
        let error = error.to_string();
        if self.set_fault(Some(error.clone())).is_none() {
            self.fault_count.fetch_add(1, Ordering::Relaxed);
            tracing::error!(%error, "disk error; nothing is acknowledged until it clears");
        }
        Error::Disk(error)
    }
}
