//! The tasks that were cancelled or whose results were deleted on request, as an old data folder or a later export
//! knows them. An import takes such a task's records from there, and none of its payloads.

use std::{
    collections::{HashMap, HashSet},
    io::BufRead,
};

use super::{Event, Export, History, Party, Record, export_file::Line, salvage::Find};
use crate::{
    contract::Code,
    ids::{Commitment, TaskId},
};

#[derive(Default)]
pub struct Withdrawals {
    by_id: HashMap<TaskId, Vec<Record>>,
    /// Salvaged without their ids.
    unnamed: HashMap<Arrival, Vec<Find>>,
    vaults: Vec<OldVault>,
}

/// When a task was first seen, and its input. Few tasks share both.
type Arrival = (u64, Commitment);

/// The vault beside a damaged journal.
pub(super) struct OldVault {
    /// The tasks that have a file there, or whose last records could be read.
    pub accounted_for: HashSet<TaskId>,
}

/// What an import makes of an exported task.
pub(super) enum Ruling {
    AsExported(History),
    Withdrawn(History),
    /// Its records were lost and its files are gone, so it may have been withdrawn.
    Presumed(History),
}

/// Expiry does not count: a restore may be meant to undo too short a retention, and otherwise it comes again.
pub(super) fn is_withdrawn(records: &[Record]) -> bool {
    has_deletion(records) || records.iter().any(|record| matches!(record.event, Event::Cancelled { .. }))
}

fn has_deletion(records: &[Record]) -> bool {
    records.iter().any(|record| matches!(record.event, Event::ResultDeleted { by } if by != Party::Retention))
}

fn arrival(records: &[Record]) -> Option<Arrival> {
    let first = records.first()?;
    let Event::Seen { input_commitment, .. } = first.event else { return None };
    Some((first.at_ms, input_commitment))
}

impl Withdrawals {
    /// Takes what is readable, and says whether that was everything. An export that was cut short has no seal, and
    /// needs none here, since it can only keep things out.
    pub fn read_export(&mut self, mut export: Export<impl BufRead>) -> bool {
        let mut is_sound = true;
        while !export.has_ended() {
            match export.next_line() {
                Ok(Some(Line::Task { id, records, .. })) => self.note(id, records),
                Ok(_) => {}
                Err(_) => is_sound = false,
            }
        }
        is_sound
    }

    /// Keeps the longest history of a withdrawn task.
    pub(super) fn note(&mut self, id: TaskId, records: Vec<Record>) {
        let is_longest = self.by_id.get(&id).is_none_or(|known| known.len() < records.len());
        if is_longest
            && is_withdrawn(&records)
            && let Ok(history) = History::replay(id, records)
        {
            self.by_id.insert(id, history.records);
        }
    }

    pub(super) fn note_unnamed(&mut self, find: Find) {
        if let Some(arrival) = arrival(&find.records) {
            self.unnamed.entry(arrival).or_default().push(find);
        }
    }

    pub(super) fn note_vault(&mut self, vault: OldVault) {
        self.vaults.push(vault);
    }

    /// Keeps the withdrawals of which a record was found.
    pub fn presume_none(&mut self) {
        self.vaults.clear();
    }

    pub(super) fn rule_on(&mut self, exported: History, now_ms: u64) -> Ruling {
        let id = exported.task.id;
        let finds = arrival(&exported.records).and_then(|arrival| self.unnamed.get_mut(&arrival));
        let own: Vec<_> =
            finds.into_iter().flat_map(|finds| finds.extract_if(.., |find| find.belongs_to(id))).collect();
        own.into_iter().for_each(|find| self.note(id, find.records));

        let later = self.by_id.remove(&id).and_then(|records| History::replay(id, records).ok());
        // No order cancels an anchored task, so this one ran after a restore that knew nothing of its cancellation.
        let later = later.filter(|later| has_deletion(&later.records) || exported.task.anchored_at_ms.is_none());
        let has_payload = exported.task.has_input || exported.task.has_result;
        match later {
            _ if is_withdrawn(&exported.records) => Ruling::AsExported(exported),
            Some(later) => Ruling::Withdrawn(later),
            None if has_payload && self.vaults.iter().any(|vault| !vault.accounted_for.contains(&id)) => {
                Ruling::Presumed(without_payloads(exported, now_ms))
            }
            None => Ruling::AsExported(exported),
        }
    }

    /// The tasks that the export lacks. Read from the chain alone, they could be registered and run again.
    pub(super) fn into_rest(self) -> impl Iterator<Item = History> {
        self.by_id.into_iter().filter_map(|(id, records)| History::replay(id, records).ok())
    }
}

/// Ends a task by the first steps that its state allows. A result whose receipt may be on its way must be parked first.
fn without_payloads(mut history: History, at_ms: u64) -> History {
    let failure = Code::ResultPersistFailed.because("its result was gone from the old data folder");
    let events = match history.task.has_result {
        true => vec![Event::Parked { failure }, Event::ResultDeleted { by: Party::Operator }],
        false => vec![Event::Cancelled { by: Party::Operator }],
    };
    for record in events.into_iter().map(|event| Record { at_ms, event }) {
        if history.task.apply(&record).is_ok() {
            history.records.push(record);
        }
    }
    history
}
