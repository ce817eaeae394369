//! Reading the journal. A listing walks an index, so its cost follows its length, not the journal's.

use std::{
    ops::{ControlFlow, Range, RangeInclusive},
    sync::PoisonError,
};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Error, Forgotten, History, HostEvent, JobNames, Journal, JournalState, Meta, Order, Pin, Position, Record, State,
    Task, Unfinished,
    layout::{Facet, decode_host, host_key, meta_key, position, submitter, task_key, task_keys},
};
use crate::{
    contract::Code,
    ids::{Address, TaskId},
};

/// How many keys are read under one hold of the store's lock.
const PAGE: usize = 256;

/// Which tasks to list. Times are when a task was first seen on chain.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub state: Option<State>,
    /// The code of any of its failures.
    pub code: Option<Code>,
    /// Only tasks that have failed at some time, with any code.
    #[serde(default)]
    pub failed: bool,
    pub submitter: Option<Address>,
    pub since_ms: Option<u64>,
    /// Only tasks before this position: the end of a time span, or the last task of the page before.
    pub before: Option<Position>,
}

impl Filter {
    pub fn seen_in(span_ms: Range<u64>) -> Self {
        Self { since_ms: Some(span_ms.start), before: Some((span_ms.end, TaskId::default())), ..Self::default() }
    }

    /// The index by code also holds tasks whose attempt was only abandoned.
    fn confirms(&self, task: &Task) -> bool {
        let asks_for_failure = self.failed || self.code.is_some();
        !asks_for_failure || task.own_failures().any(|failure| self.code.is_none_or(|code| code == failure.code))
    }

    /// The indexes that hold every match, the ones likely to be short first.
    fn facets(&self) -> Vec<Facet> {
        let (common, rare) =
            (self.state.filter(|s| *s == State::Anchored), self.state.filter(|s| *s != State::Anchored));
        let facets = [
            self.code.map(Facet::Code),
            rare.map(Facet::State),
            self.submitter.map(Facet::Submitter),
            common.map(Facet::State),
        ];
        facets.into_iter().flatten().collect()
    }
}

impl Task {
    /// Its place in listings.
    pub fn position(&self) -> Position {
        (self.seen_at_ms, self.id)
    }
}

impl Journal {
    pub fn task(&self, id: TaskId) -> Result<Option<Task>, Error> {
        match self.unfinished(|tasks| tasks.get(&id).cloned()) {
            Some(task) => Ok(Some(task)),
            None => Ok(self.history(id)?.map(|history| history.task)),
        }
    }

    pub fn history(&self, id: TaskId) -> Result<Option<History>, Error> {
        self.shared.history(id)
    }

    pub fn meta<M: Meta>(&self) -> Result<Option<M>, Error> {
        self.shared.meta()
    }

    /// The ids from `first` to `last`, both included, in order.
    pub fn ids(&self, first: TaskId, last: TaskId, limit: usize) -> Result<Vec<TaskId>, Error> {
        Ok(self
            .shared
            .keys(task_keys(first, last), Order::Ascending, limit)?
            .iter()
            .map(|key| position(key).1)
            .collect())
    }

    /// The newest tasks that match, newest first.
    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Task>, Error> {
        let (mut rest, mut found) = (filter.clone(), Vec::new());
        while found.len() < limit {
            let wanted = limit - found.len();
            let positions = self.positions(&rest, wanted)?;
            let is_end = positions.len() < wanted;
            rest.before = positions.last().copied();
            found.extend(self.tasks_at(positions)?.into_iter().filter(|task| filter.confirms(task)));
            if is_end {
                break;
            }
        }
        Ok(found)
    }

    /// The addresses in this range that have a task here, in order.
    pub fn submitters(&self, range: RangeInclusive<[u8; 32]>, limit: usize) -> Result<Vec<Address>, Error> {
        let after = |address| Facet::Submitter(address).key((u64::MAX, TaskId([0xff; 32])));
        let mut keys = Facet::Submitter(Address(*range.start())).key(Position::default())..after(Address(*range.end()));
        let mut found = Vec::new();
        while found.len() < limit {
            let first_key = self.shared.keys(keys.clone(), Order::Ascending, 1)?.pop();
            let Some(address) = first_key.as_deref().and_then(submitter) else { break };
            found.push(address);
            keys.start = after(address);
        }
        Ok(found)
    }

