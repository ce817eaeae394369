//! Which tasks to forget when too many are on chain with no input here.

use std::{cmp::Reverse, collections::HashMap};

use crate::ids::{Address, TaskId};

/// As many as a client has under way at once. Up to here a submitter counts no more than any other.
const LIGHT_USE: usize = 64;

pub struct Unregistered {
    pub id: TaskId,
    pub version: u32,
    pub submitter: Address,
    /// Its input reached the front, which a flood on the chain alone cannot fake, with however many keys.
    pub is_uploaded: bool,
}

/// Those to forget so that `keep` are left: the oldest of whoever has the most, then the oldest of all, and
/// uploaded ones last.
pub fn surplus(newest_first: Vec<Unregistered>, keep: usize) -> Vec<Unregistered> {
    let mut counts: HashMap<Address, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (age, task) in newest_first.into_iter().enumerate() {
        let count = counts.entry(task.submitter).or_default();
        *count += 1;
        let beyond_light_use = count.saturating_sub(LIGHT_USE);
        ranked.push(((Reverse(task.is_uploaded), beyond_light_use, age), task));
    }
    ranked.sort_unstable_by_key(|(rank, _)| *rank);
    ranked.into_iter().skip(keep).map(|(_, task)| task).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HONEST: Address = Address([0; 32]);

    fn tasks(submitter: Address, count: usize, is_uploaded: bool) -> impl Iterator<Item = Unregistered> {
        (0..count).map(move |_| Unregistered { id: TaskId::default(), version: 1, submitter, is_uploaded })
    }

    fn honest_losses(newest_first: impl Iterator<Item = Unregistered>, keep: usize) -> usize {
        surplus(newest_first.collect(), keep).iter().filter(|task| task.submitter == HONEST).count()
    }

    #[test]
    fn a_flood_from_one_key_pushes_out_only_its_own_tasks() {
        let flood = || tasks(Address([1; 32]), 5000, false);
        assert_eq!(honest_losses(flood().chain(tasks(HONEST, 500, false)), 1000), 0);
        assert_eq!(honest_losses(flood().chain(tasks(HONEST, 600, false)), 1000), 100);
    }

    #[test]
    fn a_flood_from_many_keys_pushes_out_neither_new_nor_uploaded_tasks() {
        let flood = || (1..=200).flat_map(|key| tasks(Address([key; 32]), 1, false));
        assert_eq!(honest_losses(tasks(HONEST, LIGHT_USE, false).chain(flood()), 100), 0);
        assert_eq!(honest_losses(flood().chain(tasks(HONEST, 100, true)), 100), 0);
    }
}
