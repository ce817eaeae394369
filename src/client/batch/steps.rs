//! One file of a batch, from its line in the manifest to its outcome.

use tokio_util::sync::CancellationToken;

use super::{Batch, Item};
use crate::{
    client::{
        ClientError, Fetched, Input, Outcome, Oversize, Patience, Report, Result, Terms, forget,
        manifest::{Entry, Manifest},
    },
    contract::output_commitment,
    protocol::Status,
};

impl Batch<'_> {
    /// With `keeps_place_until`, a task that nobody waits for stays in the window until it ends or that is cancelled.
    pub(super) async fn advance(&self, item: &mut Item, keeps_place_until: Option<&CancellationToken>) -> Result<()> {
        match self.take_to_outcome(item, keeps_place_until).await {
            Err(ClientError::Forgotten) => self.withdraw(item).await,
            ended => ended,
        }
    }

    /// For a file that was forgotten during this run, which may have sent it since.
    async fn withdraw(&self, item: &mut Item) -> Result<()> {
        let (front, id) = (&self.client.front, item.entry.task_id);
        if self.folder.entries()?.contains_key(&id) {
            self.folder.remove(|entry| entry.task_id == id, |_| false)?;
        }
        let patience = Patience::default();
        let can_delete = patience.retry(|| front.offer()).await?.is_some();
        if can_delete && item.entry.submitter == self.client.address() {
            patience.retry(|| forget::erase(front, id)).await?;
        }
        (item.entry.outcome, item.entry.cause) = (Some(Outcome::Forgotten), Some(ClientError::Forgotten.to_string()));
        (item.status, item.report) = (None, None);
        Ok(())
    }

    /// The manifest, unless the task's file is forgotten. `forget` marks a file before it takes this lock.
    fn manifest_for(&self, entry: &Entry) -> Result<Manifest> {
        let manifest = self.folder.lock()?;
        if self.forgotten.has_task(entry)? { Err(ClientError::Forgotten) } else { Ok(manifest) }
    }

    /// The host is asked before a task is redone: it may have failed unseen, or been retried since it failed.
    async fn take_to_outcome(&self, item: &mut Item, keeps_place_until: Option<&CancellationToken>) -> Result<()> {
        drop(self.manifest_for(&item.entry)?);
        self.follow(item).await?;
        let never_ran = item.entry.outcome.is_none() && item.entry.task_height.is_none();
        if never_ran || (item.may_redo && item.entry.has_failed()) {
            self.renew(item)?;
            self.follow(item).await?;
        }
        if let Some(all_begun) = keeps_place_until {
            self.keep_place(item, all_begun).await?;
        }
        // The task is what it was, so the manifest is not told.
        if let Some(objection) = item.objection.take().filter(|_| !item.entry.has_failed()) {
            (item.entry.outcome, item.entry.cause) = (Some(Outcome::VerificationFailed), Some(objection));
            item.report = None;
        }
        Ok(())
    }

    fn renew(&self, item: &mut Item) -> Result<()> {
        item.entry = self.new_entry(&item.source);
        (item.status, item.report, item.other_terms, item.objection, item.may_redo) = (None, None, None, None, false);
        Ok(self.manifest_for(&item.entry)?.append(std::slice::from_ref(&item.entry))?)
    }

    async fn follow(&self, item: &mut Item) -> Result<()> {
        let entry = &mut item.entry;
        if self.folder.result_path(entry).exists() {
            return self.reassess(item).await;
        }
        if (entry.submitter, entry.executor) == (self.client.address(), self.terms.executor) {
            return self.ask_host(item).await;
        }
        // The manifest is not told, since the result may still be had with the task's own host and key.
        if !entry.has_failed() {
            let cause = "the task has another host or key than this run; --redo makes a new one";
            (entry.outcome, entry.cause) = (Some(Outcome::ResultExpired), Some(cause.into()));
        }
        Ok(())
    }

    /// The terms of the item's task, and the file's text as those take it.
    fn terms_and_input(&self, item: &Item) -> (Terms, Input) {
        let input = &item.source.input;
        match &item.other_terms {
            Some(terms) => {
                (terms.clone(), terms.input(&input.text, Oversize::Truncate).unwrap_or_else(|_| input.clone()))
            }
            None => (self.terms.clone(), input.clone()),
        }
    }

    /// A saved result needs no host, which may long have deleted its own copy.
    async fn reassess(&self, item: &mut Item) -> Result<()> {
        let entry = &item.entry;
        let saved = self.folder.result(entry)?;
        let needs_check = match entry.output_commitment.filter(|_| entry.has_verified()) {
            Some(verified) => verified != output_commitment(&saved),
            None => self.wait,
        };
        if !needs_check {
            return Ok(());
        }
        let ((terms, input), saved) = (self.terms_and_input(item), Fetched::Result(saved.into()));
        let report =
            self.client.assess(&terms, entry.task_id, &input, entry.into(), saved, entry.was_flagged()).await?;
        self.conclude(item, report)
    }

    async fn ask_host(&self, item: &mut Item) -> Result<()> {
        let Some(status) = self.deliver(item).await? else {
            if item.entry.task_height.is_some() && !item.entry.has_failed() {
                self.record(&mut item.entry, Outcome::ResultExpired, Some("the host no longer knows the task".into()))?;
            }
            return Ok(());
        };
        let entry = &mut item.entry;
        entry.task_height = Some(status.task_height);
        let retried = entry.outcome == Some(Outcome::TaskFailed) && !status.gave_up();
        if entry.outcome.is_none() || retried {
            self.record(entry, Outcome::Registered, None)?;
        }
        let collects = self.wait || status.gave_up() || (item.may_redo && status.is_final());
        if !collects {
            item.status = Some(status);
        } else if let Some(report) = self.collect(item, status).await? {
            self.conclude(item, report)?;
        }
        Ok(())
    }

    /// `None` if the host does not have the task, and is not to get it.
    async fn deliver(&self, item: &Item) -> Result<Option<Status>> {
        let (task, input) = (item.entry.task(), &item.source.input);
        // A text that another release read from the file cannot be sent again.
        let can_be_sent = item.other_terms.is_none() && task.input_commitment == input.commitment();
        match item.entry.task_height {
            _ if !can_be_sent || item.entry.is_finished() => self.client.held(&task).await,
            Some(_) => self.client.redeliver(&task, input).await,
            None => self.client.deliver(&task, input).await.map(Some),
        }
    }

    /// Follows the task to its end, and saves its result or records that the host gave up.
    async fn collect(&self, item: &mut Item, status: Status) -> Result<Option<Report>> {
        let (terms, input) = self.terms_and_input(item);
        let (task, was_flagged) = (item.entry.task(), item.entry.was_flagged());
        let (status, report) = self.client.collect(&terms, &task, &input, status, was_flagged).await?;
        (item.entry.reader_revision, item.entry.trail) = (status.reader_revision, status.trail.clone());
        if status.gave_up() {
            self.record(&mut item.entry, Outcome::TaskFailed, Some(status.failure()))?;
        }
        if let Some(result) = report.as_ref().and_then(|report| report.result.as_ref()) {
            let _manifest = self.manifest_for(&item.entry)?;
            self.folder.save_result(&item.entry, result)?;
        }
        item.status = Some(status);
        Ok(report)
    }

    /// The result of a task that ends meanwhile is saved for `--wait` to judge, since the host may drop it before
    /// the batch's last task is sent.
    async fn keep_place(&self, item: &mut Item, all_begun: &CancellationToken) -> Result<()> {
        let is_under_way = item.outcome() == Outcome::Registered && !all_begun.is_cancelled();
        let Some(status) = item.status.clone().filter(|_| is_under_way) else { return Ok(()) };
        let task = item.entry.task();
        let ended = all_begun.run_until_cancelled(self.client.wait(&task, &item.source.input, status)).await;
        let Some(status) = ended.transpose()? else { return Ok(()) };
        match self.collect(item, status).await? {
            Some(report) if report.result.is_none() => self.conclude(item, report),
            Some(report) => {
                item.entry.receipt_height = report.receipt_height;
                self.record(&mut item.entry, Outcome::Registered, None)
            }
            None => Ok(()),
        }
    }

    fn conclude(&self, item: &mut Item, report: Report) -> Result<()> {
        let (entry, report) = (&mut item.entry, item.report.insert(report));
        (entry.task_height, entry.receipt_height) = (Some(report.task_height), report.receipt_height);
        entry.output_commitment = report.result.as_deref().map(output_commitment);
        self.record(entry, report.outcome, report.fault())
    }

    fn record(&self, entry: &mut Entry, outcome: Outcome, cause: Option<String>) -> Result<()> {
        entry.once_flagged = entry.was_flagged() && outcome != Outcome::Verified;
        (entry.outcome, entry.cause) = (Some(outcome), cause);
        Ok(self.manifest_for(entry)?.append(std::slice::from_ref(entry))?)
    }
}
