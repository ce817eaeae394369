//! Files of a model's repository on the hub.

use std::path::Path;

use super::{DownloadError, Provisioner, Remote, Size};
use crate::contract::{Code, Failure};

pub const HUB_URL: &str = "https://huggingface.co";

pub struct HubFile<'a> {
    /// The repository's address on the public hub.
    pub repository: &'a str,
    pub revision: &'a str,
    pub name: &'a str,
    pub sha256: &'a str,
    pub size: Size,
}

impl HubFile<'_> {
    /// Asks by revision, since `main` may have moved on, and then by `main`, which is all that many mirrors carry.
    /// Either way the digest is the pin.
    pub async fn fetch(&self, from: &Provisioner, target: &Path) -> Result<(), Failure> {
        let repository = self.repository.replace(HUB_URL, &from.hub_url);
        let at = |revision: &str| Remote {
            url: format!("{repository}/resolve/{revision}/{}", self.name),
            sha256: self.sha256.into(),
            size: self.size,
        };
        let mut fetched = at(self.revision).fetch(target, from.patience).await;
        if let Err(DownloadError::Unreachable { .. }) = fetched {
            fetched = at("main").fetch(target, from.patience).await;
        }
        fetched.map_err(|error| match error {
            DownloadError::WrongDigest { .. } => Code::ModelDigestMismatch.because(error.to_string()),
            _ => {
                Code::ModelNotFound.because(format!("{error}; try again, or name another model or a file with --model"))
            }
        })
    }
}
