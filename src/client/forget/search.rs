//! Finds every task of a file: under any path, in any result folder, and however the file was saved.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, bail};

use super::{
    case::{Case, Task},
    trace::Trace,
};
use crate::{
    client::{
        Oversize, PREFERRED_PROFILE, Terms,
        manifest::{Contents, Entry, Folder, Forgotten, Mark},
        sources,
    },
    documents::{self, Encoding},
    id_prefix::{Prefix, Unresolved},
    ids::{Address, Sha256, TaskId},
    profile,
};

/// Fewer may be the name of a file that is gone, or fit a task by chance.
const MIN_ID_DIGITS: usize = 8;

/// What the user's word stands for.
pub enum Target<'a> {
    /// The file, and whatever was sent under its path before.
    File(&'a Path),
    /// The file as it was then. Other content under its path may well be another person's.
    Task(TaskId),
    /// Only a host may know it.
    Elsewhere(Prefix),
}

pub struct Search {
    manifests: Vec<(Folder, Contents)>,
    traces: Vec<Trace>,
    open_cases: Vec<Case>,
    encoding: Option<&'static Encoding>,
}

impl Search {
    /// `home` keeps the open cases, and is among `folders`.
    pub fn new(
        home: &Folder,
        folders: Vec<Folder>,
        traces: Vec<Trace>,
        encoding: Option<&'static Encoding>,
    ) -> anyhow::Result<Self> {
        let read = |folder: Folder| folder.contents().map(|contents| (folder, contents));
        let manifests = folders.into_iter().map(read).collect::<anyhow::Result<_>>()?;
        Ok(Self { manifests, traces, open_cases: Case::open_in(home)?, encoding })
    }

