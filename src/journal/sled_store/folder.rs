//! The files of sled's folder and the lock beside it: what must be cleared before sled looks, and whether it can write.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use nix::{errno::Errno, sys::statvfs::statvfs, unistd::geteuid};

use crate::files;

pub const LOG: &str = "db";
pub const BLOBS: &str = "blobs";
pub const CONF: &str = "conf";
/// Three settings that never change, and a checksum.
const CONF_BYTES: u64 = 62;
const SNAPSHOT_PREFIX: &str = "snap.";
const UNFINISHED_SNAPSHOT_SUFFIX: &str = ".generating";
/// sled's log grows by this much at a time.
pub const SEGMENT_BYTES: u64 = 512 << 10;
/// With less free, a commit is refused before sled meets the error, which leaves all its pages readable.
const MIN_FREE_BYTES: u64 = 4 * SEGMENT_BYTES;
const LOCK_TRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(25);

pub struct Folder {
    dir: PathBuf,
    /// Lies beside the database and counts its commits, so that a database which was deleted, or
    /// which sled cut short at a damaged segment, is not taken for a sound one. Also the folder's lock.
    witness: File,
}

pub fn lock_file(dir: &Path) -> PathBuf {
    dir.with_extension("lock")
}

pub fn witnessed_in(witness: &File) -> io::Result<u64> {
    let mut count = [0; 8];
    witness.read_at(&mut count, 0)?;
    Ok(u64::from_be_bytes(count))
}

impl Folder {
    pub fn lock(dir: PathBuf) -> io::Result<Self> {
        let witness = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(lock_file(&dir))?;
        // A process that was killed a moment ago may still hold the lock.
        match patiently(|| witness.try_lock(), |error| matches!(error, TryLockError::WouldBlock)) {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(ErrorKind::ResourceBusy, "another process is using this data folder"));
            }
        }
        let folder = Self { dir, witness };
        if folder.witnessed_commits()? == 0 || folder.has_database()? {
            files::private_dir(&folder.dir)?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    pub fn has_database(&self) -> io::Result<bool> {
        self.dir.join(LOG).try_exists()
    }

    pub fn witnessed_commits(&self) -> io::Result<u64> {
        witnessed_in(&self.witness)
    }

    /// Not synced: the witness may lag behind the database, but is never ahead of it.
    pub fn witness(&self, commits: u64) -> io::Result<()> {
        self.witness.write_all_at(&commits.to_be_bytes(), 0)
    }

    /// sled takes a file that it was still writing for a whole one, and then calls the database corrupt. Nothing is
    /// lost with them: it writes its settings again, and keeps the older snapshot until the newer has its name.
    pub fn clear_half_written(&self) -> io::Result<()> {
        for snapshot in self.snapshots()? {
            if snapshot.to_string_lossy().ends_with(UNFINISHED_SNAPSHOT_SUFFIX) {
                fs::remove_file(snapshot)?;
            }
        }
        let conf = self.dir.join(CONF);
        // After a power cut, some file systems give a file its length and none of its bytes.
        let is_whole = |bytes: Vec<u8>| bytes.len() as u64 >= CONF_BYTES && bytes[0] != 0;
        if files::if_present(fs::read(&conf))?.is_some_and(|bytes| !is_whole(bytes)) {
            fs::remove_file(conf)?;
        }
        Ok(())
    }

    pub fn check_room(&self) -> io::Result<()> {
        let disk = statvfs(&self.dir)?;
        let free_blocks = if geteuid().is_root() { disk.blocks_free() } else { disk.blocks_available() };
        // Some network file systems state no size at all.
        let is_full = disk.blocks() > 0 && free_blocks.saturating_mul(disk.fragment_size()) < MIN_FREE_BYTES;
        if is_full { Err(Errno::ENOSPC.into()) } else { Ok(()) }
    }

    /// Writes as much as an opening does, a segment and a snapshot, and as far into a file. That finds what
    /// [`Self::check_room`] cannot: a quota, a limit on files or their size, a disk that has turned read-only.
    pub fn try_writing(&self) -> io::Result<()> {
        self.check_room()?;
        let mut needed_bytes = SEGMENT_BYTES;
        for snapshot in self.snapshots()? {
            needed_bytes += snapshot.metadata()?.len();
        }
        let log_bytes = self.dir.join(LOG).metadata()?.len();
        tempfile::tempfile_in(&self.dir)?.write_all_at(&vec![0; needed_bytes as usize], log_bytes)
    }

    fn snapshots(&self) -> io::Result<Vec<PathBuf>> {
        let mut snapshots = Vec::new();
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(SNAPSHOT_PREFIX) {
                snapshots.push(entry.path());
            }
        }
        Ok(snapshots)
    }
}

pub fn patiently<T, E>(mut attempt: impl FnMut() -> Result<T, E>, locked: impl Fn(&E) -> bool) -> Result<T, E> {
    for _ in 1..LOCK_TRIES {
        match attempt() {
            Err(error) if locked(&error) => thread::sleep(LOCK_PAUSE),
            done => return done,
        }
    }
    attempt()
}
