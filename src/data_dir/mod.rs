//! What lies where in a data folder.

mod staging;

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
pub use staging::Staging;

use crate::{
    clock, files,
    journal::{self, Journal, Parts, SledStore},
    vault::{DiskVault, SealKey},
};

#[derive(Debug, Clone)]
pub struct DataDir(PathBuf);

/// The folder's journal is open in another process.
#[derive(Debug, thiserror::Error)]
#[error("another host is using the data folder {}", .0.display())]
pub struct InUse(PathBuf);

impl DataDir {
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Makes the folder if need be, and closes it to other users.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        files::private_dir(path).with_context(|| format!("cannot make the data folder {}", path.display()))?;
        Ok(Self::at(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn executor_key(&self) -> PathBuf {
        self.0.join("executor.key")
    }

    pub fn client_key(&self) -> PathBuf {
        self.0.join("client.key")
    }

    pub fn vault_key(&self) -> PathBuf {
        self.0.join("vault.key")
    }

    pub fn fleet_key(&self) -> PathBuf {
        self.0.join("fleet.key")
    }

    /// The front's certificate, if `init` made it.
    pub fn tls_cert(&self) -> PathBuf {
        self.0.join("front.pem")
    }

    pub fn tls_key(&self) -> PathBuf {
        self.0.join("front.key")
    }

    pub fn vault(&self) -> PathBuf {
        self.0.join(staging::VAULT)
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join(staging::JOURNAL)
    }

    pub fn journal_lock(&self) -> PathBuf {
        staging::lock_in(&self.0)
    }

    /// The request nonces that the front has seen.
    pub fn replays(&self) -> PathBuf {
        self.0.join("replays")
    }

    pub fn admin_socket(&self) -> PathBuf {
        self.0.join("admin.sock")
    }

    /// The gateway's token and requests.
    pub fn gateway(&self) -> PathBuf {
        self.0.join("gateway")
    }

    /// The chain of `serve --dev`.
    pub fn devnet(&self) -> PathBuf {
        self.0.join("devnet")
    }

    /// Whether a journal was ever started here, whatever has become of it.
    pub fn has_journal(&self) -> bool {
        self.journal().exists() || self.journal_lock().exists()
    }

    /// Opens the journal, or starts one. Fails with [`InUse`] while another process has it.
    pub async fn open_journal(&self) -> anyhow::Result<Journal> {
        Journal::open(self.parts()?).await.map_err(|error| self.explain(error))
    }

    pub fn parts(&self) -> anyhow::Result<Parts> {
        self.clear_leftovers()?;
        let key_path = self.vault_key();
        ensure!(
            key_path.exists() || !self.has_journal(),
            "{} is missing; put it back from your key backup",
            key_path.display()
        );
        let vault_key = SealKey::new(files::read_or_create_key(&key_path)?);
        let store = SledStore::open(self.journal()).map_err(|error| match error.kind() {
            ErrorKind::ResourceBusy => InUse(self.0.clone()).into(),
            _ => self.explain(error.into()),
        })?;
        let vault = DiskVault::open(self.vault()).context("cannot open the vault")?;
        Ok(Parts { store: Arc::new(store), vault: Arc::new(vault), vault_key, clock: Arc::new(clock::now_ms) })
    }

    /// Deals with what a killed import, or a command that was killed as it wrote a key, has left.
    fn clear_leftovers(&self) -> anyhow::Result<()> {
        files::sweep_staged(&self.0);
        if Staging::exists_in(&self.0) {
            let cannot = || format!("cannot clear up after an import into {}", self.0.display());
            let staging = Staging::lock(&self.0).with_context(cannot)?.ok_or_else(|| InUse(self.0.clone()))?;
            staging.settle().with_context(cannot)?;
        }
        Ok(())
    }

    fn explain(&self, error: journal::Error) -> anyhow::Error {
        let remedy = match error {
            journal::Error::Damaged(_) => {
                "; keep the folder, and restore a backup into an empty one with `journal import`"
            }
            _ => "",
        };
        anyhow::anyhow!("cannot open {}: {error}{remedy}", self.journal().display())
    }
}
