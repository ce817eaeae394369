//! The store on sled, with the guarantees that sled leaves out: a real fsync, and notice when it
//! comes back with less than it had acknowledged.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, ErrorKind},
    ops::Range,
    os::unix::fs::FileExt,
    panic,
    path::{Path, PathBuf},
    sync::{
        Arc, PoisonError, RwLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use async_trait::async_trait;
use tokio::task::spawn_blocking;

use super::store::{Batch, Order, Store, Visit};
use crate::{files, memory};

const CACHE_BYTES: u64 = 2 << 20;
/// Sorts before every key of the journal's own.
const COMMITS_KEY: &[u8] = b"\0commits";
/// sled evicts a page only some 16,000 accesses late, whatever its cache's size, and writes its
/// snapshot only when it opens. Reopening it after this many accesses, which is some 150 tasks,
/// bounds both its memory and the log that the next start must read.
const ACCESSES_PER_OPENING: usize = 6_000;
const LOCK_TRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(25);

pub struct SledStore(Arc<Disk>);

struct Disk {
    dir: PathBuf,
    /// Lies beside the database and counts its commits, so that a database which was deleted, or
    /// which sled cut short at a damaged segment, is not taken for a sound one. Also the folder's lock.
    witness: File,
    open: RwLock<Option<Open>>,
}

struct Open {
    db: sled::Db,
    log: File,
    commits: u64,
    accesses: AtomicUsize,
}

impl SledStore {
    /// The file beside the database that locks it and counts its commits.
    pub fn lock_file(dir: &Path) -> PathBuf {
        dir.with_extension("lock")
    }

    /// Fails with [`ErrorKind::ResourceBusy`] while another process has the folder, and with
    /// [`ErrorKind::InvalidData`] if the database is damaged.
    pub fn open(dir: PathBuf) -> io::Result<Self> {
        let witness =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(Self::lock_file(&dir))?;
        // A process that was killed a moment ago may still hold the lock.
        patiently(|| witness.try_lock(), |error| matches!(error, TryLockError::WouldBlock)).map_err(
            |error| match error {
                TryLockError::WouldBlock => {
                    io::Error::new(ErrorKind::ResourceBusy, "another process is using this data folder")
                }
                TryLockError::Error(error) => error,
            },
        )?;
        let disk = Disk { dir, witness, open: RwLock::new(None) };
        disk.reopen()?;
        Ok(Self(Arc::new(disk)))
    }

    fn read<T>(&self, read: impl FnOnce(&sled::Db) -> sled::Result<T>) -> io::Result<T> {
        let open = self.0.open.read().unwrap_or_else(PoisonError::into_inner);
        let open = open.as_ref().ok_or_else(closed)?;
        open.accesses.fetch_add(1, Ordering::Relaxed);
        read(&open.db).map_err(from_sled)
    }
}

impl Disk {
    fn reopen(&self) -> io::Result<()> {
        let mut open = self.open.write().unwrap_or_else(PoisonError::into_inner);
        *open = None;
        let mut count = [0; 8];
        self.witness.read_at(&mut count, 0)?;
        let witnessed = u64::from_be_bytes(count);
        let log_path = self.dir.join("db");
        if witnessed > 0 && !log_path.exists() {
            return Err(damaged("its database file is missing"));
        }

        files::private_dir(&self.dir)?;
        let db = open_sled(&self.dir)?;
        let stored = db.get(COMMITS_KEY).map_err(from_sled)?;
        let commits = stored.and_then(|bytes| bytes.as_ref().try_into().ok()).map_or(0, u64::from_be_bytes);
        if commits < witnessed {
            return Err(damaged(format!("it holds {commits} of the {witnessed} writes that it acknowledged")));
        }
        // Recovery may have read what a killed process wrote and never synced.
        let log = File::open(log_path)?;
        log.sync_data()?;
        File::open(self.dir.join("conf"))?.sync_all()?;
        files::sync_dir(&self.dir)?;
        *open = Some(Open { db, log, commits, accesses: AtomicUsize::new(0) });
        Ok(())
    }

    fn is_due_to_reopen(&self) -> bool {
        let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
        open.as_ref().is_some_and(|open| open.accesses.load(Ordering::Relaxed) >= ACCESSES_PER_OPENING)
    }

    fn commit(&self, batch: Batch) -> io::Result<()> {
        if self.is_due_to_reopen() {
            self.reopen()?;
            memory::trim();
        }
        let mut guard = self.open.write().unwrap_or_else(PoisonError::into_inner);
        // Taken out, so that after a failure nobody reads a write that may not last.
        let mut open = guard.take().ok_or_else(closed)?;
        open.commits += 1;
        *open.accesses.get_mut() += batch.len();
        let mut writes = sled::Batch::default();
        writes.insert(COMMITS_KEY, &open.commits.to_be_bytes());
        for (key, value) in batch {
            match value {
                Some(value) => writes.insert(key, value),
                None => writes.remove(key),
            }
        }
        open.db.apply_batch(writes).and_then(|()| open.db.flush()).map_err(from_sled)?;
        // On Linux `flush` is only `sync_file_range`, and sled never syncs the side files of large nodes.
        for blob in fs::read_dir(self.dir.join("blobs"))? {
            if let Ok(file) = File::open(blob?.path()) {
                file.sync_all()?;
                files::sync_dir(&self.dir.join("blobs"))?;
            }
        }
        open.log.sync_data()?;
        // Not synced: the witness may lag behind the database, but is never ahead of it.
        self.witness.write_all_at(&open.commits.to_be_bytes(), 0)?;
        *guard = Some(open);
        Ok(())
    }
}

#[async_trait]
impl Store for SledStore {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.read(|db| Ok(db.get(key)?.map(|value| value.to_vec())))
    }

    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()> {
        self.read(|db| {
            let mut pairs = db.range(keys);
            while let Some((key, value)) =
                if order == Order::Ascending { pairs.next() } else { pairs.next_back() }.transpose()?
            {
                if visit(&key, &value).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    async fn commit(&self, batch: Batch) -> io::Result<()> {
        let disk = Arc::clone(&self.0);
        spawn_blocking(move || disk.commit(batch)).await?
    }

    async fn reopen(&self) -> io::Result<()> {
        let disk = Arc::clone(&self.0);
        spawn_blocking(move || disk.reopen()).await?
    }
}

fn open_sled(dir: &Path) -> io::Result<sled::Db> {
    let open = || match panic::catch_unwind(|| sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).open()) {
        Ok(db) => db.map_err(from_sled),
        Err(_) => Err(damaged("sled panicked while reading it")),
    };
    // sled's own lock outlasts the drop of a database by as long as its threads take to end.
    patiently(open, |error| error.to_string().contains("could not acquire lock"))
}

fn patiently<T, E>(mut attempt: impl FnMut() -> Result<T, E>, locked: impl Fn(&E) -> bool) -> Result<T, E> {
    for _ in 1..LOCK_TRIES {
        match attempt() {
            Err(error) if locked(&error) => thread::sleep(LOCK_PAUSE),
            done => return done,
        }
    }
    attempt()
}

fn from_sled(error: sled::Error) -> io::Error {
    match error {
        sled::Error::Io(error) => error,
        other => damaged(other),
    }
}

fn damaged(how: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, how.to_string())
}

fn closed() -> io::Error {
    io::Error::other("the journal is closed after a disk error")
}
