//! How the journal lies in its store. Integers in keys are big-endian, so keys sort by them.
//!
//! | Key | Value |
//! |---|---|
//! | `m` name | JSON: format, tally, cursor, pin and the like |
//! | `t` task id | the task's records, then the last link of their hash chain |
//! | `i` facet, time, task id | nothing: an index entry |
//! | `h` time, counter | a host record |

use std::{collections::BTreeSet, ops::Range};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Error, HostEvent, Record, State, Task};
use crate::{
    contract::Code,
    ids::{Address, Hash, TaskId, blake3_of},
};

/// A task with the records that it was replayed from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub task: Task,
    pub records: Vec<Record>,
}

impl History {
    pub fn replay(id: TaskId, records: Vec<Record>) -> Result<Self, Error> {
        let mut task = Task::new(id);
        for record in &records {
            task.apply(record).map_err(|illegal| Error::Damaged(format!("task {id}: {illegal}")))?;
        }
        Ok(Self { task, records })
    }

    pub(super) fn decode(id: TaskId, bytes: &[u8]) -> Result<Self, Error> {
        match postcard::from_bytes::<(Vec<Record>, Hash)>(bytes) {
            Ok((records, link)) if link == last_link(id, &records) => Self::replay(id, records),
            _ => Err(Error::Damaged(format!("task {id}: its records do not match their hash chain"))),
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        encode(&(&self.records, last_link(self.task.id, &self.records)))
    }
}

/// Each link hashes the one before it and a record. The first link is the task's id.
pub(super) fn last_link(id: TaskId, records: &[Record]) -> Hash {
    Hash(records.iter().fold(id.0, |link, record| blake3_of(&[&link, &encode(record)])))
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("records have no map or sequence of unknown length")
}

pub(super) fn decode_host(bytes: &[u8]) -> Result<Record<HostEvent>, Error> {
    postcard::from_bytes(bytes).map_err(|_| Error::Damaged("a host record is unreadable".into()))
}

/// A single value that belongs to the data folder as a whole.
pub trait Meta: Serialize + DeserializeOwned {
    const NAME: &'static str;
}

pub(super) fn meta_key(name: &str) -> Vec<u8> {
    [b"m", name.as_bytes()].concat()
}

pub(super) fn task_key(id: TaskId) -> Vec<u8> {
    [&b"t"[..], &id.0].concat()
}

/// The keys of the tasks whose ids lie from `first` to `last`, both included.
pub(super) fn task_keys(first: TaskId, last: TaskId) -> Range<Vec<u8>> {
    task_key(first)..[task_key(last), vec![0]].concat()
}

pub(super) fn host_key(at_ms: u64, counter: u32) -> Vec<u8> {
    [&b"h"[..], &at_ms.to_be_bytes(), &counter.to_be_bytes()].concat()
}

/// Where a task stands in an index: a time, and its id to break ties.
pub type Position = (u64, TaskId);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Facet {
    State(State),
    Submitter(Address),
    Code(Code),
    /// Tasks with a payload that will expire. Its time is when retention began; the others' is when the task was seen.
    Retained,
}

impl Facet {
    pub fn key(self, (time_ms, id): Position) -> Vec<u8> {
        let facet = match self {
            Self::State(state) => vec![b's', state as u8],
            Self::Submitter(address) => [&b"u"[..], &address.0].concat(),
            Self::Code(code) => vec![b'c', code as u8],
            Self::Retained => vec![b'r'],
        };
        [&b"i"[..], &facet, &time_ms.to_be_bytes(), &id.0].concat()
    }
}

/// The position at the end of an index key. A task key ends the same way, with no time.
pub(super) fn position(key: &[u8]) -> Position {
    let (rest, id) = key.split_last_chunk().unwrap_or((&[], &[0; 32]));
    (rest.last_chunk().map_or(0, |time| u64::from_be_bytes(*time)), TaskId(*id))
}

/// The submitter in a key of the index by submitter.
pub(super) fn submitter(key: &[u8]) -> Option<Address> {
    key.strip_prefix(b"iu")?.first_chunk().copied().map(Address)
}

pub(super) fn index_keys(task: &Task) -> BTreeSet<Vec<u8>> {
    let codes = task.failures().map(|failure| Facet::Code(failure.code));
    let by_arrival = codes.chain([Facet::State(task.state), Facet::Submitter(task.submitter)]);
    let retained = task.retained_since_ms().map(|since_ms| Facet::Retained.key((since_ms, task.id)));
    by_arrival.map(|facet| facet.key((task.seen_at_ms, task.id))).chain(retained).collect()
}
