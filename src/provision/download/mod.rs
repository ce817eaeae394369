//! Downloads that resume, and that reach their final name only with the pinned digest.

mod request;
mod retry;

use std::{
    fs::{File, OpenOptions},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

pub use self::{request::Size, retry::Patience};
use self::{
    request::{RequestError, append_rest},
    retry::Setback,
};
use super::{cache, digest, progress};
use crate::{blocking::blocking, http};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
/// Ends a download from a source that gives a few bytes each time.
const MAX_REQUESTS: u32 = 200;

#[derive(Debug, Clone)]
pub struct Remote {
    pub url: String,
    pub sha256: String,
    pub size: Size,
}

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("cannot download {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{url} does not have the pinned SHA-256; what came is set aside as {}", aside.display())]
    WrongDigest { url: String, aside: PathBuf },
    #[error("cannot store a download: {0}")]
    Disk(io::Error),
}

impl From<io::Error> for DownloadError {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}

/// Whether a source that has sent nothing yet is asked again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstFailure {
    Retry,
    /// Unless the source is only busy, which shows that it can be reached.
    GiveUp,
}

impl Remote {
    /// Makes `target` this file, unless it already is. The caller holds the lock of its folder.
    pub async fn fetch(&self, target: &Path, patience: Patience) -> Result<(), DownloadError> {
        self.fetch_with(target, patience, FirstFailure::Retry).await
    }

    pub(super) async fn fetch_with(
        &self,
        target: &Path,
        patience: Patience,
        first_failure: FirstFailure,
    ) -> Result<(), DownloadError> {
        if target.exists() {
            if self.matches(target).await? {
                return Ok(());
            }
            cache::set_aside(target)?;
        }
        let draft = target.with_added_extension("part");
        let mut file = OpenOptions::new().create(true).append(true).open(&draft)?;
        self.complete(&mut file, patience, first_failure).await.map_err(|error| match error {
            RequestError::Source { cause, .. } => DownloadError::Unreachable { url: self.url.clone(), cause },
            RequestError::Disk(error) => DownloadError::Disk(error),
        })?;
        if !self.matches(&draft).await? {
            return Err(DownloadError::WrongDigest { url: self.url.clone(), aside: cache::set_aside(&draft)? });
        }
        let target = target.to_owned();
        Ok(blocking(move || cache::publish(&draft, &target)).await?)
    }

    async fn matches(&self, path: &Path) -> io::Result<bool> {
        let path = path.to_owned();
        Ok(blocking(move || digest::of_file(&path)).await?.to_string() == self.sha256)
    }

    async fn complete(
        &self,
        draft: &mut File,
        patience: Patience,
        first_failure: FirstFailure,
    ) -> Result<(), RequestError> {
        let client = http::web().connect_timeout(CONNECT_TIMEOUT).read_timeout(patience.stall_timeout).build()?;
        let bar = progress::bytes(format!("Downloading {}", self.url));
        let (mut requests, mut fruitless_retries) = (0, 0);
        loop {
            let held = draft.metadata()?.len();
            let outcome = append_rest(&client, &self.url, self.size, draft, &bar).await;
            let Err(RequestError::Source { setback, cause }) = &outcome else { return outcome };
            requests += 1;
            if draft.metadata()?.len() > held {
                fruitless_retries = 0;
            } else if requests == 1 && first_failure == FirstFailure::GiveUp && !matches!(setback, Setback::Busy(_)) {
                return outcome;
            }
            let pause = setback.pause(fruitless_retries, patience).filter(|_| requests < MAX_REQUESTS);
            let Some(pause) = pause else { return outcome };
            bar.suspend(|| tracing::info!("The download failed ({cause}); trying again in {pause:.1?}"));
            tokio::time::sleep(pause).await;
            fruitless_retries += 1;
        }
    }
}
