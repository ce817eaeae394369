//! The operator's requests, and the one function that answers them.

use std::{collections::BTreeSet, pin::pin, sync::Arc};

use anyhow::bail;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio::{
    net::UnixStream,
    sync::{broadcast::error::RecvError, mpsc},
};

use super::{
    reload::{self, ReloadMode, ReloadRequest},
    usage,
    view::{self, Action, Detail, Jobs, Moment, TaskView},
    wire::{self, Frame, Greeting, PROTOCOL, Writer},
};
use crate::{
    actors::Context,
    id_prefix::{NAMED_CANDIDATES, Prefix},
    ids::TaskId,
    journal::{self, Change, Filter, Journal, Pin, State, Tally, Task},
};

/// How many tasks are read, or changed, at a time.
const PAGE: usize = 256;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// A [`TaskView`] per task, newest first.
    List { filter: Filter, limit: usize },
    /// The [`Detail`] of the task with this id prefix.
    Show(String),
    /// One list: the first few addresses that begin so and have a task.
    Submitters(Prefix),
    /// The [`usage::Report`].
    Usage(usage::Query),
    /// Up to `backlog` recent [`Moment`]s and then, from a running host, each new one.
    Tail { since_ms: u64, backlog: usize },
    /// The [`Findings`](journal::Findings) of a check of everything.
    Check,
    /// The [`Piece`](journal::Piece)s of an export.
    Export,
    /// An [`Outcome`] per task.
    Act(Action, Selection),
    /// The [`Status`].
    Status,
    /// The [`DrainWait`], again whenever it changes, until the host exits.
    Drain,
    /// The id of each parked task that needs the present pin to be retried.
    Strandable,
    /// What was [`Reloaded`](super::Reloaded).
    Reload(ReloadMode),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// By id prefix. Nothing is done unless each names one task.
    Ids(Vec<String>),
    Matching(Filter),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub task_id: TaskId,
    /// The state that the task is now in.
    pub state: State,
    /// Why the action was not possible.
    pub refused: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub unfinished: usize,
    pub parked: u64,
    pub pin: Option<Pin>,
    /// Whether a running host can be asked to reload.
    #[serde(default)]
    pub can_reload: bool,
    /// Why a running host is not ready.
    pub problems: Vec<String>,
    /// What will keep a running host from being ready.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Whether the chain has yet to be read again, after a loss of blocks or an import. Tasks may come back then.
    #[serde(default)]
    pub reconciling: bool,
}

/// What a drain is waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum DrainWait {
    Tasks(usize),
    Node { blocks_behind: u64, unfinished: usize },
}

pub(super) enum Subject {
    Running(Arc<Context>, Option<mpsc::Sender<ReloadRequest>>),
    Stopped(Journal),
}

impl Subject {
    pub async fn converse(self, stream: UnixStream) {
        let (mut reader, mut out) = wire::split(stream);
        let exchange = async {
            out.send(Greeting { protocol: PROTOCOL }).await?;
            let request = reader.receive().await?;
            tokio::select! {
                answered = self.answer(request, &mut out) => answered,
                () = reader.closed() => Ok(()),
            }
        };
        let last = exchange.await.map_or_else(|error| Frame::<()>::Failed(format!("{error:#}")), |()| Frame::Done);
        drop(self);
        // Fails only if the client has gone.
        let _ = out.send(last).await;
    }

    async fn answer(&self, request: Request, out: &mut Writer) -> anyhow::Result<()> {
        let (journal, host, reloads) = match self {
            Self::Running(context, reloads) => (&context.journal, Some(&**context), reloads.as_ref()),
            Self::Stopped(journal) => (journal, None, None),
        };
        match (request, host) {
            (Request::List { filter, limit }, _) => list(journal, filter, limit, out).await,
            (Request::Show(prefix), _) => out.item(Detail::read(journal, view::find(journal, &prefix)?)?).await,
            (Request::Submitters(prefix), _) => out.item(journal.submitters(prefix.range(), NAMED_CANDIDATES)?).await,
            (Request::Usage(query), _) => {
                let journal = journal.clone();
                out.item(tokio::task::spawn_blocking(move || usage::report(&journal, &query)).await??).await
            }
            (Request::Tail { since_ms, backlog }, _) => tail(journal, since_ms, backlog, host.is_some(), out).await,
            (Request::Check, _) => out.item(journal.check().await?).await,
            (Request::Export, _) => export(journal, out).await,
            (Request::Act(action, selection), _) => act(journal, action, selection, out).await,
            (Request::Status, _) => out.item(status(journal, host, reloads.is_some())?).await,
            (Request::Drain, Some(host)) => drain(host, out).await,
            (Request::Drain, None) => bail!("no host is running on this data folder, so there is nothing to drain"),
            (Request::Strandable, _) => strandable(journal, out).await,
            (Request::Reload(mode), Some(_)) => out.item(reload::ask(reloads, mode).await?).await,
            (Request::Reload(_), None) => {
                bail!("no host is running on this data folder; one reads the file at its start")
            }
        }
    }
}

fn status(journal: &Journal, host: Option<&Context>, can_reload: bool) -> Result<Status, journal::Error> {
    Ok(Status {
        running: host.is_some(),
        unfinished: journal.unfinished(|tasks| tasks.len()),
        parked: journal.meta::<Tally>()?.unwrap_or_default().of(State::Parked),
        pin: journal.meta()?,
        can_reload,
        reconciling: journal.meta::<journal::Cursor>()?.is_some_and(|cursor| cursor.reconciling),
        problems: host.map(|host| host.health.read(super::web::obstacles)).unwrap_or_default(),
        warnings: host.map(|host| host.health.read(super::web::warnings)).unwrap_or_default(),
    })
}

