//! Takes many files through the steps, a window at a time. Every salt is on disk before its task is
//! sent, and a salt fixes the task's id, so a second run can only finish the first one's tasks.

use futures_util::{Stream, StreamExt, stream};

use super::{
    Client, ClientError, Fetched, Outcome, Report, Result, Terms, Verdict,
    earlier_tasks::EarlierTasks,
    manifest::{Entry, FORMAT, Folder},
    sources::{self, Source},
};
use crate::{
    chain::ComputeTask,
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
    /// It keeps its task, unless that failed or its result is lost.
    Redo,
}

pub struct Batch<'a> {
    pub client: &'a Client,
    pub terms: &'a Terms,
    pub folder: &'a Folder,
    pub earlier: Earlier,
    /// Whether the user asked for the profile, rather than taking the default.
    pub profile_named: bool,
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
    may_redo: bool,
}

impl Item {
    pub fn outcome(&self) -> Outcome {
        self.entry.outcome.unwrap_or(Outcome::Unfinished)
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
        let entries = if self.earlier == Earlier::Ignore { Default::default() } else { self.folder.entries()? };
        let earlier = EarlierTasks::new(entries.into_values(), self.folder, self.terms, self.profile_named);
        let (mut items, mut new) = (Vec::new(), Vec::new());
        for source in sources {
            let fresh = self.new_entry(&source);
            let kept = earlier.kept_for(&fresh);
            let may_redo = kept.is_some() && self.earlier == Earlier::Redo;
            if kept.is_none() {
                new.push(fresh.clone());
            }
            items.push(Item { source, entry: kept.unwrap_or(fresh), status: None, report: None, may_redo });
        }
        manifest.append(&new)?;
        Ok(items)
    }

    fn new_entry(&self, source: &Source) -> Entry {
        let task = self.terms.task(self.client.address(), ids::random(), &source.input);
        Entry {
            format: FORMAT,
            task_id: task.id(),
            path: sources::identity(&source.path).to_string_lossy().into_owned(),
            content_sha256: source.content_sha256,
            encoding: source.encoding.map(|encoding| encoding.name().into()),
            input_commitment: task.input_commitment,
            truncated: source.input.truncated,
            salt: Hash(task.salt),
            job_spec: self.terms.spec.digest(),
            submitter: task.submitter,
            executor: task.executor,
            task_height: None,
            receipt_height: None,
            outcome: None,
            cause: None,
        }
    }

    /// Yields each item as it ends, with the error that kept it from an outcome, if any.
    pub fn run(&self, items: Vec<Item>, window: usize) -> impl Stream<Item = (Item, Result<()>)> {
        let advance = move |mut item: Item| async move {
            let ended = self.advance(&mut item).await;
            if let Err(error) = &ended {
                (item.entry.outcome, item.entry.cause) = (None, Some(error.to_string()));
            }
            (item, ended)
        };
        stream::iter(items).map(advance).buffer_unordered(window)
    }

    /// The host is asked before a task is redone: it may have failed unseen, or been retried since it failed.
    async fn advance(&self, item: &mut Item) -> Result<()> {
        self.follow(item).await?;
        if item.may_redo && failed(&item.entry) {
            (item.entry, item.report, item.may_redo) = (self.new_entry(&item.source), None, false);
            self.folder.lock()?.append(std::slice::from_ref(&item.entry))?;
            self.follow(item).await?;
        }
        Ok(())
    }

    async fn follow(&self, item: &mut Item) -> Result<()> {
        if self.folder.result_path(&item.entry).exists() {
            self.reassess(item).await
        } else {
            self.ask_host(item).await
        }
    }

    /// A saved result needs no host, which may long have deleted its own copy.
    async fn reassess(&self, item: &mut Item) -> Result<()> {
        let Item { source: Source { input, .. }, entry, .. } = &*item;
        if !self.wait || matches!(entry.outcome, Some(Outcome::Verified | Outcome::ContentFlagged)) {
            return Ok(());
        }
        let saved = Fetched::Result(self.folder.result(entry)?.into());
        let report = self.client.assess(self.terms, entry.task_id, input, entry.into(), saved).await?;
        Ok(self.conclude(item, report)?)
    }

    async fn ask_host(&self, item: &mut Item) -> Result<()> {
        let Item { source: Source { input, .. }, entry, .. } = item;
        let input_commitment = entry.input_commitment;
        let task = ComputeTask { input_commitment, ..self.terms.task(entry.submitter, entry.salt.0, input) };
        let status = match entry.task_height {
            // Another release read the file, and its text cannot be sent again.
            _ if input_commitment != input.commitment() => self.client.held(&task).await?,
            Some(_) => self.client.redeliver(&task, input).await?,
            None => Some(self.client.deliver(&task, input).await?),
        };
        let Some(mut status) = status else {
            if !failed(entry) {
                self.record(entry, Outcome::ResultExpired, Some("the host no longer knows the task".into()))?;
            }
            return Ok(());
        };
        entry.task_height = Some(status.task_height);
        let retried = entry.outcome == Some(Outcome::TaskFailed) && !status.gave_up();
        if entry.outcome.is_none() || retried {
            self.record(entry, Outcome::Registered, None)?;
        }
        let mut report = None;
        if self.wait || (item.may_redo && status.is_final()) {
            (status, report) = self.client.collect(self.terms, &task, input, status).await?;
        }
        if status.gave_up() {
            self.record(entry, Outcome::TaskFailed, Some(status.failure()))?;
        } else if let Some(report) = report {
            if let Some(result) = &report.result {
                self.folder.save_result(entry, result)?;
            }
            self.conclude(item, report)?;
        }
        item.status = Some(status);
        Ok(())
    }

    fn conclude(&self, item: &mut Item, report: Report) -> anyhow::Result<()> {
        let report = item.report.insert(report);
        (item.entry.task_height, item.entry.receipt_height) = (Some(report.task_height), report.receipt_height);
        self.record(&mut item.entry, report.outcome, fault(report))
    }

    fn record(&self, entry: &mut Entry, outcome: Outcome, cause: Option<String>) -> anyhow::Result<()> {
        (entry.outcome, entry.cause) = (Some(outcome), cause);
        self.folder.lock()?.append(std::slice::from_ref(entry))
    }
}

/// Whether every later file would meet the same error, so that going on would only waste tasks.
pub fn stops_batch(error: &ClientError) -> bool {
    use crate::protocol::ErrorCode::*;
    let own = [InputTooLarge, InvalidInputFormat, InternalError, RegistrationFailed, ResultUnavailable, ResultTooLarge];
    let concerns_own_blocks = matches!(error, ClientError::Absent(_) | ClientError::NodeBehind { .. });
    !concerns_own_blocks && !error.code().is_some_and(|code| own.contains(&code))
}

fn failed(entry: &Entry) -> bool {
    use Outcome::*;
    matches!(entry.outcome, Some(TaskFailed | ResultExpired | VerificationFailed | SchemaFailed))
}

/// The reason of the first check that found something wrong or missing.
fn fault(report: &Report) -> Option<String> {
    let mut checks = report.checks.named().into_iter().map(|(_, check)| check);
    checks.find(|check| matches!(check.status, Verdict::Failed | Verdict::NotFound)).map(|check| check.reason.clone())
}
