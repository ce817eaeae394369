//! The folder in which an import builds its journal, and the move into place, which may be cut short at any step.
//!
//! The move begins by linking the journal's lock file into the data folder, which fails if a host has started there
//! meanwhile. Before that link the staged journal counts for nothing. From it on the journal is known to be whole, and
//! whoever comes next finishes the move or takes it back.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{
    files::{self, if_present},
    journal::SledStore,
};

pub const JOURNAL: &str = "journal";
pub const VAULT: &str = "vault";
const NAME: &str = "import.partial";

/// Holds the data folder against other imports.
pub struct Staging {
    data_dir: PathBuf,
    _lock: File,
}

impl Staging {
    pub fn exists_in(data_dir: &Path) -> bool {
        data_dir.join(NAME).exists()
    }

    /// `None` while an import is under way.
    pub fn lock(data_dir: &Path) -> io::Result<Option<Self>> {
        let lock = File::open(data_dir)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { data_dir: data_dir.to_owned(), _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.data_dir.join(NAME)
    }

    /// Moves a whole journal into place.
    pub fn adopt(&self) -> io::Result<()> {
        let lock = lock_in(&self.path());
        File::open(&lock)?.sync_all()?;
        fs::hard_link(lock, lock_in(&self.data_dir))?;
        self.finish_move()
    }

    /// Finishes a move that has begun, and removes whatever else an import left.
    pub fn settle(&self) -> io::Result<()> {
        if self.is_moving()? {
            self.finish_move()?;
        } else if self.is_unmoved()? {
            tracing::warn!("an import into this folder was cut short, and nothing of it is kept");
        }
        self.remove()
    }

    /// Takes back a move that has begun, and removes all that an import left.
    pub fn discard(&self) -> io::Result<()> {
        if self.is_moving()? {
            if_present(fs::rename(self.data_dir.join(VAULT), self.path().join(VAULT)))?;
            files::sync_dir(&self.data_dir)?;
            fs::remove_file(lock_in(&self.data_dir))?;
            files::sync_dir(&self.data_dir)?;
        }
        self.remove()
    }

    fn finish_move(&self) -> io::Result<()> {
        for name in [VAULT, JOURNAL] {
            files::sync_dir(&self.data_dir)?;
            if_present(fs::rename(self.path().join(name), self.data_dir.join(name)))?;
        }
        files::sync_dir(&self.data_dir)
    }

    fn is_moving(&self) -> io::Result<bool> {
        let inode = |dir: &Path| if_present(lock_in(dir).metadata().map(|file| file.ino()));
        let (staged, in_place) = (inode(&self.path())?, inode(&self.data_dir)?);
        Ok(staged.is_some() && staged == in_place && self.is_unmoved()?)
    }

    fn is_unmoved(&self) -> io::Result<bool> {
        self.path().join(JOURNAL).try_exists()
    }

    fn remove(&self) -> io::Result<()> {
        if_present(fs::remove_dir_all(self.path())).map(drop)
    }
}

pub fn lock_in(data_dir: &Path) -> PathBuf {
    SledStore::lock_file(&data_dir.join(JOURNAL))
}
