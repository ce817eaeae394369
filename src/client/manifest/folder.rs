//! What lies where in a client's folder.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, DirBuilder, File},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::DirBuilderExt,
    },
    path::{Path, PathBuf},
};

use anyhow::Context;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::{
    entry::{Entry, FORMAT},
    file::{Contents, Manifest},
};
use crate::{
    files,
    ids::{Sha256, SpecDigest, TaskId},
    profile::Profile,
    protocol::ServedProfile,
};

const MAX_STEM_BYTES: usize = 100;
/// Of the task's id, in a result's name.
const ID_DIGITS: usize = 16;
const MANIFEST: &str = "manifest.jsonl";
const JOB_SPECS: &str = "job-specs";
const FORGOTTEN: &str = "forgotten-marks";
/// Holds a file for each other result folder, with its path.
const OTHER_FOLDERS: &str = "other-folders";

#[derive(Serialize, Deserialize)]
struct SavedProfile {
    format: u32,
    #[serde(flatten)]
    profile: ServedProfile,
}

#[derive(Debug, Clone)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn manifest_path(&self) -> PathBuf {
        self.0.join(MANIFEST)
    }

    pub(in crate::client) fn forgotten_path(&self) -> PathBuf {
        self.0.join(FORGOTTEN)
    }

    /// Notes where another result folder is, so that a task is found in it without being told.
    pub fn remember(&self, other: &Self) -> anyhow::Result<()> {
        let path = other.0.canonicalize().with_context(|| format!("cannot use the folder {}", other.0.display()))?;
        let path = path.as_os_str().as_bytes();
        let note = self.0.join(OTHER_FOLDERS).join(Sha256::of(path).to_string());
        if note.exists() { Ok(()) } else { Self::write(&note, path) }
    }

    /// Those of the `named` folders, this one and the ones that it remembers which exist; each once.
    pub fn with_known<'a>(&self, named: impl Iterator<Item = &'a Path>) -> Vec<Self> {
        let notes = fs::read_dir(self.0.join(OTHER_FOLDERS)).into_iter().flatten().flatten();
        let remembered = notes.filter_map(|note| Some(PathBuf::from(OsString::from_vec(fs::read(note.path()).ok()?))));
        let named = named.map(|path| Path::new(".").join(path));
        let paths = named.chain([self.0.clone()]).chain(remembered).filter_map(|path| path.canonicalize().ok());
        paths.collect::<IndexSet<_>>().into_iter().map(Self).collect()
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

    pub fn contents(&self) -> anyhow::Result<Contents> {
        Contents::read(&self.manifest_path())
    }

    pub fn entries(&self) -> anyhow::Result<IndexMap<TaskId, Entry>> {
        Ok(self.contents()?.tasks)
    }

    /// Removes these tasks with their results, and the notes on the unsent files of these paths.
    pub fn remove(
        &self,
        is_its_task: impl Fn(&Entry) -> bool,
        is_its_path: impl Fn(&str) -> bool,
    ) -> anyhow::Result<()> {
        let manifest = self.lock()?;
        self.sweep();
        // The results go first, since only the manifest leads to them.
        for path in self.entries()?.values().filter(|entry| is_its_task(entry)).map(|entry| self.result_path(entry)) {
            files::if_present(fs::remove_file(&path)).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        files::sync_dir(&self.0)?;
        manifest.edit(|contents| {
            contents.tasks.retain(|_, entry| !is_its_task(entry));
            contents.unsent.retain(|path, _| !is_its_path(path));
        })
    }

    /// Whether such a folder gives this name to something in it.
    pub fn is_own_name(name: &str) -> bool {
        let id = name.strip_suffix(".json").and_then(|rest| rest.rsplit_once('.')).map(|(_, id)| id);
        let is_result = id.is_some_and(|id| id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        is_result || [MANIFEST, JOB_SPECS, FORGOTTEN, OTHER_FOLDERS].contains(&name)
    }

    /// Named after the file and the task, since two files may share a name.
    pub fn result_path(&self, entry: &Entry) -> PathBuf {
        let stem = Path::new(&entry.path).file_stem().unwrap_or_default().to_string_lossy();
        let stem = if entry.is_from_stdin() { "stdin" } else { &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)] };
        self.0.join(format!("{stem}.{:.ID_DIGITS$}.json", entry.task_id))
    }

    pub fn result(&self, entry: &Entry) -> anyhow::Result<Vec<u8>> {
        let path = self.result_path(entry);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn save_result(&self, entry: &Entry, result: &[u8]) -> anyhow::Result<()> {
        Self::write(&self.result_path(entry), result)
    }

    pub fn save_profile(&self, profile: &Profile) -> anyhow::Result<()> {
        let saved = SavedProfile { format: FORMAT, profile: profile.into() };
        Self::write(&self.profile_path(profile.job.digest), &serde_json::to_vec(&saved)?)
    }

    /// The saved profile of this digest, if there is one that hashes to it.
    pub fn profile(&self, digest: SpecDigest) -> Option<Profile> {
        let saved: SavedProfile = serde_json::from_slice(&fs::read(self.profile_path(digest)).ok()?).ok()?;
        saved.profile.check().ok().filter(|profile| profile.job.digest == digest)
    }

    /// The saved profiles that these tasks name.
    pub fn profiles_of<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> HashMap<SpecDigest, Profile> {
        let digests: HashSet<_> = entries.map(|entry| entry.job_spec).collect();
        digests.into_iter().filter_map(|digest| Some((digest, self.profile(digest)?))).collect()
    }

    pub fn saved_profiles(&self) -> impl Iterator<Item = Profile> {
        let files = fs::read_dir(self.0.join(JOB_SPECS)).into_iter().flatten().flatten();
        files.filter_map(|file| self.profile(file.path().file_stem()?.to_str()?.parse().ok()?))
    }

    /// Writes a private file, and makes its folder if need be.
    pub(in crate::client) fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
        let written = path.parent().map_or(Ok(()), create_dir).and_then(|()| files::write_atomic(path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    fn profile_path(&self, digest: SpecDigest) -> PathBuf {
        self.0.join(JOB_SPECS).join(format!("{digest}.job"))
    }
}

/// A folder that the user already has keeps its permissions; the files inside are private anyway.
fn create_dir(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
