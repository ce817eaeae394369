//! The operator's way to a data folder: through its host's socket, or else straight to its journal.

use std::{fs, os::unix::fs::MetadataExt, time::Duration};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use tokio::{net::UnixStream, time::timeout};

use super::{
    Request,
    api::Subject,
    socket,
    wire::{self, Greeting, HostGone, PROTOCOL, Reader, Replies, Writer},
};
use crate::data_dir::{DataDir, InUse};

/// How long a host that is starting or stopping, or another command, is waited for.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Good for one request. A stopped host's journal is held only until that is answered.
pub struct Client {
    reader: Reader,
    writer: Writer,
    pub host_is_running: bool,
}

impl Client {
    /// Never starts a journal in a folder that has none.
    pub async fn open(data_dir: &DataDir) -> anyhow::Result<Self> {
        let open = async {
            loop {
                if let Some(client) = Self::running(data_dir).await? {
                    return Ok(client);
                }
                match Self::stopped(data_dir).await {
                    Err(error) if error.is::<InUse>() => tokio::time::sleep(RETRY_PAUSE).await,
                    client => return client,
                }
            }
        };
        timeout(PATIENCE, open).await.ok().with_context(|| {
            let folder = data_dir.path().display();
            format!("{folder} is held by a host that is still starting, or by another command; try again shortly")
        })?
    }

    /// `None` if no host is running. Waits for one that is still starting.
    pub async fn running(data_dir: &DataDir) -> anyhow::Result<Option<Self>> {
        let Some(stream) = socket::connect(data_dir).await? else { return Ok(None) };
        match Self::greeted(stream).await {
            Err(error) if error.is::<HostGone>() => Ok(None),
            client => client.map(Some),
        }
    }

    async fn stopped(data_dir: &DataDir) -> anyhow::Result<Self> {
        let folder = data_dir.path().display();
        ensure!(data_dir.has_journal(), "{folder} holds no journal: no host has run there; check --data-dir");
        // Even reading makes sled write.
        ensure_own(data_dir)?;
        let subject = Subject::Stopped(data_dir.open_journal().await?);
        let (ours, theirs) = UnixStream::pair()?;
        tokio::spawn(subject.converse(theirs));
        Ok(Self { host_is_running: false, ..Self::greeted(ours).await? })
    }

    async fn greeted(stream: UnixStream) -> anyhow::Result<Self> {
        let (mut reader, writer) = wire::split(stream);
        let Greeting { protocol } = reader.receive().await?;
        ensure!(protocol == PROTOCOL, "the running host is of another version than this command; restart it");
        Ok(Self { reader, writer, host_is_running: true })
    }

    /// `T` is the item that the request's documentation names.
    pub async fn ask<T: DeserializeOwned>(mut self, request: Request) -> anyhow::Result<Replies<T>> {
        self.writer.send(request).await?;
        Ok(Replies::new(self.reader, self.writer))
    }
}

/// A host could not open the files that root left in its folder.
pub(super) fn ensure_own(data_dir: &DataDir) -> anyhow::Result<()> {
    let (folder, owner) = (data_dir.path().display(), fs::metadata(data_dir.path())?.uid());
    ensure!(owner == nix::unistd::geteuid().as_raw(), "{folder} belongs to user {owner}; run this as that user");
    Ok(())
}
