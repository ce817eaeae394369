//! Importing into a data folder, all or nothing: the journal is built aside, and moved into place
//! only once the export's seal has been checked.

use std::io::BufRead;

use anyhow::{Context, ensure};

use super::client::ensure_own;
use crate::{
    data_dir::{DataDir, Staging},
    files,
    journal::Imported,
};

pub async fn restore(data_dir: &DataDir, export: impl BufRead) -> anyhow::Result<Imported> {
    let (folder, key) = (data_dir.path().display(), data_dir.vault_key());
    ensure!(key.exists(), "{} is missing; put it back from your key backup first", key.display());
    files::read_key(&key)?;
    ensure_own(data_dir)?;
    let staging = Staging::lock(data_dir.path())?;
    let staging = staging.with_context(|| format!("another import into {folder} is under way"))?;
    // An import that was killed leaves its work behind.
    staging.discard()?;
    ensure!(
        !data_dir.has_journal() && !data_dir.vault().exists(),
        "{folder} already holds a journal; import into a folder that holds only the keys and the config"
    );

    files::private_dir(data_dir.path())?;
    let import = async {
        let aside = DataDir::create(&staging.path())?;
        std::os::unix::fs::symlink(std::path::absolute(key)?, aside.vault_key())?;
        let journal = aside.open_journal().await?;
        let imported = journal.import(export).await?;
        staging.adopt().with_context(|| format!("cannot move the journal into {folder}"))?;
        anyhow::Ok(imported)
    };
    let imported = import.await;
    if let Err(error) = staging.discard() {
        tracing::warn!(%error, folder = %staging.path().display(), "a working folder is left behind");
    }
    imported
}
