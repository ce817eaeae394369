//! Reads the whole journal and vault, and says what in them does not agree. It changes nothing, and
//! the host may go on working meanwhile.

use std::{
    collections::BTreeMap,
    ops::{ControlFlow, Range},
};

use serde::{Deserialize, Serialize};
use strum::VariantArray;
use tokio::task::coop::consume_budget;

use super::{
    Cursor, Error, History, HostEvent, Journal, Meta, Order, Pin, Record, State, Tally,
    layout::{Facet, decode_host, host_key, index_keys, meta_key, position, task_keys},
};
use crate::{ids::TaskId, vault::Kind};

const KEYS_PER_READ: usize = 256;
/// Further problems are only counted.
const NAMED_PROBLEMS: usize = 100;

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub tasks: u64,
    pub payloads: u64,
    pub problem_count: u64,
    pub problems: Vec<String>,
}

impl Findings {
    /// Damage is a finding. Any other error ends the check.
    fn note<T>(&mut self, checked: Result<T, Error>) -> Result<(), Error> {
        let Err(Error::Damaged(how)) = checked else { return checked.map(drop) };
        self.problem_count += 1;
        if self.problems.len() < NAMED_PROBLEMS {
            self.problems.push(how);
        }
        Ok(())
    }
}

/// A task and the payloads that it holds, as they were at one moment.
pub(super) struct Whole {
    pub history: History,
    pub payloads: BTreeMap<Kind, Vec<u8>>,
    /// Names a payload that it should hold and does not.
    pub loss: Option<Error>,
}

impl Journal {
    pub async fn check(&self) -> Result<Findings, Error> {
        let mut findings = Findings::default();
        for id in self.all_ids() {
            let checked = self.check_task(id?).await;
            findings.tasks += 1;
            findings.payloads += checked.as_ref().unwrap_or(&0);
            findings.note(checked)?;
            consume_budget().await;
        }
        for key in self.walk(b"i".to_vec()..b"j".to_vec()) {
            findings.note(self.check_index_entry(&key?))?;
            consume_budget().await;
        }
        for record in self.all_host_records() {
            findings.note(record)?;
        }
        findings.note(self.meta::<Cursor>())?;
        findings.note(self.meta::<Pin>())?;
        findings.note(self.check_tally())?;
        Ok(findings)
    }

    /// Gives the number of its payloads.
    async fn check_task(&self, id: TaskId) -> Result<u64, Error> {
        let Some(Whole { history, payloads, loss }) = self.whole(id).await? else { return Ok(0) };
        for key in index_keys(&history.task) {
            if self.shared.parts.store.get(&key)?.is_none() && self.is_current(&history)? {
                return Err(Error::Damaged(format!("task {id}: an index lacks it")));
            }
        }
        loss.map_or(Ok(payloads.len() as u64), Err)
    }

    fn check_index_entry(&self, key: &[u8]) -> Result<(), Error> {
        let id = position(key).1;
        let history = match self.history(id) {
            // Already reported with the task.
            Err(Error::Damaged(_)) => return Ok(()),
            history => history?,
        };
        if history.as_ref().is_some_and(|history| index_keys(&history.task).contains(key)) {
            return Ok(());
        }
        let stray = self.shared.parts.store.get(key)?.is_some() && self.history(id)? == history;
        if stray {
            Err(Error::Damaged(format!("task {id}: an index entry does not match its records")))
        } else {
            Ok(())
        }
    }

    /// The state indexes and the tally are read in one scan, so that no commit comes between them.
    fn check_tally(&self) -> Result<(), Error> {
        let index = |state| Facet::State(state).key((0, TaskId::default()));
        let tally_key = meta_key(Tally::NAME);
        let (mut counted, mut stored) = (BTreeMap::<State, u64>::new(), Some(Tally::default()));
        let starts: Vec<_> = State::VARIANTS.iter().map(|state| (index(*state), *state)).collect();
        let end = Facet::State(starts[starts.len() - 1].1).key((u64::MAX, TaskId::default()));
        let keys = index(State::Seen)..[&tally_key[..], &[0]].concat();
        self.shared.parts.store.scan(keys, Order::Ascending, &mut |key, value| {
            if key == tally_key {
                stored = serde_json::from_slice(value).ok();
            } else if let Some((_, state)) = starts.iter().rfind(|(start, _)| (&start[..]..&end[..]).contains(&key)) {
                *counted.entry(*state).or_default() += 1;
            }
            ControlFlow::Continue(())
        })?;
        let counted = Tally(counted);
        let agrees = stored.is_some_and(|stored| State::VARIANTS.iter().all(|s| stored.of(*s) == counted.of(*s)));
        if agrees { Ok(()) } else { Err(Error::Damaged("the tally of states does not match the tasks".into())) }
    }

    /// Proves the records against their hash chain, and the payloads against their commitments.
    pub(super) async fn whole(&self, id: TaskId) -> Result<Option<Whole>, Error> {
        // A task that lets go of a payload while it is being read is read again; it has only two to let go of.
        'task: while let Some(history) = self.history(id)? {
            let (mut payloads, mut loss) = (BTreeMap::new(), None);
            for kind in [Kind::Input, Kind::Result].into_iter().filter(|kind| history.task.holds(*kind)) {
                match self.read(&history.task, kind).await {
                    Err(Error::Payload(_)) if !self.is_current(&history)? => continue 'task,
                    Err(lost @ Error::Payload(_)) => loss = Some(Error::Damaged(format!("task {id}: {lost}"))),
                    content => _ = payloads.insert(kind, content?),
                }
            }
            return Ok(Some(Whole { history, payloads, loss }));
        }
        Ok(None)
    }

    fn is_current(&self, history: &History) -> Result<bool, Error> {
        Ok(self.history(history.task.id)?.is_some_and(|now| now.task.version == history.task.version))
    }

    pub(super) fn all_ids(&self) -> impl Iterator<Item = Result<TaskId, Error>> {
        self.walk(task_keys(TaskId::default(), TaskId([0xff; 32]))).map(|key| Ok(position(&key?).1))
    }

    /// Oldest first.
    pub(super) fn all_host_records(&self) -> impl Iterator<Item = Result<Record<HostEvent>, Error>> {
        let read =
            |key: Result<Vec<u8>, Error>| self.shared.parts.store.get(&key?)?.as_deref().map(decode_host).transpose();
        self.walk(host_key(0, 0)..host_key(u64::MAX, 0)).map(read).filter_map(Result::transpose)
    }

    /// Every key of a range, read a few at a time so that the writer is never kept waiting.
    fn walk(&self, keys: Range<Vec<u8>>) -> impl Iterator<Item = Result<Vec<u8>, Error>> {
        let mut rest = Some(keys);
        let pages = std::iter::from_fn(move || {
            let keys = rest.take()?;
            Some(match self.shared.keys(keys.clone(), Order::Ascending, KEYS_PER_READ) {
                Ok(page) => {
                    rest = page.last().map(|last| [last, &[0][..]].concat()..keys.end);
                    page.into_iter().map(Ok).collect()
                }
                // Not as damage, which a caller may pass over: nothing is known of the keys that follow.
                Err(error) => vec![Err(Error::Disk(error.to_string()))],
            })
        });
        pages.flatten()
    }
}
