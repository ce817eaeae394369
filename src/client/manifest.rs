//! A client's folder: the manifest of its tasks, their results, and the job specs to check those by.
//! The manifest grows by whole lines under a lock, so several runs can share it; a task's last line counts.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{BufRead, BufReader, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::{
    files,
    ids::{Address, Commitment, Hash, Sha256, SpecDigest, TaskId},
    profile::Profile,
    protocol::ServedProfile,
};

pub const FORMAT: u32 = 1;
const MAX_STEM_BYTES: usize = 100;
const JOB_SPECS: &str = "job-specs";

/// One task: enough to build it again and to find it on chain. It holds no text of the file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    pub task_id: TaskId,
    pub path: String,
    pub content_sha256: Sha256,
    /// What `--encoding` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    pub input_commitment: Commitment,
    pub truncated: bool,
    pub salt: Hash,
    pub job_spec: SpecDigest,
    pub submitter: Address,
    pub executor: Address,
    pub task_height: Option<u64>,
    pub receipt_height: Option<u64>,
    /// Null until the host has the task.
    pub outcome: Option<Outcome>,
    pub cause: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct SavedProfile {
    format: u32,
    #[serde(flatten)]
    profile: ServedProfile,
}

#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

/// The manifest, which no other process touches while this lives.
pub struct Manifest {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.0.join("manifest.jsonl")
    }

    /// Makes the folder if need be, and waits for any other holder.
    pub fn lock(&self) -> anyhow::Result<Manifest> {
        let lock = || {
            create_dir(&self.0)?;
            let lock = File::open(&self.0)?;
            lock.lock().map(|()| lock)
        };
        let lock = lock().with_context(|| format!("cannot use the folder {}", self.0.display()))?;
        Ok(Manifest { path: self.manifest_path(), _lock: lock })
    }

    /// Removes what a killed run left half-written, which may be a result.
    pub fn sweep(&self) {
        files::sweep_staged(&self.0);
        files::sweep_staged(&self.0.join(JOB_SPECS));
    }

    /// The tasks in the order in which they were made.
    pub fn entries(&self) -> anyhow::Result<IndexMap<TaskId, Entry>> {
        let path = self.manifest_path();
        read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Named after the file and the task, since two files may share a name.
    pub fn result_path(&self, entry: &Entry) -> PathBuf {
        let stem = Path::new(&entry.path).file_stem().unwrap_or_default().to_string_lossy();
        let stem = if stem == "-" { "stdin" } else { &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)] };
        self.0.join(format!("{stem}.{:.16}.json", entry.task_id))
    }

    pub fn result(&self, entry: &Entry) -> anyhow::Result<Vec<u8>> {
        let path = self.result_path(entry);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn save_result(&self, entry: &Entry, result: &[u8]) -> anyhow::Result<()> {
        write(&self.result_path(entry), result)
    }

    pub fn save_profile(&self, profile: &Profile) -> anyhow::Result<()> {
        let saved = SavedProfile { format: FORMAT, profile: profile.into() };
        write(&self.profile_path(profile.job.digest), &serde_json::to_vec(&saved)?)
    }

    /// The saved profile of this digest, if there is one that hashes to it.
    pub fn profile(&self, digest: SpecDigest) -> Option<Profile> {
        let saved: SavedProfile = serde_json::from_slice(&fs::read(self.profile_path(digest)).ok()?).ok()?;
        saved.profile.check().ok().filter(|profile| profile.job.digest == digest)
    }

    fn profile_path(&self, digest: SpecDigest) -> PathBuf {
        self.0.join(JOB_SPECS).join(format!("{digest}.job"))
    }
}

impl Manifest {
    /// The entries are on disk when this returns.
    pub fn append(&self, entries: &[Entry]) -> anyhow::Result<()> {
        let append = || {
            let mut file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(&self.path)?;
            let (mut last, length) = ([0], file.metadata()?.len());
            if length > 0 {
                file.read_exact_at(&mut last, length - 1)?;
            }
            if last != *b"\n" {
                // A new file, or one whose last line a crash cut short.
                return self.rewrite(entries);
            }
            file.write_all(&lines(entries)?)?;
            Ok(file.sync_data()?)
        };
        append().with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Leaves one line for each task.
    pub fn compact(&self) -> anyhow::Result<()> {
        self.rewrite(&[])
    }

    fn rewrite(&self, more: &[Entry]) -> anyhow::Result<()> {
        write(&self.path, &lines(read(&self.path)?.values().chain(more))?)
    }
}

fn read(path: &Path) -> anyhow::Result<IndexMap<TaskId, Entry>> {
    let mut entries = IndexMap::new();
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(entries),
        file => BufReader::new(file?),
    };
    for number in 1.. {
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line)?;
        let entry: Entry = match serde_json::from_slice(&line) {
            // Nothing was done on the strength of a line that was never written whole.
            Err(_) if !line.ends_with(b"\n") => break,
            Err(_) if line.trim_ascii().is_empty() => continue,
            entry => entry.with_context(|| format!("line {number} is damaged; mend it, or use another --out"))?,
        };
        ensure!(entry.format == FORMAT, "line {number} has format {}, which needs a newer version", entry.format);
        entries.insert(entry.task_id, entry);
    }
    Ok(entries)
}

fn lines<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut bytes, entry)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// A folder that the user already has keeps its permissions; the files inside are private anyway.
fn create_dir(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), create_dir).and_then(|()| files::write_atomic(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}
