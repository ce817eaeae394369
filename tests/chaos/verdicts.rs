//! The checker's memory of what clients were told. Invariant 9: what is final never changes by itself.

use std::collections::{BTreeMap, BTreeSet};

use mbongo_worker::{
    client::Outcome,
    ids::TaskId,
    journal::{Event, Record},
    protocol::{State, Status},
};

#[derive(Default)]
pub struct Verdicts {
    /// Each task's statuses in the order in which they were given, without repeats.
    told: BTreeMap<TaskId, Vec<Told>>,
    outcomes: Vec<(TaskId, Outcome)>,
    /// The receipts that the chain really lost, with their heights.
    lost_receipts: BTreeSet<(TaskId, u64)>,
}

#[derive(Debug, PartialEq)]
struct Told {
    /// `None` for an answer that is not final.
    ending: Option<Ending>,
    /// How many records the task had.
    version: usize,
}

#[derive(Debug, PartialEq)]
enum Ending {
    Completed { height: u64 },
    GaveUp(State),
}

impl Verdicts {
    /// The front has answered with this status.
    pub fn told(&mut self, status: &Status) {
        let ending = match &status.state {
            State::Completed => Some(Ending::Completed { height: status.receipt_height.unwrap() }),
            state => status.attempts_exhausted.then(|| Ending::GaveUp(state.clone())),
        };
        let told = Told { ending, version: status.version.unwrap() as usize };
        let earlier = self.told.entry(status.task_id).or_default();
        if earlier.last() != Some(&told) {
            earlier.push(told);
        }
    }

    /// Our client has reported this to its user.
    pub fn concluded(&mut self, id: TaskId, outcome: Outcome) {
        self.outcomes.push((id, outcome));
    }

    pub fn chain_lost_receipt(&mut self, id: TaskId, height: u64) {
        self.lost_receipts.insert((id, height));
    }

    pub fn final_count(&self) -> usize {
        self.told.values().flatten().filter(|told| told.ending.is_some()).count()
    }

    pub fn violations(&self, records: &BTreeMap<TaskId, Vec<Record>>) -> Vec<String> {
        let mut found = Vec::new();
        for (id, told) in &self.told {
            let records = records.get(id).map_or(&[][..], Vec::as_slice);
            let changes = told.windows(2).filter(|pair| !self.may_follow(*id, &pair[0], &pair[1], records));
            found.extend(changes.map(|pair| format!("{id} was final and changed by itself: {pair:?}")));
        }
        let unfounded = self.outcomes.iter().filter(|(id, outcome)| !self.is_founded(*id, *outcome));
        found.extend(unfounded.map(|(id, outcome)| format!("the client ended {id} as {outcome} without cause")));
        found
    }

    fn may_follow(&self, id: TaskId, earlier: &Told, later: &Told, records: &[Record]) -> bool {
        let mut between = records.iter().take(later.version).skip(earlier.version);
        match &earlier.ending {
            None => true,
            _ if earlier.ending == later.ending => true,
            Some(Ending::Completed { height }) => self.lost_receipts.contains(&(id, *height)),
            Some(Ending::GaveUp(_)) => {
                between.any(|record| matches!(record.event, Event::Retried | Event::Cancelled { .. }))
            }
        }
    }

    fn is_founded(&self, id: TaskId, outcome: Outcome) -> bool {
        let mut endings = self.told.get(&id).into_iter().flatten().filter_map(|told| told.ending.as_ref());
        match outcome {
            Outcome::Verified => endings.any(|ending| matches!(ending, Ending::Completed { .. })),
            Outcome::TaskFailed => endings.any(|ending| matches!(ending, Ending::GaveUp(_))),
            Outcome::NotReady => self.lost_receipts.iter().any(|(lost, _)| *lost == id),
            _ => false,
        }
    }
}

#[test]
fn a_final_status_that_changes_by_itself_is_caught() {
    let id = TaskId::default();
    let status = |state, version| Status {
        attempts_exhausted: state == State::Failed,
        receipt_height: Some(7),
        version: Some(version),
        state,
        ..Status::default()
    };
    let violations = |first, event, lost_height| {
        let mut verdicts = Verdicts::default();
        verdicts.told(&status(first, 0));
        verdicts.told(&status(State::Queued, 1));
        verdicts.chain_lost_receipt(id, lost_height);
        verdicts.violations(&[(id, vec![Record { at_ms: 0, event }])].into()).len()
    };
    let unwound = || Event::Unwound { height: 1 };
    assert_eq!([violations(State::Failed, unwound(), 7), violations(State::Failed, Event::Retried, 7)], [1, 0]);
    assert_eq!([violations(State::Completed, unwound(), 8), violations(State::Completed, unwound(), 7)], [1, 0]);
}
