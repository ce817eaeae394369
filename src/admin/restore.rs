//! Importing into a data folder, all or nothing: the journal is built aside, and moved into place
//! only once the export's seal has been checked.

use std::{
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::Serialize;

use super::{
    client::ensure_own,
    later::{Consulted, Later},
};
use crate::{
    data_dir::{DataDir, Staging},
    files,
    journal::{Export, Imported, Withdrawals},
    vault::SealKey,
};

/// Where to learn of the tasks that were cancelled, and the results that were deleted, since the export.
pub struct LaterSources {
    pub named: Vec<PathBuf>,
    /// Whether to look for more, beside the data folder and beside the export.
    pub search: bool,
    /// Whether only a record counts, and not a file that a damaged folder lacks.
    pub proven_only: bool,
}

#[derive(Debug, Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub imported: Imported,
    pub consulted: Vec<Consulted>,
}

pub async fn restore(data_dir: &DataDir, file: &Path, sources: LaterSources) -> anyhow::Result<Restored> {
    let source = BufReader::new(File::open(file)?);
    let (folder, key) = (data_dir.path().display(), data_dir.vault_key());
    ensure!(key.exists(), "{} is missing; put it back from your key backup first", key.display());
    let seal_key = SealKey::new(files::read_key(&key)?);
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
        let export = Export::open(source, &seal_key)?;
        let aside = DataDir::create(&staging.path())?;
        let later = Later { key: &seal_key, since_ms: export.taken_at_ms, scratch: staging.path() };
        let (withdrawals, consulted) = consult(&later, sources, data_dir, file)?;
        std::os::unix::fs::symlink(std::path::absolute(key)?, aside.vault_key())?;
        let journal = aside.open_journal().await?;
        let imported = journal.import(export, withdrawals).await?;
        staging.adopt().with_context(|| format!("cannot move the journal into {folder}"))?;
        anyhow::Ok(Restored { imported, consulted })
    };
    let restored = import.await;
    if let Err(error) = staging.discard() {
        tracing::warn!(%error, folder = %staging.path().display(), "a working folder is left behind");
    }
    restored
}

fn consult(
    later: &Later<'_>,
    sources: LaterSources,
    data_dir: &DataDir,
    file: &Path,
) -> anyhow::Result<(Withdrawals, Vec<Consulted>)> {
    let LaterSources { named, search, proven_only } = sources;
    let mut paths = if search { later.find(data_dir.path(), file) } else { Default::default() };
    // A pipe has no canonical path.
    paths.extend(named.into_iter().map(|path| path.canonicalize().unwrap_or(path)));
    let (mut withdrawals, mut consulted) = (Withdrawals::default(), Vec::new());
    for path in paths {
        let read = later.read(&path, &mut withdrawals);
        consulted.push(read.with_context(|| format!("cannot read later deletions from {}", path.display()))?);
    }
    if proven_only {
        withdrawals.presume_none();
    }
    Ok((withdrawals, consulted))
}
