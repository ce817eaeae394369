//! Importing into a data folder, all or nothing: the journal is built aside, and moved into place
//! only once the export's seal has been checked.

use std::{
    fs::{self, File},
    io::{self, BufRead},
};

use anyhow::{Context, ensure};

use super::client::ensure_own;
use crate::{data_dir::DataDir, files, journal::Imported};

const STAGING: &str = "import.partial";

pub async fn restore(data_dir: &DataDir, export: impl BufRead) -> anyhow::Result<Imported> {
    let (folder, key) = (data_dir.path().display(), data_dir.vault_key());
    ensure!(
        !data_dir.has_journal() && !data_dir.vault().exists(),
        "{folder} already holds a journal; import into a folder that holds only the keys and the config"
    );
    ensure!(key.exists(), "{} is missing; put it back from your key backup first", key.display());
    files::read_key(&key)?;
    ensure_own(data_dir)?;
    let lock = File::open(data_dir.path())?;
    lock.try_lock().ok().with_context(|| format!("another import into {folder} is under way"))?;

    files::private_dir(data_dir.path())?;
    let path = data_dir.path().join(STAGING);
    // An import that was killed leaves its work behind.
    if path.exists() {
        fs::remove_dir_all(&path)?;
    }
    let staging = DataDir::create(&path)?;
    let import = async {
        std::os::unix::fs::symlink(std::path::absolute(key)?, staging.vault_key())?;
        let journal = staging.open_journal().await?;
        let imported = journal.import(export).await?;
        adopt(&staging, data_dir).with_context(|| format!("cannot move the journal into {folder}"))?;
        anyhow::Ok(imported)
    };
    let imported = import.await;
    if let Err(error) = fs::remove_dir_all(&path) {
        tracing::warn!(%error, folder = %path.display(), "a working folder is left behind");
    }
    imported
}

/// The lock file goes first. It counts the journal's commits, so a folder that has it and not yet
/// the journal will not open; and linking it fails if a host has started here meanwhile.
fn adopt(staging: &DataDir, data_dir: &DataDir) -> io::Result<()> {
    File::open(staging.journal_lock())?.sync_all()?;
    fs::hard_link(staging.journal_lock(), data_dir.journal_lock())?;
    for part in [DataDir::vault, DataDir::journal] {
        files::sync_dir(data_dir.path())?;
        fs::rename(part(staging), part(data_dir))?;
    }
    files::sync_dir(data_dir.path())
}
