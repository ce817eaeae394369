//! The running host's admin socket. Only the data folder's owner can reach it, and that is all its access control.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Context as _;
use tokio::{
    net::{UnixListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
};

use super::{ReloadRequest, api::Subject};
use crate::{actors::Context, data_dir::DataDir};

/// Further clients wait their turn.
const MAX_CLIENTS: usize = 64;
const ACCEPT_ERROR_PAUSE: Duration = Duration::from_millis(100);

pub struct Socket {
    listener: UnixListener,
    reloads: Option<mpsc::Sender<ReloadRequest>>,
}

impl Socket {
    /// The caller must hold the folder's journal: that is what makes a socket found there a stale one.
    pub fn bind(data_dir: &DataDir) -> anyhow::Result<Self> {
        let bind = || {
            let (_folder, path) = short_path(data_dir)?;
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            // Until the mode is set, the folder's own keeps others out.
            let listener = UnixListener::bind(&path)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            Ok(Self { listener, reloads: None })
        };
        bind().with_context(|| format!("cannot listen on {}", data_dir.admin_socket().display()))
    }

    /// Has requests to reload passed to the caller, who must answer them. Otherwise they are refused.
    pub fn reload_requests(&mut self) -> mpsc::Receiver<ReloadRequest> {
        let (sender, receiver) = mpsc::channel(MAX_CLIENTS);
        self.reloads = Some(sender);
        receiver
    }

    /// Answers until it is dropped, which also ends every exchange.
    pub async fn serve(self, context: Arc<Context>) {
        let mut clients = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = clients.join_next() => {}
                accepted = self.listener.accept(), if clients.len() < MAX_CLIENTS => match accepted {
                    Ok((stream, _)) => _ = clients.spawn(Subject::Running(context.clone(), self.reloads.clone()).converse(stream)),
                    Err(error) => {
                        tracing::warn!(%error, "the admin socket could not accept a client");
                        tokio::time::sleep(ACCEPT_ERROR_PAUSE).await;
                    }
                },
            }
        }
    }
}

/// `None` if no host listens, whether or not one left its socket behind.
pub(super) async fn connect(data_dir: &DataDir) -> anyhow::Result<Option<UnixStream>> {
    let connect = async {
        let (_folder, path) = short_path(data_dir)?;
        UnixStream::connect(path).await
    };
    match connect.await {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
        stream => stream.map(Some).with_context(|| format!("cannot reach {}", data_dir.admin_socket().display())),
    }
}

/// A socket's path has at most 107 bytes, so it is named through a descriptor of its folder.
/// The path is good for as long as that descriptor is open.
fn short_path(data_dir: &DataDir) -> io::Result<(File, PathBuf)> {
    let folder = File::open(data_dir.path())?;
    let path = DataDir::at(format!("/proc/self/fd/{}", folder.as_raw_fd()).as_ref()).admin_socket();
    Ok((folder, path))
}
