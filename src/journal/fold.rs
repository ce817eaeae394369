//! One pass over every task, for sums. It reads in the order of the store, several times faster than through an index.

use std::{num::NonZero, ops::Range, panic, thread};

use super::{
    Error, History, Journal, Order, Task,
    layout::{position, task_keys},
};
use crate::ids::TaskId;

/// How many tasks are copied under one hold of the store's lock.
const TASKS_PER_READ: usize = 512;
/// More would take cores from the engines for little gain.
const MAX_THREADS: usize = 4;
/// Ids are hashes, so their first byte divides them evenly.
const FIRST_BYTES: usize = 256;

/// What one thread made of its share of the tasks.
#[derive(Default)]
pub struct Folded<T> {
    pub sum: T,
    /// How many tasks could not be read.
    pub damaged: u64,
}

impl Journal {
    /// Blocks until every task has been added to one of the sums. The host may go on working meanwhile.
    pub fn fold<T: Default + Send>(&self, add: impl Fn(&mut T, &Task) + Sync) -> Result<Vec<Folded<T>>, Error> {
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let add = &add;
        thread::scope(|scope| {
            let start = |index| scope.spawn(move || self.fold_keys(share(index, threads), add));
            let running: Vec<_> = (0..threads).map(start).collect();
            running
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
                .collect()
        })
    }

    fn fold_keys<T: Default>(&self, mut keys: Range<Vec<u8>>, add: impl Fn(&mut T, &Task)) -> Result<Folded<T>, Error> {
        let mut folded = Folded::default();
        loop {
            let copy = |key: &[u8], value: &[u8]| (position(key).1, value.to_vec());
            let page = self.shared.scan(keys.clone(), Order::Ascending, TASKS_PER_READ, copy)?;
            let Some(&(last, _)) = page.last() else { return Ok(folded) };
            keys.start = task_keys(last, last).end;
            for (id, bytes) in page {
                match History::decode(id, &bytes) {
                    Ok(history) => add(&mut folded.sum, &history.task),
                    Err(_) => folded.damaged += 1,
                }
            }
        }
    }
}

/// The keys of one of `count` shares of all tasks.
fn share(index: usize, count: usize) -> Range<Vec<u8>> {
    let (mut first, mut last) = (TaskId([0; 32]), TaskId([0xff; 32]));
    first.0[0] = (index * FIRST_BYTES / count) as u8;
    last.0[0] = ((index + 1) * FIRST_BYTES / count - 1) as u8;
    task_keys(first, last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::layout::task_key;

    #[test]
    fn every_id_lies_in_one_share() {
        for count in 1..=MAX_THREADS {
            for key in (0..=u8::MAX).map(|byte| task_key(TaskId([byte; 32]))) {
                assert_eq!((0..count).filter(|index| share(*index, count).contains(&key)).count(), 1);
            }
        }
    }
}
