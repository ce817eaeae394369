//! The one judge of every chaos test. It remembers what was acknowledged and sent, and reads raw
//! records, blocks and files itself, so a fault in the journal's state machine cannot hide from it.
//! Numbers are those of the invariants in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};

use mbongo_worker::{
    chain::{Block, Payload as Carried, Receipt},
    contract::output_commitment,
    ids::{Commitment, TaskId},
    journal::{Event, Owner, Record},
    vault::{Kind, Payload},
};

use crate::verdicts::Verdicts;

/// Every private text of a chaos test holds this word, followed by a number of its own.
pub const CANARY: &str = "Zqxcanary";

pub fn canary(number: usize) -> String {
    format!("{CANARY}{number}x")
}

#[derive(Default)]
pub struct Checker {
    acknowledged: BTreeMap<TaskId, String>,
    sent: BTreeMap<TaskId, Receipt>,
    answers: BTreeMap<String, Commitment>,
    pub verdicts: Verdicts,
    violations: Vec<String>,
}

/// What is left once the faults have cleared and the host has had time to finish.
#[derive(Default)]
pub struct Evidence {
    pub records: BTreeMap<TaskId, Vec<Record>>,
    pub results: BTreeMap<TaskId, Vec<u8>>,
    pub vault: BTreeSet<Payload>,
    pub blocks: Vec<Block>,
    /// Everything that must hold no private text, by name: logs, the journal's files, sealed payloads.
    pub public: Vec<(String, Vec<u8>)>,
    /// Engine processes whose host has ended.
    pub orphans: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Anchored,
    Parked,
    Cancelled,
}

/// Whether the records say that the chain has lost the task.
pub fn has_vanished(records: &[Record]) -> bool {
    let held_at = records.iter().fold(None, |held_at, record| match record.event {
        Event::Seen { height, .. } => Some(height),
        Event::Unwound { height } => held_at.filter(|held_at| *held_at <= height),
        _ => held_at,
    });
    held_at.is_none()
}

/// How the records end, if they do.
pub fn ending(records: &[Record]) -> Option<Ending> {
    let is_cancelled = count(records, |event| matches!(event, Event::Cancelled { .. })) > 0;
    let ending = records.iter().fold(None, |ending, record| match record.event {
        Event::Anchored { .. } => Some(Ending::Anchored),
        Event::Parked { .. } | Event::AttemptFailed { owner: Owner::Task, .. } => Some(Ending::Parked),
        Event::Cancelled { .. } => Some(Ending::Cancelled),
        // A task that the chain has lost does not go on without its payloads.
        Event::InputExpired | Event::ResultDeleted { .. } => ending.or(Some(Ending::Parked)),
        Event::Retried => None,
        Event::Unwound { .. } if is_cancelled && ending.is_some() => Some(Ending::Cancelled),
        Event::Unwound { .. } => ending.filter(|ending| *ending != Ending::Anchored),
        _ => ending,
    });
    ending.or(has_vanished(records).then_some(Ending::Parked))
}

fn count(records: &[Record], matches: fn(&Event) -> bool) -> usize {
    records.iter().filter(|record| matches(&record.event)).count()
}

fn committed(records: &[Record]) -> Option<Commitment> {
    records.iter().find_map(|record| match record.event {
        Event::ResultCommitted { commitment, .. } => Some(commitment),
        _ => None,
    })
}

/// Whether the task's result, if it had one, was given up on purpose.
fn is_let_go(records: &[Record]) -> bool {
    count(records, |event| matches!(event, Event::ResultDeleted { .. } | Event::Cancelled { .. })) > 0
}

fn contains(bytes: &[u8], word: &str) -> bool {
    String::from_utf8_lossy(bytes).to_lowercase().contains(&word.to_lowercase())
}

