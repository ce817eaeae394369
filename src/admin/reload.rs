//! A request to read the settings file again, and its answer. Only the command that started the host
//! knows its flags, so the admin socket passes the request on.

use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReloadMode {
    Apply,
    /// Changes nothing, and answers as if it had.
    Preview,
}

/// How the settings file differed from what the host ran with. Settings are named by their keys.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reloaded {
    pub file: PathBuf,
    pub changed: Vec<String>,
    pub added_profiles: Vec<String>,
    pub retired_profiles: Vec<String>,
    /// These keep their old values until the host is restarted.
    pub needs_restart: Vec<String>,
    /// The file's values for these lose to a flag or a variable of the host.
    pub overridden: Vec<String>,
}

impl Reloaded {
    /// What has changed, with no value of a setting, since some are secrets.
    pub fn changes(&self) -> Vec<String> {
        let added = self.added_profiles.iter().map(|name| format!("{name} added"));
        let retired = self.retired_profiles.iter().map(|name| format!("{name} retired"));
        self.changed.iter().cloned().chain(added).chain(retired).collect()
    }
}

pub struct ReloadRequest {
    pub mode: ReloadMode,
    pub reply: oneshot::Sender<anyhow::Result<Reloaded>>,
}

/// The reload runs at the channel's other end, so a client that hangs up cannot leave it half done.
pub(super) async fn ask(host: Option<&mpsc::Sender<ReloadRequest>>, mode: ReloadMode) -> anyhow::Result<Reloaded> {
    let (reply, answer) = oneshot::channel();
    let host = host.context("this host was not started from a settings file")?;
    // A request that cannot be sent is dropped, which the wait for its answer reports.
    let _ = host.send(ReloadRequest { mode, reply }).await;
    answer.await.context("the host is stopping")?
}
