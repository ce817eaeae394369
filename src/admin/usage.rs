//! What each submitter has used of each profile, summed from the tasks' own records.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::view::{Jobs, spec_digest};
use crate::{
    ids::{Address, SpecDigest},
    journal::{Error, Journal, State, Task},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Query {
    /// When a task was first seen on chain, as in a listing.
    pub seen_ms: Range<u64>,
    pub submitter: Option<Address>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// By submitter, then by profile.
    pub rows: Vec<Row>,
    /// Set if the span reaches back to before this time, from which on no task has been forgotten.
    pub forgotten_before_ms: Option<u64>,
    /// Tasks that could not be read, of any submitter and time.
    pub damaged: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    pub submitter: Address,
    pub profile: String,
    pub models: BTreeSet<String>,
    pub sums: Sums,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Sums {
    pub tasks: u64,
    pub anchored: u64,
    pub parked: u64,
    pub cancelled: u64,
    pub unfinished: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub failed_attempts: u64,
    pub engine_ms: u64,
    /// Anchored tasks whose run this journal has not seen, as after a restore.
    pub unmetered: u64,
}

impl Sums {
    fn of(task: &Task) -> Self {
        // A task's answer is the same each time, so its tokens count once however often it was run.
        let usage = task.attempts.iter().rev().find_map(|attempt| attempt.usage);
        let is = |state| u64::from(task.state == state);
        Self {
            tasks: 1,
            anchored: is(State::Anchored),
            parked: is(State::Parked),
            cancelled: is(State::Cancelled),
            unfinished: task.state.is_unfinished().into(),
            input_tokens: usage.map_or(0, |usage| usage.input_tokens.into()),
            output_tokens: usage.map_or(0, |usage| usage.output_tokens.into()),
            failed_attempts: task.failed_attempts().count() as u64,
            engine_ms: task.attempts.iter().filter_map(|attempt| attempt.duration_ms()).sum(),
            unmetered: (task.state == State::Anchored && usage.is_none()).into(),
        }
    }

    fn include(&mut self, other: &Self) {
        self.tasks += other.tasks;
        self.anchored += other.anchored;
        self.parked += other.parked;
        self.cancelled += other.cancelled;
        self.unfinished += other.unfinished;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.failed_attempts += other.failed_attempts;
        self.engine_ms += other.engine_ms;
        self.unmetered += other.unmetered;
    }

    pub fn engine_seconds(&self) -> f64 {
        self.engine_ms as f64 / 1000.0
    }
}

impl Query {
    /// A task whose input never came has used nothing.
    fn counts(&self, task: &Task) -> bool {
        task.state != State::Seen
            && self.seen_ms.contains(&task.seen_at_ms)
            && self.submitter.is_none_or(|submitter| submitter == task.submitter)
    }
}

type SumsByJob = BTreeMap<(Address, Option<SpecDigest>), Sums>;

/// Reads every task, so it blocks.
pub(super) fn report(journal: &Journal, query: &Query) -> Result<Report, Error> {
    let shares = journal.fold(|sums: &mut SumsByJob, task| {
        if query.counts(task) {
            sums.entry((task.submitter, spec_digest(task))).or_default().include(&Sums::of(task));
        }
    })?;
    let jobs = Jobs::read(journal)?;
    let mut rows = BTreeMap::new();
    for (&(submitter, digest), sums) in shares.iter().flat_map(|share| &share.sum) {
        let profile = jobs.profile(digest);
        let empty = Row { submitter, profile: profile.clone(), models: BTreeSet::new(), sums: Sums::default() };
        let row = rows.entry((submitter, profile)).or_insert(empty);
        row.models.extend(jobs.model(digest));
        row.sums.include(sums);
    }
    Ok(Report {
        rows: rows.into_values().collect(),
        // Read after the tasks, so that it covers any that were forgotten meanwhile.
        forgotten_before_ms: journal.complete_since_ms()?.filter(|since_ms| query.seen_ms.start < *since_ms),
        damaged: shares.iter().map(|share| share.damaged).sum(),
    })
}
