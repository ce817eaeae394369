//! Downloads that resume, and that reach their final name only with the pinned digest.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::ProgressBar;
use reqwest::{Client, StatusCode, header};

use super::{blocking, cache, digest, progress};
use crate::http;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const MAX_REQUESTS: u32 = 200;
const MAX_FRUITLESS_REQUESTS: u32 = 4;

#[derive(Debug, Clone)]
pub struct Remote {
    pub url: String,
    pub sha256: String,
    /// A server that sends more is cut off.
    pub max_bytes: u64,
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

impl Remote {
    /// Makes `target` this file, unless it already is. The caller holds the lock of its folder.
    pub async fn fetch(&self, target: &Path, stall_timeout: Duration) -> Result<(), DownloadError> {
        if target.exists() {
            if self.matches(target).await? {
                return Ok(());
            }
            cache::set_aside(target)?;
        }
        let draft = target.with_added_extension("part");
        self.complete(&mut OpenOptions::new().create(true).append(true).open(&draft)?, stall_timeout).await?;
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

    /// A source that has sent nothing gets one request, so that the next source is tried soon.
    async fn complete(&self, draft: &mut File, stall_timeout: Duration) -> Result<(), DownloadError> {
        let client = http::web().connect_timeout(CONNECT_TIMEOUT).read_timeout(stall_timeout).build();
        let client = client.map_err(|error| self.unreachable(error))?;
        let bar = progress::bytes(format!("Downloading {}", self.url));
        let (mut furthest, mut patience) = (draft.metadata()?.len(), 0);
        let mut outcome = self.request_rest(&client, draft, &bar).await;
        for _ in 1..MAX_REQUESTS {
            let length = draft.metadata()?.len();
            if length > furthest {
                (furthest, patience) = (length, MAX_FRUITLESS_REQUESTS);
            }
            if patience == 0 || !matches!(outcome, Err(DownloadError::Unreachable { .. })) {
                break;
            }
            tokio::time::sleep(RETRY_PAUSE * 3_u32.pow(MAX_FRUITLESS_REQUESTS - patience)).await;
            patience -= 1;
            outcome = self.request_rest(&client, draft, &bar).await;
        }
        outcome
    }

    async fn request_rest(&self, client: &Client, draft: &mut File, bar: &ProgressBar) -> Result<(), DownloadError> {
        let mut length = draft.metadata()?.len();
        let mut request = client.get(&self.url);
        if length > 0 {
            request = request.header(header::RANGE, format!("bytes={length}-"));
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        if response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
            return Ok(());
        }
        let mut response = response.error_for_status().map_err(|error| self.unreachable(error))?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            length = 0;
            draft.set_len(0)?;
        }
        bar.set_length(response.content_length().map_or(self.max_bytes, |rest| length.saturating_add(rest)));
        bar.set_position(length);
        bar.reset_eta();
        while length <= self.max_bytes
            && let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))?
        {
            draft.write_all(&chunk)?;
            length += chunk.len() as u64;
            bar.set_position(length);
        }
        Ok(())
    }

    fn unreachable(&self, error: reqwest::Error) -> DownloadError {
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        DownloadError::Unreachable { url: self.url.clone(), cause }
    }
}
