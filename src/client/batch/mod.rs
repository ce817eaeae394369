//! Takes many files through the steps, a window at a time. Every salt is on disk before its task is
//! sent, and a salt fixes the task's id, so a second run can only finish the first one's tasks.

mod earlier_tasks;
mod steps;

use futures_util::{Stream, StreamExt, stream};
use tokio_util::sync::CancellationToken;

use self::earlier_tasks::EarlierTasks;
use super::{
    Client, ClientError, Demands, Outcome, Report, Result, Terms,
    manifest::{Contents, Entry, FORMAT, Folder, Forgotten},
    sources::{self, Source},
};
use crate::{
    ids::{self, Hash},
    protocol::Status,
};

/// What becomes of a file that already has a task in the manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Earlier {
    /// It gets a new task.
    Ignore,
    /// It keeps its task.
    Resume,
    /// It keeps its task, unless that failed, its result is lost, or it has another job spec, host or key.
    Redo,
}

pub struct Batch<'a> {
    pub client: &'a Client,
    pub terms: &'a Terms,
    pub demands: &'a Demands,
    pub folder: &'a Folder,
    pub forgotten: &'a Forgotten,
    pub earlier: Earlier,
    /// Whether to go on after registration, to a verified and saved result.
    pub wait: bool,
}

/// A file and its task.
pub struct Item {
    pub source: Source,
    pub entry: Entry,
    /// The host's last word and the verdicts, if this run had to get them.
    pub status: Option<Status>,
    pub report: Option<Report>,
    /// Those of a task that was made under another job spec, host or key than the batch has.
    pub other_terms: Option<Terms>,
    /// Why the user's flags do not admit that task.
    objection: Option<String>,
    may_redo: bool,
}

impl Item {
    pub fn outcome(&self) -> Outcome {
        self.entry.outcome.unwrap_or(Outcome::Unfinished)
    }

    fn new(source: Source, entry: Entry) -> Self {
        Self { source, entry, status: None, report: None, other_terms: None, objection: None, may_redo: false }
    }
}

impl Batch<'_> {
    /// Gives every file a task in the manifest. Nothing is sent.
    pub fn plan(&self, sources: Vec<Source>) -> anyhow::Result<Vec<Item>> {
        let manifest = self.folder.lock()?;
        self.folder.sweep();
        if let Some(profile) = &self.terms.profile {
            self.folder.save_profile(profile)?;
        }
        let contents = if self.earlier == Earlier::Ignore { Contents::default() } else { self.folder.contents()? };
        let earlier = EarlierTasks::new(&contents, self.folder, self.terms, self.demands);
        let items: Vec<_> = sources.into_iter().map(|source| self.item(source, &earlier)).collect();
        let is_recorded = |entry: &Entry| contents.tasks.get(&entry.task_id) == Some(entry) && earlier.is_latest(entry);
        let unrecorded: Vec<_> =
            items.iter().map(|item| &item.entry).filter(|entry| !is_recorded(entry)).cloned().collect();
        manifest.append(&unrecorded)?;
        Ok(items)
    }

    fn item(&self, source: Source, earlier: &EarlierTasks) -> Item {
        let fresh = self.new_entry(&source);
        if let Some(kept) = earlier.on_same_terms(&fresh) {
            let mut item = Item { may_redo: self.earlier == Earlier::Redo, ..Item::new(source, kept.clone()) };
            item.entry.describe(&self.terms.spec);
            return item;
        }
        let Some(kept) = earlier.on_other_terms(&fresh).filter(|_| self.earlier == Earlier::Resume) else {
            return Item::new(source, fresh);
        };
        let mut item = Item::new(source, kept.clone());
        if let Some(spec) = earlier.spec(kept) {
            item.entry.describe(spec);
        }
        Item { other_terms: Some(earlier.terms_of(kept)), objection: earlier.objection(kept), ..item }
    }

    fn new_entry(&self, source: &Source) -> Entry {
        let task = self.terms.task(self.client.address(), ids::random(), &source.input);
        let mut entry = Entry {
            format: FORMAT,
            task_id: task.id(),
            path: sources::identity(&source.path),
            content_sha256: source.content_sha256,
            encoding: source.encoding.map(|encoding| encoding.name().into()),
            input_commitment: task.input_commitment,
            truncated: source.input.truncated,
            descriptions_cut: source.input.descriptions_cut,
            salt: Hash(task.salt),
            job_spec: self.terms.spec.digest(),
            profile_named: !self.demands.profiles.is_empty(),
            submitter: task.submitter,
            executor: task.executor,
            ..Entry::default()
        };
        entry.describe(&self.terms.spec);
        entry
    }

    /// Yields each item as it ends, with the error that kept it from an outcome, if any.
    pub fn run(&self, mut items: Vec<Item>, window: usize) -> impl Stream<Item = (Item, Result<()>)> {
        let limit = self.terms.max_unfinished;
        if limit.is_some() {
            // The tasks that an earlier run left unfinished count against the limit.
            items.sort_by_key(|item| item.entry.outcome != Some(Outcome::Registered));
        }
        let (count, all_begun) = (items.len(), CancellationToken::new());
        let advance = move |(index, mut item): (usize, Item)| {
            if index + 1 == count {
                all_begun.cancel();
            }
            let keeps_place_until = limit.map(|_| all_begun.clone());
            async move {
                let ended = self.advance(&mut item, keeps_place_until.as_ref()).await;
                if let Err(error) = &ended {
                    (item.entry.outcome, item.entry.cause) = (None, Some(error.to_string()));
                }
                (item, ended)
            }
        };
        stream::iter(items).enumerate().map(advance).buffer_unordered(window.min(limit.unwrap_or(window)))
    }
}

/// Whether every later file would meet the same error, so that going on would only waste tasks.
pub fn stops_batch(error: &ClientError) -> bool {
    use crate::protocol::ErrorCode::*;
    let own = [InputTooLarge, InvalidInputFormat, InternalError, RegistrationFailed, ResultUnavailable, ResultTooLarge];
    let concerns_own_blocks = matches!(error, ClientError::Absent(_) | ClientError::NodeBehind { .. });
    !concerns_own_blocks && !error.code().is_some_and(|code| own.contains(&code))
}