/// The next tasks that match, newest first. Moves the filter past them.
fn next_page(journal: &Journal, filter: &mut Filter, limit: usize) -> Result<Option<Vec<Task>>, journal::Error> {
    let page = journal.list(filter, limit.min(PAGE))?;
    filter.before = page.last().map(Task::position);
    Ok(filter.before.map(|_| page))
}

async fn list(journal: &Journal, mut filter: Filter, mut limit: usize, out: &mut Writer) -> anyhow::Result<()> {
    let jobs = Jobs::read(journal)?;
    while let Some(tasks) = next_page(journal, &mut filter, limit)? {
        limit -= tasks.len();
        for task in &tasks {
            out.item(TaskView::new(task, &jobs)).await?;
        }
    }
    Ok(())
}

async fn tail(journal: &Journal, since_ms: u64, backlog: usize, follow: bool, out: &mut Writer) -> anyhow::Result<()> {
    // Subscribed first, so that nothing falls between the backlog and what follows it.
    let mut entries = journal.follow();
    let recent = recent(journal, since_ms, backlog)?;
    for moment in &recent {
        out.item(moment).await?;
    }
    if !follow {
        return Ok(());
    }
    loop {
        out.flush().await?;
        match entries.recv().await.map(|entry| Moment::from(&entry)) {
            Ok(moment) if recent.contains(&moment) => {}
            Ok(moment) => out.item(moment).await?,
            Err(RecvError::Lagged(missed)) => {
                let text = format!("{missed} records are not shown, because the reader was too slow");
                out.item(Moment { at_ms: journal.now_ms(), task_id: None, event: "lagged".into(), text }).await?;
            }
            Err(RecvError::Closed) => return Ok(()),
        }
    }
}

/// The last records of the host, of the unfinished tasks and of the newest ones.
fn recent(journal: &Journal, since_ms: u64, limit: usize) -> Result<Vec<Moment>, journal::Error> {
    let mut ids: BTreeSet<_> = journal.list(&Filter::default(), limit)?.iter().map(|task| task.id).collect();
    journal.unfinished(|tasks| ids.extend(tasks.keys()));
    let mut moments = Moment::of_host(journal, since_ms..u64::MAX, limit)?;
    for id in ids {
        moments.extend(journal.history(id)?.iter().flat_map(Moment::of_task).filter(|moment| moment.at_ms >= since_ms));
    }
    moments.sort_by_key(|moment| moment.at_ms);
    Ok(moments.split_off(moments.len().saturating_sub(limit)))
}

async fn export(journal: &Journal, out: &mut Writer) -> anyhow::Result<()> {
    let mut pieces = pin!(journal.export());
    while let Some(piece) = pieces.try_next().await? {
        out.item(piece).await?;
    }
    Ok(())
}

async fn act(journal: &Journal, action: Action, selection: Selection, out: &mut Writer) -> anyhow::Result<()> {
    match selection {
        Selection::Ids(prefixes) => {
            let ids = prefixes.iter().map(|prefix| view::find(journal, prefix)).collect::<Result<BTreeSet<_>, _>>()?;
            action.apply(journal, ids.into_iter().collect(), out).await
        }
        Selection::Matching(mut filter) => {
            while let Some(tasks) = next_page(journal, &mut filter, PAGE)? {
                action.apply(journal, tasks.iter().map(|task| task.id).collect(), out).await?;
            }
            Ok(())
        }
    }
}

impl Action {
    /// The journal judges each event, and the Scheduler stops an attempt whose task has moved on.
    async fn apply(self, journal: &Journal, ids: Vec<TaskId>, out: &mut Writer) -> anyhow::Result<()> {
        let verdicts = journal.write(ids.iter().map(|id| Change::Event(*id, self.event())).collect()).await?;
        for (task_id, verdict) in ids.into_iter().zip(verdicts) {
            let (state, refused) = match verdict {
                Ok(task) => (task.state, None),
                Err(journal::Error::Illegal(illegal)) => {
                    (illegal.state, journal.task(task_id)?.map(|task| self.refusal(&task)))
                }
                Err(error) => bail!(error),
            };
            out.item(Outcome { task_id, state, refused }).await?;
        }
        Ok(())
    }

    fn refusal(self, task: &Task) -> String {
        match (self, task.state) {
            (Self::Retry, State::Parked) if task.height.is_none() => "the chain no longer holds it".into(),
            (Self::Retry, State::Parked) if task.result_is_gone() => "its result has been deleted".into(),
            (Self::Retry, State::Parked) => "its input has expired".into(),
            (Self::Retry, state) => format!("it is {state}, not parked"),
            (Self::Cancel, _) if task.result.is_some() => "its result is already committed".into(),
            (Self::Cancel, State::Seen) => "it has no input here yet".into(),
            (Self::Cancel, state) => format!("it is already {state}"),
        }
    }
}

async fn strandable(journal: &Journal, out: &mut Writer) -> anyhow::Result<()> {
    for task in journal.parked_with_payload()? {
        out.item(task.id).await?;
    }
    Ok(())
}

async fn drain(host: &Context, out: &mut Writer) -> anyhow::Result<()> {
    let (mut entries, mut told) = (host.journal.follow(), None);
    host.drain().await;
    loop {
        let unfinished = host.journal.unfinished(|tasks| tasks.len());
        let wait = match host.chain_view.lag() {
            Some(blocks_behind) => DrainWait::Node { blocks_behind, unfinished },
            None => DrainWait::Tasks(unfinished),
        };
        if told.replace(wait) != Some(wait) {
            out.send(Frame::Item(wait)).await?;
        }
        // Any record is a reason to count again, and so is having missed some. A lag leaves none.
        let _ = tokio::time::timeout(host.settings.get().chain_poll, entries.recv()).await;
    }
}
