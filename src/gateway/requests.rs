//! All the requests that the gateway remembers: taking new ones, and knowing repeats.

mod removal;

use std::{
    collections::HashMap,
    io,
    num::NonZero,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::available_parallelism,
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use tokio::{sync::Semaphore, time::Instant};
use tokio_util::task::TaskTracker;

use super::{
    job::Job,
    provider::Session,
    record::{Record, Stage},
    refusal::{Code, Refusal},
    request::{Progress, Request, State},
    store::{RecordFile, Store},
    work::{Origin, Work},
};
use crate::{
    blocking::blocking,
    client::{ClientError, forget::Trace, manifest::Mark},
    clock,
    contract::Failure,
    documents::{self, Encoding},
    ids::{self, Hash, Sha256},
};

/// None is dropped early to make room, since a repeat of it would then make a second task.
const MAX_KEPT: usize = 100_000;

pub struct Requests {
    store: Arc<Store>,
    work: Work,
    encoding: Option<&'static Encoding>,
    keep: Duration,
    max_unfinished: usize,
    index: Mutex<Index>,
    /// Only counts.
    unfinished: TaskTracker,
    /// Reading a file keeps a core busy, and may take a process of its own.
    readers: Semaphore,
}

#[derive(Default)]
struct Index {
    by_id: HashMap<Hash, Arc<Request>>,
    /// By content, the requests that have no key and whose client hung up before it learnt their URL.
    abandoned: HashMap<Hash, Vec<Hash>>,
}

impl Requests {
    /// Goes on with the unfinished requests of the store.
    pub fn resume(
        store: Arc<Store>,
        work: Work,
        encoding: Option<&'static Encoding>,
        keep: Duration,
        max_unfinished: usize,
    ) -> anyhow::Result<Arc<Self>> {
        let readers = Semaphore::new(available_parallelism().map_or(1, NonZero::get));
        let (index, unfinished) = (Mutex::default(), TaskTracker::new());
        let requests = Arc::new(Self { store, work, encoding, keep, max_unfinished, index, unfinished, readers });
        let restore = |id, record: Record| {
            let request = requests.request_for(id, record.content, State::of(&record, true));
            requests.index().by_id.insert(id, request.clone());
            if matches!(record.stage, Stage::Unfinished(_)) && !request.state().has_expired(keep) {
                requests.start(request, Origin::Resumed);
            }
        };
        requests.store.load(keep, restore).context("cannot read the gateway's requests")?;
        Ok(requests)
    }

    pub fn find(&self, id: Hash) -> Option<Arc<Request>> {
        self.index().by_id.get(&id).cloned()
    }

    /// The request that this one repeats, or else a new one. It must not be cancelled.
    pub async fn admit(self: &Arc<Self>, key: Option<&[u8]>, file: Bytes) -> Result<Arc<Request>, Refusal> {
        let arrived = Instant::now();
        let content = Hash(blake3::hash(&file).into());
        let id = match key {
            Some(key) => self.store.id_for(key),
            None => self.take_abandoned(content).unwrap_or_else(|| Hash(ids::random())),
        };
        if let Some(earlier) = self.find(id) {
            self.check_still_kept(&earlier, content).await?;
        }
        if let Some(earlier) = self.earlier(&self.index(), id, content)? {
            return Ok(earlier);
        }
        let (job, trace) = self.read(file).await?;
        let stage = Stage::Unfinished(job.clone());
        let record = Record { content, trace, accepted_ms: clock::now_ms(), interrupted_ms: None, stage };
        let request = self.request_for(id, content, State::of(&record, false));
        // Locked before any repeat can see the request, so that none is promised what is not yet written.
        let mut record_file = request.file.lock().await;
        {
            let mut index = self.index();
            if let Some(earlier) = self.earlier(&index, id, content)? {
                return Ok(earlier);
            }
            index.by_id.insert(id, request.clone());
        }
        if let Err(error) = record_file.create(record).await {
            // A repeat that has already seen the request must not read a later one's file.
            _ = record_file.remove().await;
            self.index().by_id.remove(&id);
            let cause = format!("cannot save the request: {error}");
            request.set(Progress::Interrupted { cause });
            return Err(error.into());
        }
        drop(record_file);
        self.start(request.clone(), Origin::New { job: Box::new(job), arrived });
        Ok(request)
    }

    /// Fails for a request that is on its way out, and frees the id of one that `forget` has removed.
    async fn check_still_kept(self: &Arc<Self>, earlier: &Arc<Request>, content: Hash) -> Result<(), Refusal> {
        if self.withdraw_if_forgotten(earlier)? && earlier.content == content {
            return Err(refusal_of_forgotten());
        }
        if earlier.state().is_withdrawn() {
            return Err(Code::NotReady.because("the host has yet to delete the earlier request with this key"));
        }
        // Its file was forgotten, and then allowed again before the gateway saw the mark.
        if earlier.file.lock().await.is_missing().await? {
            self.remove(earlier).await?;
        }
        Ok(())
    }

    /// `None` if there is no such request, and there is room for it.
    fn earlier(&self, index: &Index, id: Hash, content: Hash) -> Result<Option<Arc<Request>>, Refusal> {
        match index.by_id.get(&id) {
            Some(earlier) if earlier.content == content => Ok(Some(earlier.clone())),
            Some(_) => Err(Code::IdempotencyKeyReused.because("this key was sent with another file")),
            None if self.unfinished.len() >= self.max_unfinished => {
                Err(Code::TooManyRequests.because(format!("{} requests are unfinished", self.max_unfinished)))
            }
            None if index.by_id.len() >= MAX_KEPT => {
                Err(Code::TooManyRequests
                    .because(format!("{MAX_KEPT} requests are kept; delete some, or lower --keep")))
            }
            None => Ok(None),
        }
    }

    async fn read(&self, file: Bytes) -> Result<(Job, Trace), Refusal> {
        let session = self.session()?;
        let _reader = self.readers.acquire().await;
        let (terms, submitter) = (session.terms.get(), session.client.address());
        let (encoding, oversize, forgotten) = (self.encoding, self.work.oversize, self.work.forgotten.clone());
        blocking(move || {
            let refused = |failure: Failure| Code::InputRefused.because(failure.to_string());
            let text = documents::extract(&file, encoding).map_err(|error| match error {
                // The reader's process did not start, which says nothing about the file.
                documents::DocumentError::Io(error) => Refusal::from(error),
                fault => refused(fault.into()),
            })?;
            let input = terms.input(&text, oversize).map_err(refused)?;
            let task = terms.task(submitter, ids::random(), &input);
            let trace = Trace::new(Mark::of_content(Sha256::of(&file)), &task);
            if trace.is_forgotten(&forgotten).map_err(io::Error::other)? {
                return Err(refusal_of_forgotten());
            }
            Ok((Job::new(task, &input), trace))
        })
        .await
    }

    /// Lets the next keyless request for the same file take this one over.
    pub fn abandon(&self, request: &Request) {
        self.index().abandoned.entry(request.content).or_default().push(request.id);
    }

    fn take_abandoned(&self, content: Hash) -> Option<Hash> {
        self.index().abandoned.get_mut(&content)?.pop()
    }

    /// Says whether the request was interrupted.
    pub fn retry_if_interrupted(self: &Arc<Self>, request: &Arc<Request>) -> bool {
        let is_taken_up = request.take_up();
        if is_taken_up {
            self.start(request.clone(), Origin::Resumed);
        }
        is_taken_up
    }

    fn start(self: &Arc<Self>, request: Arc<Request>, origin: Origin) {
        let (requests, counted) = (self.clone(), self.unfinished.token());
        tokio::spawn(async move {
            requests.work.run(&request, origin, counted).await;
            if requests.is_unwanted(&request) {
                requests.begin_withdrawal(&request);
            }
        });
    }

    fn session(&self) -> Result<&Session, Refusal> {
        let waiting = || Code::NotReady.because("the gateway has yet to reach the provider's host and node");
        self.work.provider.session().ok_or_else(waiting)
    }

    fn request_for(&self, id: Hash, content: Hash, state: State) -> Arc<Request> {
        Request::new(id, content, state, RecordFile::new(self.store.clone(), id))
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn refusal_of_forgotten() -> Refusal {
    Code::InputRefused.because(ClientError::Forgotten.to_string())
}
