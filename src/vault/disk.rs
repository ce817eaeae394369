//! The vault as a 0700 folder of 0600 files.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use async_trait::async_trait;
use tokio::task::spawn_blocking;

use super::{Payload, Vault};
use crate::files::{self, if_present};

pub struct DiskVault {
    dir: PathBuf,
}

impl DiskVault {
    pub fn open(dir: PathBuf) -> io::Result<Self> {
        files::private_dir(&dir)?;
        Ok(Self { dir })
    }

    fn path(&self, payload: Payload) -> PathBuf {
        self.dir.join(payload.to_string())
    }
}

#[async_trait]
impl Vault for DiskVault {
    /// Writes in place: a payload counts only once the journal names it, and is never written after that.
    async fn put(&self, payload: Payload, sealed: Vec<u8>) -> io::Result<()> {
        let (dir, path) = (self.dir.clone(), self.path(payload));
        spawn_blocking(move || {
            let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
            file.write_all(&sealed)?;
            file.sync_all()?;
            files::sync_dir(&dir)
        })
        .await?
    }

    async fn get(&self, payload: Payload) -> io::Result<Option<Vec<u8>>> {
        if_present(tokio::fs::read(self.path(payload)).await)
    }

    async fn remove(&self, payload: Payload) -> io::Result<()> {
        if_present(tokio::fs::remove_file(self.path(payload)).await).map(drop)
    }

    async fn list(&self) -> io::Result<Vec<Payload>> {
        let dir = self.dir.clone();
        spawn_blocking(move || {
            let names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().parse().ok()));
            names.filter_map(Result::transpose).collect()
        })
        .await?
    }
}
