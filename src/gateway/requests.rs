//! All the requests that the gateway remembers: taking new ones, knowing repeats, and forgetting old ones.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    num::NonZero,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::available_parallelism,
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep},
};
use tokio_util::task::TaskTracker;

use super::{
    provider::Session,
    record::{Job, Record, Stage},
    refusal::{Code, Refusal},
    request::{Progress, Request, State},
    store::{RecordFile, Store},
    work::{Origin, Work},
};
use crate::{
    blocking::blocking,
    client::{ClientError, manifest::Mark},
    clock,
    contract::Failure,
    documents::{self, Encoding},
    ids::{self, Hash, Sha256},
    memory,
};

/// None is dropped early to make room, since a repeat of it would then make a second task.
const MAX_KEPT: usize = 100_000;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(60);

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
            let request = requests.request_for(id, &record);
            requests.index().by_id.insert(id, request.clone());
            if matches!(record.stage, Stage::Unfinished(_)) {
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
        if let Some(earlier) = self.earlier(&self.index(), id, content)? {
            return Ok(earlier);
        }
        let job = self.read(file).await?;
        let record = Record { content, stage: Stage::Unfinished(job.clone()) };
        let request = self.request_for(id, &record);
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
            request.set(Progress::Interrupted { at_ms: clock::now_ms(), cause });
            return Err(error.into());
        }
        drop(record_file);
        self.start(request.clone(), Origin::New { job: Box::new(job), arrived });
        Ok(request)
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

    async fn read(&self, file: Bytes) -> Result<Job, Refusal> {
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
            for mark in [Mark::of_content(Sha256::of(&file)), Mark::of_input(input.commitment())] {
                if forgotten.has(mark).map_err(io::Error::other)? {
                    return Err(Code::InputRefused.because(ClientError::Forgotten.to_string()));
                }
            }
            Ok(Job::new(terms.task(submitter, ids::random(), &input), &input))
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
        tokio::spawn(async move { requests.work.run(&request, origin, counted).await });
    }

    pub fn session(&self) -> Result<&Session, Refusal> {
        let waiting = || Code::NotReady.because("the gateway has yet to reach the provider's host and node");
        self.work.provider.session().ok_or_else(waiting)
    }

    /// The file goes first: until the id is free, no other request can have a file of that name.
    /// It must not be cancelled.
    pub async fn remove(&self, request: &Arc<Request>) -> io::Result<()> {
        request.file.lock().await.remove().await?;
        let mut index = self.index();
        if index.by_id.get(&request.id).is_some_and(|known| Arc::ptr_eq(known, request)) {
            index.by_id.remove(&request.id);
        }
        Ok(())
    }

    pub async fn expire_forever(&self) -> Infallible {
        loop {
            self.expire().await;
            memory::trim();
            sleep(EXPIRY_INTERVAL.min(self.keep)).await;
        }
    }

    async fn expire(&self) {
        let latest_ms = clock::now_ms().saturating_sub(clock::millis(self.keep));
        let is_due = |request: &Arc<Request>| request.state.borrow().idle_since_ms().is_some_and(|at| at <= latest_ms);
        let due: Vec<_> = self.index().by_id.values().filter(|request| is_due(request)).cloned().collect();
        for request in due {
            // An interrupted one may have been taken up meanwhile.
            if is_due(&request)
                && let Err(error) = self.remove(&request).await
            {
                tracing::warn!(request = %request.id, "cannot remove the request: {error}");
            }
        }
        let Index { by_id, abandoned } = &mut *self.index();
        abandoned.retain(|_, ids| {
            ids.retain(|id| by_id.contains_key(id));
            !ids.is_empty()
        });
    }

    fn request_for(&self, id: Hash, record: &Record) -> Arc<Request> {
        Request::new(id, record.content, State::of(&record.stage), RecordFile::new(self.store.clone(), id))
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
