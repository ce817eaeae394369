//! Admission to the queue. The journal holds the queue itself; this adds the registrations that
//! are on their way to it, so that concurrent ones cannot overshoot a limit.

use std::sync::{Arc, Mutex, Weak};

use super::{Limits, lock::locked, refusal::require};
use crate::{
    ids::{Address, TaskId},
    journal::Journal,
    protocol::ErrorCode,
};

/// The last fifth of the queue is kept for submitters with fewer unfinished tasks than this.
const LIGHT_USE: usize = 20;

#[derive(Default)]
pub struct Queue {
    arriving: Mutex<Vec<Weak<Place>>>,
}

/// Counts against the limits until it is dropped.
pub struct Place {
    task: TaskId,
    submitter: Address,
}

impl Queue {
    pub fn reserve(
        &self,
        journal: &Journal,
        limits: &Limits,
        task: TaskId,
        submitter: Address,
    ) -> Result<Arc<Place>, ErrorCode> {
        let mut arriving = locked(&self.arriving);
        arriving.retain(|place| place.strong_count() > 0);
        let places: Vec<_> = arriving.iter().filter_map(Weak::upgrade).collect();
        if let Some(place) = places.iter().find(|place| place.task == task) {
            return Ok(place.clone());
        }
        let (all, own) = journal.unfinished(|tasks| {
            let unwritten = places.iter().filter(|place| !tasks.contains_key(&place.task));
            let counted = (tasks.len(), tasks.count_of(submitter));
            unwritten.fold(counted, |(all, own), place| (all + 1, own + usize::from(place.submitter == submitter)))
        });
        require(has_room(limits, all, own), ErrorCode::QueueFull)?;
        let place = Arc::new(Place { task, submitter });
        arriving.push(Arc::downgrade(&place));
        Ok(place)
    }
}

fn has_room(limits: &Limits, all: usize, own: usize) -> bool {
    let most = if own < LIGHT_USE { limits.queue } else { limits.queue - limits.queue / 5 };
    all < most && own < limits.queue_per_submitter
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heavy_submitters_cannot_take_the_end_of_the_queue() {
        let limits = &Limits::default();
        assert!(has_room(limits, 7_999, 2_499) && !has_room(limits, 2_500, 2_500));
        assert!(!has_room(limits, 8_000, 20) && has_room(limits, 9_999, 19) && !has_room(limits, 10_000, 0));
    }
}
