//! Finds and reads what may know more than the export that is being imported: the old data folder, and later exports.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufReader, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::Serialize;

use crate::{
    data_dir::DataDir,
    files,
    journal::{Export, OldFolder, Withdrawals},
    vault::SealKey,
};

/// No more is read of a file that may be no export.
const HEADING_BYTES: u64 = 1024;

#[derive(Debug, Serialize)]
pub struct Consulted {
    pub path: PathBuf,
    pub damaged: bool,
}

pub struct Later<'a> {
    pub key: &'a SealKey,
    /// The time of the export that is being imported.
    pub since_ms: u64,
    pub scratch: PathBuf,
}

impl Later<'_> {
    /// This key's folders beside the data folder, and its later exports beside the export. What another user has put
    /// there does not count.
    pub fn find(&self, data_dir: &Path, export: &Path) -> BTreeSet<PathBuf> {
        let owners: Vec<_> = [data_dir, export].into_iter().filter_map(owner).collect();
        let is_trusted = |path: &PathBuf| owner(path).is_some_and(|owner| owners.contains(&owner));
        let folders = neighbours(data_dir).into_iter().filter(is_trusted).filter(|path| self.is_old_folder(path));
        let exports = neighbours(export).into_iter().filter(is_trusted).filter(|path| self.is_later_export(path));
        folders.chain(exports).collect()
    }

    pub fn read(&self, path: &Path, withdrawals: &mut Withdrawals) -> anyhow::Result<Consulted> {
        let is_whole = if fs::metadata(path)?.is_dir() {
            fs::read_dir(path)?;
            ensure!(self.is_old_folder(path), "it is no data folder of this vault.key");
            let scratch = tempfile::tempdir_in(&self.scratch).context("cannot make a working folder")?;
            let read = old_folder(path).read_into(withdrawals, self.since_ms, scratch.path());
            read.context("cannot make a working copy of its journal in the new data folder")?
        } else {
            withdrawals.read_export(Export::open(BufReader::new(File::open(path)?), self.key)?)
        };
        Ok(Consulted { path: path.into(), damaged: !is_whole })
    }

    fn is_old_folder(&self, path: &Path) -> bool {
        let folder = DataDir::at(path);
        if !folder.has_journal() && !folder.vault().exists() {
            return false;
        }
        match files::read_key(&folder.vault_key()) {
            Ok(secret) => SealKey::new(secret).fingerprint() == self.key.fingerprint(),
            // The keys may have been moved to the new folder.
            Err(_) => old_folder(path).was_made_with(self.key),
        }
    }

    fn is_later_export(&self, path: &Path) -> bool {
        let open = || Export::open(BufReader::new(File::open(path)?.take(HEADING_BYTES)), self.key);
        path.is_file() && open().is_ok_and(|export| export.taken_at_ms > self.since_ms)
    }
}

fn old_folder(path: &Path) -> OldFolder {
    let folder = DataDir::at(path);
    OldFolder { journal: folder.journal(), vault: folder.vault() }
}

fn owner(path: &Path) -> Option<u32> {
    fs::metadata(path).ok().map(|found| found.uid())
}

/// What lies beside a path, and beside its target if it is a link.
fn neighbours(path: &Path) -> BTreeSet<PathBuf> {
    let Ok(target) = path.canonicalize() else { return BTreeSet::new() };
    let places = std::path::absolute(path).into_iter().chain([target.clone()]);
    let entries = places.filter_map(|place| fs::read_dir(place.parent()?).ok()).flatten().flatten();
    entries.filter_map(|entry| entry.path().canonicalize().ok()).filter(|other| *other != target).collect()
}