    pub fn target<'a>(&self, word: &'a Path) -> anyhow::Result<Target<'a>> {
        let path = manifest_path_of(word);
        let is_listed = |contents: &Contents| contents.unsent.contains_key(&path);
        let was_a_file = self.entries().any(|entry| entry.path == path)
            || self.manifests.iter().any(|(_, contents)| is_listed(contents))
            || self.open_cases.iter().any(|case| case.paths.contains(&Mark::of_path(&path)));
        if word.is_dir() || word == Path::new("-") {
            bail!("name one file, or the id of its task");
        } else if word.exists() || was_a_file {
            return Ok(Target::File(word));
        }
        let prefix = word.to_string_lossy().parse::<Prefix>().ok().filter(|prefix| prefix.digits() >= MIN_ID_DIGITS);
        let prefix = prefix.with_context(|| {
            format!(
                "{} is no file, no path in a manifest, and not {MIN_ID_DIGITS} or more digits of an id",
                word.display()
            )
        })?;
        let in_cases = self.open_cases.iter().flat_map(|case| &case.tasks).map(|task| task.task_id);
        let traced = self.traces.iter().map(|trace| trace.task_id);
        let ids = self.entries().map(|entry| entry.task_id).chain(traced).chain(in_cases);
        match prefix.pick("task's id", ids.filter(|id| prefix.range().contains(&id.0))) {
            Ok(id) => Ok(Target::Task(id)),
            Err(Unresolved::Unknown { .. }) => Ok(Target::Elsewhere(prefix)),
            Err(ambiguous) => Err(ambiguous.into()),
        }
    }

    pub fn case_of_file(&self, file: &Path) -> anyhow::Result<Case> {
        let path = manifest_path_of(file);
        let mut case = Case { paths: [Mark::of_path(&path)].into(), ..Case::default() };
        if file.exists() {
            case.marks = self.marks_of(file)?;
        }
        case.marks.extend(self.entries().filter(|entry| entry.path == path).flat_map(Mark::of_task));
        let open = self.open_cases.iter().filter(|open| !open.paths.is_disjoint(&case.paths));
        case.marks.extend(open.flat_map(|open| open.marks.clone()).collect::<Vec<_>>());
        Ok(self.completed(case))
    }

    pub fn case_of_task(&self, id: TaskId) -> Case {
        let own = self.entries().filter(|entry| entry.task_id == id).flat_map(Mark::of_task);
        let open = self.open_cases.iter().filter(|case| case.tasks.iter().any(|task| task.task_id == id));
        let traced = self.traces.iter().filter(|trace| trace.task_id == id).flat_map(Trace::marks);
        let marks = own.chain(traced).chain(open.flat_map(|case| case.marks.clone())).collect();
        let mut case = self.completed(Case { marks, ..Case::default() });
        case.add_task(Task { task_id: id, executor: None, task_height: None, receipt_height: None });
        case
    }

    /// Adds the tasks and the open cases that share bytes or text with it, and then theirs.
    fn completed(&self, mut case: Case) -> Case {
        loop {
            let known_marks = case.marks.len();
            for entry in self.entries() {
                if case.covers(entry) {
                    case.marks.extend(Mark::of_task(entry));
                    case.paths.insert(Mark::of_path(&entry.path));
                    case.add_task(entry.into());
                }
            }
            for trace in &self.traces {
                if trace.is_of(&case) {
                    case.marks.extend(trace.marks());
                    case.add_task(trace.task());
                }
            }
            for open in &self.open_cases {
                if !open.marks.is_disjoint(&case.marks) {
                    case.marks.extend(&open.marks);
                    case.paths.extend(&open.paths);
                    open.tasks.iter().for_each(|task| case.add_task(*task));
                }
            }
            if case.marks.len() == known_marks {
                return case;
            }
        }
    }

    /// The folders that hold something of the case.
    pub fn folders_of(&self, case: &Case) -> Vec<Folder> {
        let holds_it = |contents: &Contents| {
            contents.tasks.values().any(|entry| case.covers(entry))
                || contents.unsent.keys().any(|path| case.paths.contains(&Mark::of_path(path)))
        };
        self.manifests.iter().filter(|(_, contents)| holds_it(contents)).map(|(folder, _)| folder.clone()).collect()
    }

    /// The paths of the case under which other content was sent too, whose tasks stay.
    pub fn paths_with_other_content(&self, case: &Case) -> BTreeSet<&str> {
        let others = self.entries().filter(|entry| !case.covers(entry) && !entry.is_from_stdin());
        others.map(|entry| entry.path.as_str()).filter(|path| case.paths.contains(&Mark::of_path(path))).collect()
    }

    /// Lets the file be sent again. Says whether it was forgotten.
    pub fn undo(&self, file: &Path) -> anyhow::Result<bool> {
        let forgotten = Forgotten::in_folders(self.manifests.iter().map(|(folder, _)| folder));
        self.marks_of(file)?.into_iter().try_fold(false, |was, mark| Ok(forgotten.remove(mark)? || was))
    }

    /// Of the file's bytes, and of its text as each known profile takes it.
    fn marks_of(&self, file: &Path) -> anyhow::Result<BTreeSet<Mark>> {
        let bytes = documents::load(file).with_context(|| file.display().to_string())?;
        let mut marks = BTreeSet::from([Mark::of_content(Sha256::of(&bytes))]);
        let Ok(text) = documents::extract(&bytes, self.encoding) else { return Ok(marks) };
        let saved = self.manifests.iter().flat_map(|(folder, _)| folder.saved_profiles());
        let profiles = saved.chain([profile::load(PREFERRED_PROFILE, Path::new(""))?]);
        let nobody = Address::default();
        for terms in profiles.map(|profile| Terms::new(nobody, profile)).chain([Terms::mbongo(nobody)]) {
            marks.extend(terms.input(&text, Oversize::Truncate).map(|input| Mark::of_input(input.commitment())));
        }
        Ok(marks)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.manifests.iter().flat_map(|(_, contents)| contents.tasks.values())
    }
}

/// The path that a manifest gave the file, also once the file or its folder is deleted.
fn manifest_path_of(file: &Path) -> String {
    let whole = Path::new(".").join(file);
    let resolved = whole.ancestors().find_map(|existing| {
        let mut resolved = existing.canonicalize().ok()?;
        resolved.extend(whole.strip_prefix(existing).ok()?);
        Some(resolved)
    });
    sources::identity(resolved.as_deref().unwrap_or(file))
}
