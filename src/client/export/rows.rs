//! Which tasks get a row, and which results are let out.

use std::collections::{HashMap, HashSet};

use anyhow::Context;
use serde::Serialize;
use serde_json::value::RawValue;

use super::gaps::{Layout, gaps_in_input};
use crate::{
    client::{
        Outcome,
        manifest::{Contents, Entry, Folder, Forgotten, UnsentEntry},
    },
    contract::{JobSpec, output_commitment},
    files,
    ids::{SpecDigest, TaskId},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tasks {
    /// The one that each file last had, under each profile.
    Latest,
    All,
}

#[derive(Serialize)]
pub struct Row {
    pub file: String,
    pub task_id: Option<TaskId>,
    pub outcome: Outcome,
    pub incomplete: Vec<String>,
    pub profile: Option<String>,
    pub model: Option<String>,
    /// Byte for byte what the receipt commits to.
    pub result: Option<Box<RawValue>>,
    #[serde(skip)]
    pub(super) job_spec: Option<SpecDigest>,
}

#[derive(Default)]
pub struct Export {
    /// By path.
    pub rows: Vec<Row>,
    /// How many tasks have no row because their file has a later one, or was refused since.
    pub superseded: usize,
    /// The worst outcome among the results that once verified and are held back.
    pub fault: Option<Outcome>,
    pub(super) layouts: HashMap<SpecDigest, Layout>,
}

impl Export {
    /// `elsewhere` may have a job spec that the folder lacks.
    pub fn read(contents: Contents, folder: &Folder, elsewhere: &Folder, tasks: Tasks) -> anyhow::Result<Self> {
        let digests: HashSet<_> = contents.tasks.values().map(|entry| entry.job_spec).collect();
        let (mut export, mut specs) = (Self::default(), HashMap::<_, JobSpec>::new());
        for profile in
            digests.into_iter().filter_map(|digest| folder.profile(digest).or_else(|| elsewhere.profile(digest)))
        {
            export.layouts.insert(profile.job.digest, Layout::of(&profile));
            specs.insert(profile.job.digest, profile.job.spec);
        }
        let (forgotten, mut seen) = (Forgotten::in_folders([folder, elsewhere]), HashSet::new());
        for mut entry in contents.tasks.into_values().rev() {
            let spec = specs.get(&entry.job_spec);
            let is_last_task = seen.insert((entry.path.clone(), spec.map(|spec| spec.profile.id.as_str())));
            let is_latest = is_last_task && !contents.unsent.contains_key(&entry.path);
            if forgotten.has_task(&entry)? {
                continue;
            }
            if !is_latest && !entry.is_from_stdin() && tasks == Tasks::Latest {
                export.superseded += 1;
                continue;
            }
            if let Some(spec) = spec {
                entry.describe(spec);
            }
            export.add(entry, folder)?;
        }
        export.rows.reverse();
        export.rows.extend(contents.unsent.into_values().map(Row::of_unsent));
        export.rows.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(export)
    }

    fn add(&mut self, entry: Entry, folder: &Folder) -> anyhow::Result<()> {
        let mut incomplete = gaps_in_input(&entry);
        let (outcome, result) = match checked_result(&entry, folder)? {
            Ok(result) => {
                match self.layouts.get(&entry.job_spec) {
                    Some(layout) => incomplete.extend(layout.gaps_in(&serde_json::from_str(result.get())?)),
                    None => incomplete.push("cuts unknown, since the job spec is missing".into()),
                }
                (entry.outcome.unwrap_or(Outcome::Unfinished), Some(result))
            }
            Err(Withheld { outcome, cause }) => {
                if entry.has_verified() {
                    self.fault = self.fault.into_iter().chain([outcome]).max_by_key(|fault| fault.exit_status());
                }
                incomplete.insert(0, format!("no result: {cause}"));
                (outcome, None)
            }
        };
        let Entry { path: file, task_id, profile, model, job_spec, .. } = entry;
        let (task_id, job_spec) = (Some(task_id), Some(job_spec));
        self.rows.push(Row { file, task_id, outcome, incomplete, profile, model, result, job_spec });
        Ok(())
    }
}

impl Row {
    fn of_unsent(UnsentEntry { path: file, outcome, cause, .. }: UnsentEntry) -> Self {
        let incomplete = vec![format!("no result: {cause}")];
        Self { file, task_id: None, outcome, incomplete, profile: None, model: None, result: None, job_spec: None }
    }
}

struct Withheld {
    outcome: Outcome,
    cause: String,
}

fn checked_result(entry: &Entry, folder: &Folder) -> anyhow::Result<Result<Box<RawValue>, Withheld>> {
    let withheld = |outcome, cause: &str| Ok(Err(Withheld { outcome, cause: cause.into() }));
    if !entry.has_verified() {
        let cause = entry.cause.as_deref().unwrap_or("not collected yet; run `submit --wait`");
        return withheld(entry.outcome.unwrap_or(Outcome::Unfinished), cause);
    }
    let path = folder.result_path(entry);
    let saved = files::if_present(std::fs::read(&path)).with_context(|| format!("cannot read {}", path.display()))?;
    match (saved, entry.output_commitment) {
        (None, _) => {
            withheld(Outcome::ResultExpired, "the saved result is missing; `submit --wait` asks the host for it")
        }
        (_, None) => withheld(Outcome::NotReady, "the node does not have the receipt to check the result by"),
        (Some(bytes), Some(committed)) if output_commitment(&bytes) == committed => {
            Ok(Ok(serde_json::from_slice(&bytes)?))
        }
        _ => withheld(Outcome::VerificationFailed, "the saved result is not the one that the receipt commits to"),
    }
}
