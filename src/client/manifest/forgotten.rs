//! The files that are never to be sent again. Each is known only by marks, which are empty files named by a hash.

use std::{fs, path::PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{entry::Entry, folder::Folder};
use crate::{
    files,
    ids::{Commitment, Hash, Sha256, blake3_of},
};

/// Hashed once more, so that it leads to no task on chain and to no line of an old manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark(Hash);

impl Mark {
    pub fn of_content(sha256: Sha256) -> Self {
        Self::of("content", &sha256.0)
    }

    pub fn of_input(commitment: Commitment) -> Self {
        Self::of("input", &commitment.0)
    }

    pub fn of_path(path: &str) -> Self {
        Self::of("path", path.as_bytes())
    }

    pub fn of_task(entry: &Entry) -> [Self; 2] {
        [Self::of_content(entry.content_sha256), Self::of_input(entry.input_commitment)]
    }

    fn of(kind: &str, bytes: &[u8]) -> Self {
        Self(Hash(blake3_of(&[b"mbongo-worker:forgotten:v1:", kind.as_bytes(), bytes])))
    }
}

/// The marks of some folders. They are looked up anew each time, so a run that is under way heeds a new one.
#[derive(Debug, Clone, Default)]
pub struct Forgotten(Vec<PathBuf>);

impl Forgotten {
    pub fn in_folders<'a>(folders: impl IntoIterator<Item = &'a Folder>) -> Self {
        Self(folders.into_iter().map(Folder::forgotten_path).collect())
    }

    pub fn has(&self, mark: Mark) -> anyhow::Result<bool> {
        for path in self.paths(mark) {
            if path.try_exists().with_context(|| format!("cannot look for {}", path.display()))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn has_task(&self, entry: &Entry) -> anyhow::Result<bool> {
        let [content, input] = Mark::of_task(entry);
        Ok(self.has(content)? || self.has(input)?)
    }

    pub fn add(&self, mark: Mark) -> anyhow::Result<()> {
        self.paths(mark).filter(|path| !path.exists()).try_for_each(|path| Folder::write(&path, b""))
    }

    /// Says whether the mark was there.
    pub fn remove(&self, mark: Mark) -> anyhow::Result<bool> {
        let mut was_there = false;
        for path in self.paths(mark) {
            let removed = files::if_present(fs::remove_file(&path));
            was_there |= removed.with_context(|| format!("cannot remove {}", path.display()))?.is_some();
        }
        Ok(was_there)
    }

    fn paths(&self, Mark(hash): Mark) -> impl Iterator<Item = PathBuf> {
        self.0.iter().map(move |folder| folder.join(hash.to_string()))
    }
}