impl Checker {
    fn require(&mut self, invariant: u8, holds: bool, what: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(format!("invariant {invariant}: {}", what()));
        }
    }

    /// The host has said that it holds this task.
    pub fn acknowledged(&mut self, id: TaskId, text: &str) {
        self.acknowledged.insert(id, text.to_owned());
    }

    /// This is the result that the text gets when nothing disturbs it.
    pub fn expect_answer(&mut self, text: &str, commitment: Commitment) {
        self.answers.insert(text.to_owned(), commitment);
    }

    /// Our client gave up with this error, though every fault of a test passes.
    pub fn client_stopped(&mut self, id: TaskId, error: &str) {
        self.violations.push(format!("invariant 9: the client of {id} stopped: {error}"));
    }

    /// A payload is being written. `durable` are the task's records that would survive a crash now.
    pub fn writing(&mut self, payload: Payload, durable: &[Record]) {
        self.require(1, !durable.is_empty(), || format!("{payload} is written though no block commits to it"));
        self.require(3, committed(durable).is_none(), || {
            format!("{payload} is written after the result was committed")
        });
    }

    /// An engine is being given a task's text.
    pub fn inferring(&mut self, id: TaskId, durable: &[Record], files_are_pinned: bool) {
        let started = count(durable, |event| matches!(event, Event::AttemptStarted { .. }));
        let failed = count(durable, |event| matches!(event, Event::AttemptFailed { .. }));
        self.require(2, started > failed, || format!("{id} reached the engine with no attempt on disk"));
        self.require(3, committed(durable).is_none(), || {
            format!("{id} is inferred again after its result was committed")
        });
        self.require(6, files_are_pinned, || format!("{id} runs on files that are not the pinned ones"));
    }

    /// A receipt is on its way to a node.
    pub fn sending(&mut self, receipt: &Receipt, nonce: u64, durable: &[Record], result_was_synced: bool) {
        let id = receipt.task_id;
        let has = |event: Event| durable.iter().any(|record| record.event == event);
        let journalled =
            has(Event::ReceiptSigned { signature: receipt.signature }) && has(Event::ReceiptSent { nonce });
        self.require(2, journalled, || format!("the receipt of {id} is sent before it is on disk"));
        let stored = result_was_synced && committed(durable) == Some(receipt.output_commitment);
        self.require(2, stored, || format!("the receipt of {id} is signed before its result is on disk"));
        let same = self.sent.entry(id).or_insert_with(|| receipt.clone()) == receipt;
        self.require(3, same, || format!("{id} has a second receipt"));
    }

    /// Everything that went wrong; nothing, if the invariants held.
    pub fn violations(mut self, evidence: &Evidence) -> Vec<String> {
        let mut receipts: BTreeMap<TaskId, Vec<&Receipt>> = BTreeMap::new();
        for transaction in evidence.blocks.iter().flat_map(Block::transactions) {
            if let Carried::AnchorReceipt(receipt) = &transaction.payload {
                receipts.entry(receipt.task_id).or_default().push(receipt);
            }
        }
        for (id, text) in self.acknowledged.clone() {
            let records = evidence.records.get(&id).map_or(&[][..], Vec::as_slice);
            self.judge_records(id, records);
            let on_chain = evidence
                .blocks
                .iter()
                .flat_map(Block::transactions)
                .any(|sent| sent.task().is_some_and(|task| task.id() == id));
            self.require(4, on_chain != has_vanished(records), || {
                format!("the journal is wrong on whether {id} is on chain")
            });
            self.judge_result(
                id,
                &text,
                records,
                receipts.get(&id).map_or(&[], Vec::as_slice),
                evidence.results.get(&id),
            );
        }
        for payload in &evidence.vault {
            let records = evidence.records.get(&payload.task).map_or(&[][..], Vec::as_slice);
            let belongs = match payload.kind {
                Kind::Input => {
                    records.iter().any(|record| matches!(record.event, Event::Registered { .. }))
                        && ending(records) == Some(Ending::Parked)
                }
                Kind::Result => committed(records).is_some() && !is_let_go(records),
            };
            self.require(1, belongs, || format!("{payload} is left in the vault"));
        }
        let blocks = ("a block".to_owned(), serde_json::to_vec(&evidence.blocks).unwrap());
        let records = ("the journal".to_owned(), serde_json::to_vec(&evidence.records).unwrap());
        for (place, bytes) in evidence.public.iter().chain([&blocks, &records]) {
            // A block's JSON spells bytes as numbers.
            let as_numbers = serde_json::to_string(CANARY.as_bytes()).unwrap();
            let leaked = contains(bytes, CANARY) || contains(bytes, as_numbers.trim_matches(['[', ']']));
            self.require(7, !leaked, || format!("{place} holds private text"));
        }
        self.require(8, evidence.orphans == 0, || format!("{} engines outlived their host", evidence.orphans));
        let changed = self.verdicts.violations(&evidence.records);
        self.violations.extend(changed.iter().map(|what| format!("invariant 9: {what}")));
        self.violations
    }

    pub fn assert_holds(self, evidence: &Evidence) {
        assert!(!self.acknowledged.is_empty(), "no task was acknowledged, so nothing was tested");
        assert_eq!(self.violations(evidence), Vec::<String>::new());
    }

    fn judge_records(&mut self, id: TaskId, records: &[Record]) {
        let registered = count(records, |event| matches!(event, Event::Registered { .. }));
        self.require(2, registered == 1, || format!("{id} was acknowledged and is registered {registered} times"));
        self.require(4, ending(records).is_some(), || format!("{id} never ended: {records:#?}"));
        let after_result = records.iter().enumerate().filter(|(index, _)| committed(&records[..*index]).is_some());
        for (index, record) in after_result {
            let repeats = match record.event {
                Event::AttemptStarted { .. } | Event::ResultCommitted { .. } => true,
                Event::Cancelled { .. } => ending(&records[..index]) != Some(Ending::Parked),
                _ => false,
            };
            self.require(3, !repeats, || format!("{id} has {:?} after its result", record.event));
        }
        self.require(3, count(records, |event| matches!(event, Event::ReceiptSigned { .. })) <= 1, || {
            format!("{id} was signed twice")
        });

        let mut presets = BTreeMap::new();
        for record in records {
            match &record.event {
                Event::AttemptFailed { failure, .. } | Event::Parked { failure } => {
                    self.require(4, !failure.cause.is_empty(), || format!("{id} failed with no cause"));
                }
                Event::Retried | Event::Unwound { .. } => presets.clear(),
                Event::AttemptStarted { engine, .. } => {
                    let kept = *presets.entry(&engine.node).or_insert(&engine.preset) == &engine.preset;
                    self.require(5, kept || engine.node.is_some(), || {
                        format!("{id} changed its preset between attempts")
                    });
                }
                _ => {}
            }
        }
    }

    fn judge_result(
        &mut self,
        id: TaskId,
        text: &str,
        records: &[Record],
        receipts: &[&Receipt],
        result: Option<&Vec<u8>>,
    ) {
        let anchored = ending(records) == Some(Ending::Anchored);
        self.require(3, receipts.len() == usize::from(anchored), || {
            format!("{id} has {} receipts on chain: {records:#?}", receipts.len())
        });
        let Some(commitment) = committed(records) else {
            return self.require(3, receipts.is_empty(), || format!("{id} has a receipt and no result"));
        };
        let whole = result.is_some_and(|bytes| output_commitment(bytes) == commitment);
        self.require(2, whole || is_let_go(records), || format!("the committed result of {id} is lost"));
        let matching = receipts.iter().all(|receipt| receipt.output_commitment == commitment);
        self.require(3, matching, || format!("the receipt of {id} is for another result"));
        let undisturbed = *self.answers.entry(text.to_owned()).or_insert(commitment);
        self.require(5, commitment == undisturbed, || format!("{id} got another answer than its text did before"));

        let result = String::from_utf8_lossy(result.map_or(&[], Vec::as_slice));
        let numbers = result.split(CANARY).skip(1).filter_map(|tail| tail.split_once('x')?.0.parse().ok());
        let foreign = numbers
            .map(canary)
            .any(|word| !text.contains(&word) && self.acknowledged.values().any(|other| other.contains(&word)));
        self.require(7, !foreign, || format!("the result of {id} holds another task's text"));
    }
}
