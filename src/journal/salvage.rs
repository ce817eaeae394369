//! Finds tasks' records in a database's raw bytes. The hash chain that ends each value proves a find, and its task's id.

use super::{Record, layout::last_link};
use crate::ids::{Hash, TaskId};

/// The position of `Event::Seen`, with which every history begins.
const SEEN: u32 = 0;
/// Seen, registered and cancelled.
const FEWEST_RECORDS: usize = 3;
/// The most bytes in which sled writes the length of such a value.
const MOST_LENGTH_BYTES: usize = 3;

/// What may be a task's value.
pub(super) struct Find {
    pub records: Vec<Record>,
    pub link: Hash,
}

impl Find {
    pub fn belongs_to(&self, id: TaskId) -> bool {
        last_link(id, &self.records) == self.link
    }

    /// In sled's log a value follows its key and its own length. The key lacks what it shares with its neighbours,
    /// which may include the id's first byte.
    pub fn id_at_end_of(&self, before: &[u8]) -> Option<TaskId> {
        let keys = (1..=MOST_LENGTH_BYTES).filter_map(|width| before.get(..before.len().checked_sub(width)?));
        let mut guesses = keys.filter_map(<[u8]>::last_chunk::<32>).flat_map(|written| {
            (0..=u8::MAX).map(move |first| {
                let mut id = TaskId(*written);
                id.0[0] = first;
                id
            })
        });
        guesses.find(|id| self.belongs_to(*id))
    }
}

/// Each find, with the bytes that come before it.
pub(super) fn finds_in(bytes: &[u8]) -> impl Iterator<Item = (&[u8], Find)> {
    // A value begins with the number of its records, and much of a log is zeros.
    (0..bytes.len()).filter(|at| usize::from(bytes[*at]) >= FEWEST_RECORDS).filter_map(|at| {
        let (before, rest) = bytes.split_at(at);
        // Rules out nearly every other place before anything is allocated.
        let (count, _first_at_ms, first_event) = postcard::from_bytes::<(usize, u64, u32)>(rest).ok()?;
        if first_event != SEEN || count > rest.len() {
            return None;
        }
        let (records, link) = postcard::from_bytes(rest).ok()?;
        Some((before, Find { records, link }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        ids::{Address, Commitment, ObjectRef},
        journal::{Event, History, Party},
    };

    #[test]
    fn a_value_is_found_among_noise_and_named_by_what_is_left_of_its_key() {
        let (id, submitter, input_commitment) = (TaskId([7; 32]), Address([1; 32]), Commitment([2; 32]));
        let events = [
            Event::Seen { height: 1, submitter, input_commitment, execution_spec: vec![3] },
            Event::Registered { object_ref: ObjectRef([4; _]), uploaded_at_ms: 5 },
            Event::Cancelled { by: Party::Operator },
        ];
        let history = History::replay(id, events.map(|event| Record { at_ms: 6, event }).into()).unwrap();
        let mut noise = vec![0; 20_000];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        let named_in = |key: &[u8], value: &[u8]| {
            let bytes = [&noise, key, &[241, 9], value, &noise].concat();
            finds_in(&bytes).filter_map(|(before, find)| find.id_at_end_of(before)).collect::<Vec<_>>()
        };
        let mut value = history.encode();
        assert_eq!([named_in(&id.0, &value), named_in(&id.0[1..], &value)], [[id], [id]]);
        value[10] ^= 1;
        assert_eq!(named_in(&id.0, &value), []);
    }
}
