//! The journal's one writer. Requests that wait together share a commit, and so an fsync.

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    sync::{Arc, PoisonError},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};

use super::{
    Batch, Entry, Error, Event, Forgotten, History, HostEvent, JournalState, Meta, Pin, Record, Tally, Task,
    layout::{self, host_key, index_keys, meta_key, task_key},
};
use crate::{
    ids::TaskId,
    vault::{Kind, Payload},
};

const REQUESTS_PER_COMMIT: usize = 256;
const RECOVERY_INTERVAL: Duration = Duration::from_secs(2);
/// More than any payload, so that a disk which passes the test has room for one.
const RECOVERY_TEST_BYTES: usize = 64 << 10;

pub enum Change {
    Event(TaskId, Event),
    Host(HostEvent),
    /// Made by [`Change::meta`].
    Meta(&'static str, Vec<u8>),
    /// Drops a task's history, unless it has moved on from this version.
    Forget(TaskId, u32),
    /// Drops up to a thousand host records from before this time.
    ForgetHostBefore(u64),
    /// Puts back a task as it was exported.
    Restore(Box<History>),
    /// Puts back a host record as it was exported.
    RestoreHost(Record<HostEvent>),
}

impl Change {
    pub fn meta<M: Meta>(value: &M) -> Self {
        Self::Meta(M::NAME, serde_json::to_vec(value).expect("meta values are plain data"))
    }
}

type Verdicts = Vec<Result<Task, Error>>;

pub(super) struct Request {
    pub changes: Vec<Change>,
    pub reply: oneshot::Sender<Result<Verdicts, Error>>,
}

pub(super) async fn run(shared: Arc<JournalState>, mut queue: mpsc::Receiver<Request>) {
    let mut host_counter = 0;
    let mut recovery = tokio::time::interval(RECOVERY_INTERVAL);
    recovery.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let mut requests = Vec::new();
        tokio::select! {
            biased;
            _ = recovery.tick() => drop(contained(&shared, recover(&shared).map(Ok)).await),
            count = queue.recv_many(&mut requests, REQUESTS_PER_COMMIT) => {
                if count == 0 {
                    return;
                }
                let (changes, replies): (Vec<_>, Vec<_>) = requests.into_iter().map(|r| (r.changes, r.reply)).unzip();
                match contained(&shared, commit(&shared, changes, &mut host_counter)).await {
                    Ok(verdicts) => replies.into_iter().zip(verdicts).for_each(|(reply, own)| _ = reply.send(Ok(own))),
                    Err(error) => replies.into_iter().for_each(|reply| _ = reply.send(Err(error.clone()))),
                }
            }
        }
    }
}

/// A panic in the store is a disk fault like any other: the writer must outlive it.
async fn contained<T>(shared: &JournalState, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| Err(shared.fail("the store panicked")))
}

async fn commit(
    shared: &JournalState,
    requests: Vec<Vec<Change>>,
    host_counter: &mut u32,
) -> Result<Vec<Verdicts>, Error> {
    if let Some(fault) = shared.fault() {
        return Err(Error::Disk(fault));
    }
    let now_ms = (shared.parts.clock)();
    let mut draft =
        Draft { shared, now_ms, host_counter, batch: Batch::new(), tasks: BTreeMap::new(), entries: Vec::new() };
    let verdicts: Result<Vec<_>, _> = requests.into_iter().map(|changes| draft.add_all(changes)).collect();
    let (verdicts, batch) =
        verdicts.and_then(|verdicts| Ok((verdicts, draft.batch()?))).map_err(|error| shared.fail(error))?;
    if !batch.is_empty() {
        shared.parts.store.commit(batch).await.map_err(|error| shared.fail(error))?;
        draft.publish().await;
    }
    Ok(verdicts)
}

/// Lifts a disk fault once both the store and the vault take a write again.
async fn recover(shared: &JournalState) {
    if shared.fault().is_none() {
        return;
    }
    let test = async {
        let (store, vault) = (&shared.parts.store, &shared.parts.vault);
        store.reopen().await?;
        shared.load_unfinished()?;
        let scratch = Payload { task: TaskId::default(), kind: Kind::Input };
        let written = vault.put(scratch, vec![0; RECOVERY_TEST_BYTES]).await;
        vault.remove(scratch).await.and(written)?;
        Ok::<_, Error>(store.commit(Batch::new()).await?)
    };
    match test.await {
        Ok(()) => {
            tracing::info!("the disk works again");
            shared.set_fault(None);
        }
        Err(Error::Disk(error)) => _ = shared.fail(error),
        Err(error) => _ = shared.fail(error),
    }
}

/// A commit in the making.
struct Draft<'a> {
    shared: &'a JournalState,
    now_ms: u64,
    host_counter: &'a mut u32,
    batch: Batch,
    tasks: BTreeMap<TaskId, Edit>,
    entries: Vec<Entry>,
}

/// One task before and after the commit.
struct Edit {
    before: Option<Task>,
    after: Option<History>,
}

impl Edit {
    fn after(&self) -> Option<&Task> {
        self.after.as_ref().map(|history| &history.task)
    }
}

