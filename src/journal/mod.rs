//! The journal is the queue and the history. Its one writer checks every event against the task's
//! state, and nothing is acknowledged or visible before it is on disk.

mod backup;
mod check;
mod error;
mod event;
mod export_file;
mod fold;
mod layout;
mod meta;
mod old_folder;
mod past;
mod payloads;
mod query;
mod salvage;
mod shared;
mod sled_store;
mod state;
mod store;
mod task;
mod unfinished;
mod withdrawals;
mod writer;

use std::sync::{
    Arc, PoisonError, RwLock,
    atomic::{AtomicU64, Ordering},
};

pub use backup::{Imported, Piece};
pub use check::Findings;
pub use error::Error;
pub use event::{EngineTag, Entry, Event, HostEvent, Owner, Party, Record, Usage};
pub use export_file::Export;
pub use fold::Folded;
pub use layout::{History, Meta, Position};
pub use meta::{
    BelievedTime, Cursor, Extension, FORMAT, Header, Pin, PinnedProfile, Setback, Start, Submitters, Tally,
};
pub use old_folder::OldFolder;
pub use past::{Forgotten, JobName, JobNames};
pub use payloads::DurableResult;
pub use query::Filter;
pub use shared::{Clock, Parts};
pub use sled_store::SledStore;
pub use state::Illegal;
pub use store::{Batch, Order, Store, Visit};
pub use task::{Anchor, Attempt, Registration, State, Task};
use tokio::sync::{Mutex, broadcast, mpsc, oneshot};
pub use unfinished::Unfinished;
pub use withdrawals::Withdrawals;
pub use writer::Change;

use self::shared::JournalState;
use crate::ids::TaskId;

/// Callers wait once this many writes are queued.
const WRITE_QUEUE: usize = 1024;
/// A follower that falls further behind is told that it lagged.
const FOLLOW_BUFFER: usize = 1024;

/// A cheap handle. The writer ends, and the store closes, when the last one drops.
#[derive(Clone)]
pub struct Journal {
    shared: Arc<JournalState>,
    writes: mpsc::Sender<writer::Request>,
}

impl Journal {
    /// Checks the format, the key and every unfinished task. Damage is an error, never a fresh start.
    pub async fn open(parts: Parts) -> Result<Self, Error> {
        let shared = Arc::new(JournalState {
            parts,
            unfinished: RwLock::default(),
            fault: RwLock::default(),
            fault_count: AtomicU64::new(0),
            entries: broadcast::Sender::new(FOLLOW_BUFFER),
            payload_locks: std::array::from_fn(|_| Mutex::new(())),
        });
        let (writes, requests) = mpsc::channel(WRITE_QUEUE);
        let journal = Self { shared: Arc::clone(&shared), writes };
        let header = Header { format: FORMAT, vault_key: shared.parts.vault_key.fingerprint() };
        let stored = journal.meta::<Header>()?;
        match &stored {
            Some(stored) if stored.format != FORMAT => return Err(Error::Format(stored.format)),
            Some(stored) if *stored != header => return Err(Error::WrongKey),
            None if !shared.parts.vault.list().await?.is_empty() => {
                return Err(Error::Damaged("it is empty, though the vault holds payloads".into()));
            }
            _ => shared.load_unfinished()?,
        }
        tokio::spawn(writer::run(shared, requests));
        if stored.is_none() {
            journal.write(vec![Change::meta(&header), Change::meta(&Forgotten::Nothing)]).await?;
        }
        Ok(journal)
    }

    pub fn now_ms(&self) -> u64 {
        (self.shared.parts.clock)()
    }

    /// Records one event durably, and gives the task as it then is.
    pub async fn append(&self, id: TaskId, event: Event) -> Result<Task, Error> {
        self.write(vec![Change::Event(id, event)]).await?.pop().unwrap_or(Err(Error::Unknown(id)))
    }

    /// Makes the changes in one atomic, durable step. Each event has its verdict in the list, in
    /// order; one that is refused is left out and does not stop the others. The write goes ahead
    /// even if the caller stops waiting.
    pub async fn write(&self, changes: Vec<Change>) -> Result<Vec<Result<Task, Error>>, Error> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let stopped = || Error::Disk("the journal's writer has stopped".into());
        let (reply, verdicts) = oneshot::channel();
        self.writes.send(writer::Request { changes, reply }).await.map_err(|_| stopped())?;
        verdicts.await.map_err(|_| stopped())?
    }

    /// Records a host event if the disk allows. Nothing depends on one.
    pub async fn note(&self, event: HostEvent) {
        if let Err(error) = self.write(vec![Change::Host(event)]).await {
            tracing::debug!(%error, "a host event was not journalled");
        }
    }

    /// Looks at the unfinished tasks, without touching the disk.
    pub fn unfinished<T>(&self, look: impl FnOnce(&Unfinished) -> T) -> T {
        look(&self.shared.unfinished.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// The disk error that is keeping the journal from writing.
    pub fn fault(&self) -> Option<String> {
        self.shared.fault()
    }

    /// How often the disk has begun to fail since the journal was opened.
    pub fn fault_count(&self) -> u64 {
        self.shared.fault_count.load(Ordering::Relaxed)
    }

    /// Every record from now on, as it becomes durable.
    pub fn follow(&self) -> broadcast::Receiver<Entry> {
        self.shared.entries.subscribe()
    }
}
