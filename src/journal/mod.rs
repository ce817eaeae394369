//! The journal is the queue and the history. Its one writer checks every event against the task's
//! state, and nothing is acknowledged or visible before it is on disk.

mod backup;
mod check;
mod event;
mod fold;
mod layout;
mod meta;
mod past;
mod payloads;
mod query;
mod sled_store;
mod state;
mod store;
mod task;
mod unfinished;
mod writer;

use std::{
    io,
    sync::{
        Arc, PoisonError, RwLock,
        atomic::{AtomicU64, Ordering},
    },
};

pub use backup::{Imported, Piece};
pub use check::Findings;
pub use event::{EngineTag, Entry, Event, HostEvent, Owner, Party, Record, Usage};
pub use fold::Folded;
pub use layout::{History, Meta, Position};
pub use meta::{BelievedTime, Cursor, FORMAT, Header, Pin, PinnedProfile, Setback, Submitters, Tally};
pub use past::{Forgotten, JobName, JobNames};
pub use payloads::DurableResult;
pub use query::Filter;
pub use sled_store::SledStore;
pub use state::{Illegal, State};
pub use store::{Batch, Order, Store, Visit};
pub use task::{Anchor, Attempt, Registration, Task};
use tokio::sync::{Mutex, broadcast, mpsc, oneshot};
pub use unfinished::Unfinished;
pub use writer::Change;

use crate::{
    ids::TaskId,
    vault::{SealKey, Vault},
};

/// Callers wait once this many writes are queued.
const WRITE_QUEUE: usize = 1024;
/// A follower that falls further behind is told that it lagged.
const FOLLOW_BUFFER: usize = 1024;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Writes are refused until the disk works again, which the journal keeps testing.
    #[error("disk error: {0}")]
    Disk(String),
    #[error("the journal is damaged: {0}")]
    Damaged(String),
    /// A payload that the journal names is missing, or is not what was stored.
    #[error("the stored {0} is missing or damaged")]
    Payload(crate::vault::Kind),
    #[error(transparent)]
    Illegal(#[from] Illegal),
    #[error("the journal holds no task {0}")]
    Unknown(TaskId),
    #[error("the journal has format {0} and this version reads format {FORMAT}; install a newer version")]
    Format(u32),
    #[error("the vault key is not the one that this journal was made with")]
    WrongKey,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::Damaged(error.to_string()),
            _ => Self::Disk(error.to_string()),
        }
    }
}

/// Unix milliseconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What a journal stands on.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub vault: Arc<dyn Vault>,
    pub vault_key: SealKey,
    pub clock: Clock,
}

/// A cheap handle. The writer ends, and the store closes, when the last one drops.
#[derive(Clone)]
pub struct Journal {
    shared: Arc<JournalState>,
    writes: mpsc::Sender<writer::Request>,
}

struct JournalState {
    parts: Parts,
    unfinished: RwLock<Unfinished>,
    /// The disk error in force, if any.
    fault: RwLock<Option<String>>,
    fault_count: AtomicU64,
    entries: broadcast::Sender<Entry>,
    /// Held from writing a payload until its record is durable, and while sweeping one. Indexed by the id's first byte.
    payload_locks: [Mutex<()>; 256],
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

impl JournalState {
    fn fault(&self) -> Option<String> {
        self.fault.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Gives the fault that was in force.
    fn set_fault(&self, fault: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.fault.write().unwrap_or_else(PoisonError::into_inner), fault)
    }

    /// Stops all writing until the writer finds the disk sound again.
    fn fail(&self, error: impl ToString) -> Error {
        let error = error.to_string();
        if self.set_fault(Some(error.clone())).is_none() {
            self.fault_count.fetch_add(1, Ordering::Relaxed);
            tracing::error!(%error, "disk error; nothing is acknowledged until it clears");
        }
        Error::Disk(error)
    }
}
