//! The store on sled, with the guarantees that sled leaves out: a real fsync that no reader waits for,
//! reads that go on when writes fail, and notice when it comes back with less than it had acknowledged.

mod database;
mod folder;
mod recent;
mod remains;

use std::{
    io::{self, ErrorKind},
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError,
        atomic::{AtomicUsize, Ordering},
    },
};

use async_trait::async_trait;
pub(super) use remains::Remains;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::{block_in_place, spawn_blocking},
};

use self::{
    database::{Database, damaged},
    folder::Folder,
    recent::Recent,
};
use super::store::{Batch, Order, Store, Visit};
use crate::memory;

/// Sorts before every key of the journal's own.
const COMMITS_KEY: &[u8] = b"\0commits";
/// sled evicts a page only some 16,000 accesses late, whatever its cache's size, and writes its
/// snapshot only when it opens. Reopening it after this many accesses, which is some 150 tasks,
/// bounds both its memory and the log that the next start must read.
const ACCESSES_PER_OPENING: usize = 6_000;

pub struct SledStore(Arc<Disk>);

struct Disk {
    /// Locked for writing only while memory changes, and while sled reopens. Declared first, so that
    /// sled closes before the folder is unlocked.
    open: RwLock<Option<Open>>,
    /// Changed only under the lock of `open`, so that it agrees with it, and read without that lock.
    recent: Mutex<Recent>,
    /// Held through each commit and each reopening.
    writing: Mutex<()>,
    folder: Folder,
}

struct Open {
    database: Database,
    commits: u64,
    /// What the keys of a commit held before it, which is what readers get until it is durable.
    /// After a failure it stays, so that nobody reads a write that may not last.
    before: Batch,
    accesses: AtomicUsize,
}

impl SledStore {
    /// The file beside the database that locks it and counts its commits.
    pub fn lock_file(dir: &Path) -> PathBuf {
        folder::lock_file(dir)
    }

    /// Fails with [`ErrorKind::ResourceBusy`] while another process has the folder, and with
    /// [`ErrorKind::InvalidData`] if the database is damaged.
    pub fn open(dir: PathBuf) -> io::Result<Self> {
        let folder = Folder::lock(dir)?;
        let open = RwLock::new(Some(Open::new(&folder)?));
        Ok(Self(Arc::new(Disk { open, recent: Mutex::default(), writing: Mutex::new(()), folder })))
    }

    fn read<T>(&self, read: impl FnOnce(&Open) -> io::Result<T>) -> io::Result<T> {
        let guard = self.0.shared();
        let open = guard.as_ref().ok_or_else(closed)?;
        open.accesses.fetch_add(1, Ordering::Relaxed);
        read(open).map_err(|error| match error.kind() {
            // sled may be looking for a page that a failed commit never wrote, which is no damage.
            ErrorKind::InvalidData if !open.before.is_empty() => closed(),
            _ => error,
        })
    }

    async fn write(&self, work: impl FnOnce(&Disk) -> io::Result<()> + Send + 'static) -> io::Result<()> {
        let disk = Arc::clone(&self.0);
        let in_turn = move || {
            let _turn = disk.writing.lock().unwrap_or_else(PoisonError::into_inner);
            work(&disk)
        };
        spawn_blocking(in_turn).await?
    }
}

