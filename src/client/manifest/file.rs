//! The manifest's file. It grows by whole lines under a lock, so several runs can share it; a task's last line counts.

use std::{
    collections::HashMap,
    fs::{File, OpenOptions},
    io::{BufRead, BufReader, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;
use serde::Serialize;

use super::entry::{Entry, FORMAT, UnsentEntry};
use crate::{files, ids::TaskId};

/// An editor may put it before the first line.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The manifest, which no other process touches while this lives.
pub struct Manifest {
    pub(super) path: PathBuf,
    pub(super) _lock: File,
}

#[derive(Debug, Clone, Default)]
pub struct Contents {
    /// In the order in which they were made, except that the last of a path's tasks is the one that it last had.
    pub tasks: IndexMap<TaskId, Entry>,
    /// By path. Each is newer than any task of its path.
    pub unsent: IndexMap<String, UnsentEntry>,
}

enum Line {
    Task(Box<Entry>),
    Unsent(UnsentEntry),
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
                return self.replace(&Contents::read(&self.path)?, entries);
            }
            file.write_all(&lines(entries)?)?;
            Ok(file.sync_data()?)
        };
        append().with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Leaves one line for each task and each unsent file.
    pub fn compact(&self) -> anyhow::Result<()> {
        self.edit(|_| {})
    }

    /// Writes the file anew, so that nothing stays in it of what `change` removes.
    pub fn edit(&self, change: impl FnOnce(&mut Contents)) -> anyhow::Result<()> {
        let mut contents = Contents::read(&self.path)?;
        change(&mut contents);
        self.replace(&contents, &[]).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace(&self, contents: &Contents, more: &[Entry]) -> anyhow::Result<()> {
        let parts = [lines(contents.tasks.values())?, lines(contents.unsent.values())?, lines(more)?];
        Ok(files::write_atomic(&self.path, &parts.concat())?)
    }
}

impl Contents {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || files::if_present(File::open(path))?.map_or(Ok(Self::default()), Self::parse);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(file: File) -> anyhow::Result<Self> {
        let (mut contents, mut file) = (Self::default(), BufReader::new(file));
        let mut last_of_path = HashMap::new();
        for number in 1.. {
            let mut bytes = Vec::new();
            file.read_until(b'\n', &mut bytes)?;
            let line = match Line::parse(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes)) {
                Err(_) if bytes.is_empty() => break,
                Err(_) if bytes.trim_ascii().is_empty() => continue,
                Err(_) if bytes.trim_ascii().contains(&b'\r') => bail!("its lines end with a bare CR; save it with LF"),
                // Nothing was done on the strength of a line that was never written whole.
                Err(_) if !bytes.ends_with(b"\n") => {
                    tracing::warn!("line {number} of the manifest is cut short, and is left out");
                    break;
                }
                line => line.with_context(|| format!("line {number} is damaged; mend it, or use another folder"))?,
            };
            let format = line.format();
            ensure!(format == FORMAT, "line {number} has format {format}, which needs a newer version");
            match line {
                Line::Task(entry) => contents.add_task(*entry, &mut last_of_path),
                Line::Unsent(unsent) => _ = contents.unsent.insert(unsent.path.clone(), unsent),
            }
        }
        Ok(contents)
    }

    fn add_task(&mut self, entry: Entry, last_of_path: &mut HashMap<String, usize>) {
        self.unsent.swap_remove(&entry.path);
        let last = last_of_path.entry(entry.path.clone()).or_default();
        let (index, _) = self.tasks.insert_full(entry.task_id, entry);
        *last = index.max(*last);
        self.tasks.swap_indices(index, *last);
    }
}

impl Line {
    fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let task = serde_json::from_slice(bytes).map(Self::Task);
        task.or_else(|error| serde_json::from_slice(bytes).map(Self::Unsent).map_err(|_| error))
    }

    fn format(&self) -> u32 {
        match self {
            Self::Task(entry) => entry.format,
            Self::Unsent(unsent) => unsent.format,
        }
    }
}

fn lines(entries: impl IntoIterator<Item = impl Serialize>) -> serde_json::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut bytes, &entry)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}
