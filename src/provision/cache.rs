//! One folder of the cache, locked against other processes. Its record is written last, so whatever
//! a crash leaves without one is made again.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::{blocking::blocking, files, ids::Sha256};

const FORMAT: u32 = 1;
const RECORD: &str = "record.json";

/// What a model or a runtime measured when it was made.
#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub sha256: Sha256,
    pub size_bytes: u64,
}

pub struct Entry {
    pub dir: PathBuf,
    _lock: File,
}

impl Entry {
    /// Waits for whoever is working on `dir`. The lock is on the folder itself, so a full cache may be read-only.
    pub async fn lock(dir: PathBuf) -> anyhow::Result<Self> {
        let lock = fs::create_dir_all(&dir)
            .and_then(|()| File::open(&dir))
            .with_context(|| format!("cannot write to the cache at {}", dir.display()))?;
        blocking(move || {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    if !dir.join(RECORD).exists() {
                        tracing::info!("Waiting for another process to finish {}", dir.display());
                    }
                    lock.lock()?;
                }
                other => other?,
            }
            anyhow::Ok(Self { dir, _lock: lock })
        })
        .await
    }

    pub fn record(&self) -> anyhow::Result<Option<Record>> {
        read_record(&self.dir)
    }

    pub fn commit(&self, sha256: Sha256, size_bytes: u64) -> anyhow::Result<Record> {
        let record = Record { format: FORMAT, sha256, size_bytes };
        files::write_atomic(&self.dir.join(RECORD), &serde_json::to_vec(&record)?)?;
        Ok(record)
    }

    pub fn retract(&self) -> io::Result<()> {
        remove(&self.dir.join(RECORD))
    }
}

/// Needs no lock, since a record is replaced atomically.
pub fn read_record(dir: &Path) -> anyhow::Result<Option<Record>> {
    let path = dir.join(RECORD);
    let unreadable = || format!("cannot use {}; delete its folder to start afresh", path.display());
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.with_context(unreadable)?,
    };
    let record: Record = serde_json::from_slice(&bytes).with_context(unreadable)?;
    ensure!(
        record.format == FORMAT,
        "{} has format {}, and this version reads {FORMAT}",
        path.display(),
        record.format
    );
    Ok(Some(record))
}

/// Moves a bad file or folder to `<name>.bad`, in place of the last one, and returns that path.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let aside = path.with_added_extension("bad");
    remove(&aside)?;
    fs::rename(path, &aside)?;
    Ok(aside)
}

/// Gives a finished file its name, durably.
pub fn publish(draft: &Path, target: &Path) -> io::Result<()> {
    File::open(draft)?.sync_all()?;
    fs::rename(draft, target)?;
    target.parent().map_or(Ok(()), files::sync_dir)
}

/// Removes a file or folder, if there is one.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(stat) if stat.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    }
}