impl Open {
    fn new(folder: &Folder) -> io::Result<Self> {
        let witnessed = folder.witnessed_commits()?;
        if witnessed > 0 && !folder.has_database()? {
            return Err(damaged("its database file is missing"));
        }
        folder.clear_half_written()?;
        let database = Database::open(folder.path())?;
        let stored = database.get(COMMITS_KEY)?;
        let commits = stored.and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_be_bytes);
        if commits < witnessed {
            return Err(damaged(format!("it holds {commits} of the {witnessed} writes that it acknowledged")));
        }
        Ok(Self { database, commits, before: Batch::new(), accesses: AtomicUsize::new(0) })
    }

    /// Gives the batch to sled, hidden from readers.
    fn begin(&mut self, batch: &Batch) -> io::Result<()> {
        if !self.before.is_empty() {
            return Err(closed());
        }
        let mut batch = batch.clone();
        batch.insert(COMMITS_KEY.to_vec(), Some((self.commits + 1).to_be_bytes().to_vec()));
        let before = batch.keys().map(|key| Ok((key.clone(), self.database.get(key)?)));
        self.before = before.collect::<io::Result<_>>()?;
        self.commits += 1;
        *self.accesses.get_mut() += batch.len();
        self.database.apply(batch)
    }

    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        match self.before.get(key) {
            Some(value) => Ok(value.clone()),
            None => self.database.get(key),
        }
    }

    /// Merges sled's pairs with the earlier values of the keys that are being written.
    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let earlier = self.before.range(keys.clone()).filter_map(|(key, value)| Some((key, value.as_ref()?)));
        let mut earlier = order.arrange(earlier).peekable();
        for pair in order.arrange(self.database.range(keys)?) {
            let (key, value) = pair?;
            while let Some((key, value)) = earlier.next_if(|(other, _)| order.puts_first(other, &key)) {
                if visit(key, value).is_break() {
                    return Ok(());
                }
            }
            if !self.before.contains_key(&*key) && visit(&key, &value).is_break() {
                return Ok(());
            }
        }
        _ = earlier.try_for_each(|(key, value)| visit(key, value));
        Ok(())
    }
}

impl Disk {
    /// A runtime's thread that must wait hands its other tasks on first.
    fn shared(&self) -> RwLockReadGuard<'_, Option<Open>> {
        let wait = || self.open.read().unwrap_or_else(PoisonError::into_inner);
        let can_hand_on = || Handle::try_current().is_ok_and(|on| on.runtime_flavor() == RuntimeFlavor::MultiThread);
        match self.open.try_read() {
            Ok(guard) => guard,
            Err(TryLockError::WouldBlock) if can_hand_on() => block_in_place(wait),
            Err(_) => wait(),
        }
    }

    fn exclusive(&self) -> RwLockWriteGuard<'_, Option<Open>> {
        self.open.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// sled writes as it opens. So it is closed only once the disk has taken as much, and serves reads until then.
    fn reopen(&self) -> io::Result<()> {
        self.folder.try_writing()?;
        let mut open = self.exclusive();
        open.as_ref().map_or(Ok(()), |open| open.database.check_usable())?;
        // A commit that failed may turn out to be on disk.
        for key in open.iter().flat_map(|open| open.before.keys()) {
            self.recent().set(key, None);
        }
        drop(open.take());
        *open = Some(Open::new(&self.folder)?);
        Ok(())
    }

    fn is_due_to_reopen(&self) -> bool {
        self.shared().as_ref().is_some_and(|open| open.accesses.load(Ordering::Relaxed) >= ACCESSES_PER_OPENING)
    }

    fn commit(&self, batch: Batch) -> io::Result<()> {
        self.folder.check_room()?;
        if self.is_due_to_reopen() {
            self.reopen()?;
            memory::trim();
        }
        self.exclusive().as_mut().ok_or_else(closed)?.begin(&batch)?;
        self.make_durable()?;
        self.publish(&batch)
    }

    fn publish(&self, batch: &Batch) -> io::Result<()> {
        let mut open = self.exclusive();
        open.as_mut().ok_or_else(closed)?.before.clear();
        let mut recent = self.recent();
        batch.iter().for_each(|(key, value)| recent.set(key, value.as_deref()));
        Ok(())
    }

    fn make_durable(&self) -> io::Result<()> {
        let guard = self.shared();
        let open = guard.as_ref().ok_or_else(closed)?;
        open.database.sync()?;
        self.folder.witness(open.commits)
    }
}

#[async_trait]
impl Store for SledStore {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        if let Some(value) = self.0.recent().get(key) {
            return Ok(Some(value));
        }
        self.read(|open| open.get(key).inspect(|value| self.0.recent().set(key, value.as_deref())))
    }

    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()> {
        self.read(|open| open.scan(keys, order, visit))
    }

    async fn commit(&self, batch: Batch) -> io::Result<()> {
        self.write(move |disk| disk.commit(batch)).await
    }

    async fn reopen(&self) -> io::Result<()> {
        self.write(Disk::reopen).await
    }
}

fn closed() -> io::Error {
    io::Error::other("the journal is closed after a disk error")
}