impl Draft<'_> {
    /// Fails as a whole only when the store cannot be read.
    fn add_all(&mut self, changes: Vec<Change>) -> Result<Verdicts, Error> {
        let mut verdicts = Vec::new();
        for change in changes {
            match change {
                Change::Event(id, event) => match self.add_event(id, event) {
                    Err(error @ Error::Disk(_)) => return Err(error),
                    verdict => verdicts.push(verdict),
                },
                Change::Host(event) => self.add_host(Record { at_ms: self.now_ms, event }),
                Change::RestoreHost(record) => self.add_host(record),
                Change::Meta(name, value) => {
                    if name == Pin::NAME {
                        self.keep_job_names()?;
                    }
                    self.batch.insert(meta_key(name), Some(value));
                }
                Change::Forget(id, version) => {
                    _ = self.edit(id)?.after.take_if(|history| history.task.version == version)
                }
                Change::ForgetHostBefore(before_ms) => {
                    let old =
                        self.shared.keys(host_key(0, 0)..host_key(before_ms, 0), super::Order::Ascending, 1000)?;
                    self.batch.extend(old.into_iter().map(|key| (key, None)));
                }
                Change::Restore(history) => {
                    let edit = self.edit(history.task.id)?;
                    edit.after = Some(*history);
                }
            }
        }
        Ok(verdicts)
    }

    fn add_event(&mut self, id: TaskId, event: Event) -> Result<Task, Error> {
        let record = Record { at_ms: self.now_ms, event };
        let slot = &mut self.edit(id)?.after;
        if slot.is_none() && !matches!(record.event, Event::Seen { .. }) {
            return Err(Error::Unknown(id));
        }
        let history = slot.get_or_insert_with(|| History { task: Task::new(id), records: Vec::new() });
        history.task.apply(&record)?;
        history.records.push(record.clone());
        let task = history.task.clone();
        self.entries.push(Entry::Task(id, record));
        Ok(task)
    }

    /// Before the pin is replaced. Names that cannot be read are no reason to refuse a write.
    fn keep_job_names(&mut self) -> Result<(), Error> {
        match self.shared.job_names() {
            Err(Error::Damaged(_)) => Ok(()),
            names => self.add_all(vec![Change::meta(&names?)]).map(drop),
        }
    }

    fn keep_account_of_forgotten(&mut self) -> Result<(), Error> {
        let gone = self.tasks.values().filter(|edit| edit.after.is_none()).filter_map(|edit| edit.before.as_ref());
        let mut gone = gone.peekable();
        if gone.peek().is_none() {
            return Ok(());
        }
        let forgotten = gone.fold(self.shared.meta::<Forgotten>()?.unwrap_or_default(), Forgotten::and);
        self.add_all(vec![Change::meta(&forgotten)]).map(drop)
    }

    fn add_host(&mut self, record: Record<HostEvent>) {
        *self.host_counter = self.host_counter.wrapping_add(1);
        self.batch.insert(host_key(record.at_ms, *self.host_counter), Some(layout::encode(&record)));
        self.entries.push(Entry::Host(record));
    }

    fn edit(&mut self, id: TaskId) -> Result<&mut Edit, Error> {
        use std::collections::btree_map::Entry::{Occupied, Vacant};
        Ok(match self.tasks.entry(id) {
            Occupied(edit) => edit.into_mut(),
            Vacant(slot) => {
                let stored = self.shared.history(id)?;
                slot.insert(Edit { before: stored.as_ref().map(|history| history.task.clone()), after: stored })
            }
        })
    }

    /// The writes: the changed tasks, and the indexes and tally that follow from them.
    fn batch(&mut self) -> Result<Batch, Error> {
        let mut batch = std::mem::take(&mut self.batch);
        self.tasks.retain(|_, edit| edit.before.as_ref() != edit.after());
        if self.tasks.is_empty() {
            return Ok(batch);
        }
        let mut tally = self.shared.meta::<Tally>()?.unwrap_or_default();
        for (id, edit) in &self.tasks {
            batch.insert(task_key(*id), edit.after.as_ref().map(History::encode));
            let [old, new] = [edit.before.as_ref(), edit.after()].map(|task| task.map(index_keys).unwrap_or_default());
            batch.extend(old.symmetric_difference(&new).map(|key| (key.clone(), new.contains(key).then(Vec::new))));
            for (task, step) in [(edit.before.as_ref(), -1), (edit.after(), 1)] {
                if let Some(count) = task.map(|task| tally.0.entry(task.state).or_default()) {
                    *count = count.saturating_add_signed(step);
                }
            }
        }
        self.add_all(vec![Change::meta(&tally)])?;
        self.keep_account_of_forgotten()?;
        batch.append(&mut self.batch);
        Ok(batch)
    }

    /// Makes a durable commit visible, and removes the payloads that its tasks let go of.
    async fn publish(self) {
        let mut released = Vec::new();
        {
            let mut unfinished = self.shared.unfinished.write().unwrap_or_else(PoisonError::into_inner);
            for (id, edit) in &self.tasks {
                unfinished.update(*id, edit.after());
                let holds = |task: Option<&Task>, kind| task.is_some_and(|task| task.holds(kind));
                let kinds = [Kind::Input, Kind::Result].into_iter();
                let let_go = kinds.filter(|kind| holds(edit.before.as_ref(), *kind) && !holds(edit.after(), *kind));
                released.extend(let_go.map(|kind| Payload { task: *id, kind }));
            }
        }
        for payload in released {
            if let Err(error) = self.shared.parts.vault.remove(payload).await {
                // The commit stands. A sweep follows every disk fault.
                self.shared.fail(format!("cannot remove {payload}: {error}"));
            }
        }
        for entry in self.entries {
            // An error only says that nobody is following.
            let _ = self.shared.entries.send(entry);
        }
    }
}
