//! One opening of sled, and the ways in which it must be helped through a failing disk.

use std::{
    any::Any,
    fs::{self, File},
    io::{self, ErrorKind},
    ops::Range,
    panic,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use sled::IVec;

use super::folder::{BLOBS, CONF, LOG, patiently};
use crate::{files, journal::store::Batch};

const CACHE_BYTES: u64 = 2 << 20;
/// How often a slow flush is looked at for having failed unheard.
const FLUSH_WATCH: Duration = Duration::from_millis(100);

pub struct Database {
    db: sled::Db,
    log: File,
    /// Holds a side file for each node of over 128 KiB.
    blobs: PathBuf,
    /// The error after which sled would wait for ever on any use, its closing included.
    stuck: Option<String>,
}

impl Database {
    pub fn open(dir: &Path) -> io::Result<Self> {
        let open = || match panic::catch_unwind(|| sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).open()) {
            Ok(db) => db.map_err(from_sled),
            Err(panic) => Err(from_panic(&*panic)),
        };
        // sled's own lock outlasts the drop of a database by as long as its threads take to end.
        let db = patiently(open, |error| error.to_string().contains("could not acquire lock"))?;
        let database = Self { db, log: File::open(dir.join(LOG))?, blobs: dir.join(BLOBS), stuck: None };
        // Recovery may have read what a killed process wrote and never synced.
        database.sync()?;
        File::open(dir.join(CONF))?.sync_all()?;
        files::sync_dir(dir)?;
        Ok(database)
    }

    pub fn check_usable(&self) -> io::Result<()> {
        match &self.stuck {
            Some(error) => Err(io::Error::other(format!("{error}; restart the host once the disk works"))),
            None => Ok(()),
        }
    }

    pub fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.check_usable()?;
        Ok(self.db.get(key).map_err(from_sled)?.map(|value| value.to_vec()))
    }

    pub fn range(&self, keys: Range<Vec<u8>>) -> io::Result<impl DoubleEndedIterator<Item = io::Result<(IVec, IVec)>>> {
        self.check_usable()?;
        Ok(self.db.range(keys).map(|pair| pair.map_err(from_sled)))
    }

    /// Changes memory, and may begin to write.
    pub fn apply(&mut self, batch: Batch) -> io::Result<()> {
        let mut writes = sled::Batch::default();
        for (key, value) in batch {
            match value {
                Some(value) => writes.insert(key, value),
                None => writes.remove(key),
            }
        }
        let applied = self.db.apply_batch(writes).map_err(from_sled);
        // When a side file cannot be written, sled neither notes the error nor gives up the place in its log.
        if let Err(error) = &applied
            && !self.has_failed()
        {
            self.stuck = Some(error.to_string());
            std::mem::forget(self.db.clone());
        }
        applied
    }

    /// Returns once all that was applied would survive a power cut. On Linux sled's `flush` is only `sync_file_range`.
    pub fn sync(&self) -> io::Result<()> {
        let synced = self.flush().and_then(|()| self.sync_blobs()).and_then(|()| self.log.sync_data());
        if synced.is_err() {
            // Linux keeps the pages that it failed to write, as clean ones. The next opening must not build on them.
            _ = posix_fadvise(&self.log, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        }
        synced
    }

    /// When the write that ends a segment fails, sled does not wake the thread that waits for it. A second flush does.
    fn flush(&self) -> io::Result<()> {
        let (flushing, ended) = mpsc::channel::<()>();
        let watch = move || {
            while ended.recv_timeout(FLUSH_WATCH) == Err(RecvTimeoutError::Timeout) {
                if self.has_failed() {
                    _ = self.db.flush();
                }
            }
        };
        thread::scope(|scope| {
            let _flushing = flushing;
            thread::Builder::new().spawn_scoped(scope, watch)?;
            self.db.flush().map(drop).map_err(from_sled)
        })
    }

    /// sled never syncs them.
    fn sync_blobs(&self) -> io::Result<()> {
        let mut has_blobs = false;
        for entry in fs::read_dir(&self.blobs)? {
            // sled removes a replaced one at any time.
            if let Some(blob) = files::if_present(File::open(entry?.path()))? {
                blob.sync_all()?;
                has_blobs = true;
            }
        }
        if has_blobs { files::sync_dir(&self.blobs) } else { Ok(()) }
    }

    /// Whether sled has stopped writing after an error.
    fn has_failed(&self) -> bool {
        self.db.context.global_error().is_err()
    }
}

fn from_sled(error: sled::Error) -> io::Error {
    match error {
        sled::Error::Io(error) => error,
        other => damaged(other),
    }
}

/// sled unwraps the result of its last fsync, so a panic may be the disk's doing and no damage.
fn from_panic(panic: &(dyn Any + Send)) -> io::Error {
    match panic.downcast_ref::<String>().and_then(|message| message.split_once("Os {")) {
        Some((_, error)) => io::Error::other(error.trim_matches([' ', '}']).to_owned()),
        None => damaged("sled panicked while reading it"),
    }
}

pub fn damaged(how: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, how.to_string())
}
