//! One file's removal, from its first step to its last.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::{
    client::manifest::{Entry, FORMAT, Folder, Forgotten, Mark},
    files,
    ids::{Address, TaskId},
};

const OPEN_CASES: &str = "unfinished.json";

/// It holds no path and no salt.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Case {
    /// Of the file's bytes and texts.
    pub(super) marks: BTreeSet<Mark>,
    /// They find the case again after the file is deleted.
    pub(super) paths: BTreeSet<Mark>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Task {
    pub task_id: TaskId,
    /// `None` for a task that no manifest has.
    pub executor: Option<Address>,
    pub task_height: Option<u64>,
    pub receipt_height: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct OpenCases {
    format: u32,
    cases: Vec<Case>,
}

impl From<&Entry> for Task {
    fn from(&Entry { task_id, executor, task_height, receipt_height, .. }: &Entry) -> Self {
        Self { task_id, executor: Some(executor), task_height, receipt_height }
    }
}

impl Case {
    /// Whether the file is known, so that it can be kept from being sent.
    pub fn knows_file(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The cases that were begun in `home` and are not finished.
    pub(super) fn open_in(home: &Folder) -> anyhow::Result<Vec<Self>> {
        let path = open_cases_path(home);
        let read = || {
            let Some(bytes) = files::if_present(fs::read(&path))? else { return Ok(Vec::new()) };
            let OpenCases { format, cases } = serde_json::from_slice(&bytes)?;
            ensure!(format == FORMAT, "it has format {format}, which needs a newer version");
            Ok(cases)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn covers(&self, entry: &Entry) -> bool {
        Mark::of_task(entry).iter().any(|mark| self.marks.contains(mark))
    }

    pub(super) fn add_task(&mut self, task: Task) {
        if !self.tasks.iter().any(|known| known.task_id == task.task_id) {
            self.tasks.push(task);
        }
    }

    /// Writes the case down in `home`, and then marks the file and removes its tasks there and in `folders`.
    pub fn begin(&self, home: &Folder, folders: &[Folder]) -> anyhow::Result<()> {
        self.save(home, Some(self.clone()))?;
        let forgotten = Forgotten::in_folders(folders.iter().chain([home]));
        self.marks.iter().try_for_each(|mark| forgotten.add(*mark))?;
        let is_its_path = |path: &str| self.paths.contains(&Mark::of_path(path));
        folders.iter().try_for_each(|folder| folder.remove(|entry| self.covers(entry), is_its_path))
    }

    /// Leaves the case open only for the tasks that a host may still hold.
    pub fn end(&self, home: &Folder, remaining: Vec<Task>) -> anyhow::Result<()> {
        self.save(home, (!remaining.is_empty()).then(|| Self { tasks: remaining, ..self.clone() }))
    }

    fn save(&self, home: &Folder, successor: Option<Self>) -> anyhow::Result<()> {
        let _lock = home.lock()?;
        let mut cases = Self::open_in(home)?;
        cases.retain(|case| case.marks.is_disjoint(&self.marks));
        cases.extend(successor.filter(Self::knows_file));
        files::sweep_staged(&home.forgotten_path());
        Folder::write(&open_cases_path(home), &serde_json::to_vec(&OpenCases { format: FORMAT, cases })?)
    }
}

fn open_cases_path(home: &Folder) -> PathBuf {
    home.forgotten_path().join(OPEN_CASES)
}