    /// Like [`Self::list`], but reads only the indexes.
    pub fn positions(&self, filter: &Filter, limit: usize) -> Result<Vec<Position>, Error> {
        let span =
            (filter.since_ms.unwrap_or(0), TaskId::default())..filter.before.unwrap_or((u64::MAX, TaskId::default()));
        let facets = filter.facets();
        let (walked, others): (Vec<_>, &[Facet]) = match facets.split_first() {
            _ if filter.failed && filter.code.is_none() => {
                (Code::VARIANTS.iter().copied().map(Facet::Code).collect(), &facets)
            }
            Some((first, others)) => (vec![*first], others),
            None => (State::VARIANTS.iter().copied().map(Facet::State).collect(), &[]),
        };
        let mut found = Vec::new();
        for facet in walked {
            found.extend(self.shared.positions(facet, others, span.clone(), limit)?);
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        found.dedup();
        found.truncate(limit);
        Ok(found)
    }

    /// The parked tasks that still hold an input or a result to go on from, newest first.
    pub fn parked_with_payload(&self) -> Result<Vec<Task>, Error> {
        let mut found = Vec::new();
        for page in
            self.positions(&Filter { state: Some(State::Parked), ..Filter::default() }, usize::MAX)?.chunks(PAGE)
        {
            found.extend(self.tasks_at(page.to_vec())?.into_iter().filter(|task| task.has_input || task.has_result));
        }
        Ok(found)
    }

    /// Tasks whose payload has been under retention since before this time.
    pub fn retained_before(&self, before_ms: u64, limit: usize) -> Result<Vec<Task>, Error> {
        let span = (0, TaskId::default())..(before_ms, TaskId::default());
        self.tasks_at(self.shared.positions(Facet::Retained, &[], span, limit)?)
    }

    /// The newest host records in a span of time, newest first.
    pub fn host_records(&self, span_ms: Range<u64>, limit: usize) -> Result<Vec<Record<HostEvent>>, Error> {
        let keys = host_key(span_ms.start, 0)..host_key(span_ms.end, 0);
        self.shared.scan(keys, Order::Descending, limit, |_, value| decode_host(value))?.into_iter().collect()
    }

    /// A damaged task is left out, so that it does not hide the others.
    fn tasks_at(&self, positions: Vec<Position>) -> Result<Vec<Task>, Error> {
        let tasks = positions.into_iter().filter_map(|(_, id)| match self.task(id) {
            Err(Error::Damaged(how)) => {
                tracing::error!(%how, "the journal is damaged; run `journal check`");
                None
            }
            task => task.transpose(),
        });
        tasks.collect()
    }

    /// Of every job spec that is or was pinned.
    pub fn job_names(&self) -> Result<JobNames, Error> {
        self.shared.job_names()
    }

    /// The time from which on the journal holds every task that was first seen. `None` if it has forgotten none.
    pub fn complete_since_ms(&self) -> Result<Option<u64>, Error> {
        Ok(match self.meta()?.unwrap_or_default() {
            Forgotten::Nothing => None,
            Forgotten::Before(before_ms) => Some(before_ms),
            // The host's records are forgotten at the same age as tasks.
            Forgotten::Unknown => {
                let oldest = self.all_host_records().next().transpose()?;
                Some(oldest.map_or_else(|| self.now_ms(), |record| record.at_ms))
            }
        })
    }
}

impl JournalState {
    pub(super) fn history(&self, id: TaskId) -> Result<Option<History>, Error> {
        self.parts.store.get(&task_key(id))?.map(|bytes| History::decode(id, &bytes)).transpose()
    }

    pub(super) fn meta<M: Meta>(&self) -> Result<Option<M>, Error> {
        let value = self.parts.store.get(&meta_key(M::NAME))?.map(|bytes| serde_json::from_slice(&bytes));
        value.transpose().map_err(|_| Error::Damaged(format!("its {} is unreadable", M::NAME)))
    }

    pub(super) fn load_unfinished(&self) -> Result<(), Error> {
        let mut tasks = Unfinished::default();
        for state in State::UNFINISHED {
            let all = (0, TaskId::default())..(u64::MAX, TaskId::default());
            for (_, id) in self.positions(Facet::State(state), &[], all, usize::MAX)? {
                let task = self.history(id)?.map(|history| history.task).filter(|task| task.state == state);
                let task =
                    task.ok_or_else(|| Error::Damaged(format!("task {id}: its records do not end in {state}")))?;
                tasks.update(id, Some(&task));
            }
        }
        *self.unfinished.write().unwrap_or_else(PoisonError::into_inner) = tasks;
        Ok(())
    }

    /// Walks one index from its newest entry, and keeps the positions that the others hold too.
    fn positions(
        &self,
        walked: Facet,
        others: &[Facet],
        mut span: Range<Position>,
        limit: usize,
    ) -> Result<Vec<Position>, Error> {
        let mut found = Vec::new();
        while found.len() < limit && !span.is_empty() {
            let wanted = if others.is_empty() { PAGE.min(limit - found.len()) } else { PAGE };
            let page = self.keys(walked.key(span.start)..walked.key(span.end), Order::Descending, wanted)?;
            for place in page.iter().map(|key| position(key)) {
                span.end = place;
                let held = others.iter().try_fold(true, |held, other| {
                    Ok::<_, Error>(held && self.parts.store.get(&other.key(place))?.is_some())
                })?;
                found.extend(held.then_some(place));
            }
            if page.len() < wanted {
                break;
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    pub(super) fn keys(&self, keys: Range<Vec<u8>>, order: Order, limit: usize) -> Result<Vec<Vec<u8>>, Error> {
        self.scan(keys, order, limit, |key, _| key.to_vec())
    }

    pub(super) fn scan<T>(
        &self,
        keys: Range<Vec<u8>>,
        order: Order,
        limit: usize,
        map: impl Fn(&[u8], &[u8]) -> T,
    ) -> Result<Vec<T>, Error> {
        let mut found = Vec::new();
        if limit > 0 && !keys.is_empty() {
            self.parts.store.scan(keys, order, &mut |key, value| {
                found.push(map(key, value));
                if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok(found)
    }

    pub(super) fn job_names(&self) -> Result<JobNames, Error> {
        let mut names = self.meta::<JobNames>()?.unwrap_or_default();
        self.meta::<Pin>()?.iter().flat_map(|pin| &pin.job_specs).for_each(|spec| names.add(spec));
        Ok(names)
    }
}
