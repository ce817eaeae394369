//! A bounded set of seats that never turns a newcomer away. When it is full, the largest party
//! loses its stalest seat, so whoever floods it only displaces themselves.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio_util::sync::CancellationToken;

use super::lock::locked;
use crate::ids::Address;

/// A submitter, or `None` for all who have not yet proved to be one.
type Party = Option<Address>;

pub struct ConnectionSlots {
    capacity: usize,
    seats: Arc<Mutex<Seats>>,
}

#[derive(Default)]
struct Seats {
    /// Counts arrivals and claims, to name seats and to tell their age.
    clock: u64,
    taken: HashMap<u64, Occupant>,
    party_sizes: HashMap<Party, usize>,
}

struct Occupant {
    party: Party,
    since: u64,
    displaced: CancellationToken,
}

/// Given up when dropped.
pub struct Seat {
    id: u64,
    displaced: CancellationToken,
    seats: Arc<Mutex<Seats>>,
}

impl ConnectionSlots {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, seats: Arc::default() }
    }

    pub fn seat(&self) -> Seat {
        let mut seats = locked(&self.seats);
        if seats.taken.len() >= self.capacity {
            seats.displace();
        }
        let (id, displaced) = (seats.clock, CancellationToken::new());
        seats.insert(id, None, displaced.clone());
        Seat { id, displaced, seats: self.seats.clone() }
    }
}

impl Seats {
    fn insert(&mut self, id: u64, party: Party, displaced: CancellationToken) {
        *self.party_sizes.entry(party).or_default() += 1;
        self.taken.insert(id, Occupant { party, since: self.clock, displaced });
        self.clock += 1;
    }

    fn remove(&mut self, id: u64) -> Option<Occupant> {
        let occupant = self.taken.remove(&id)?;
        let size = self.party_sizes.get_mut(&occupant.party)?;
        *size -= 1;
        if *size == 0 {
            self.party_sizes.remove(&occupant.party);
        }
        Some(occupant)
    }

    fn displace(&mut self) {
        let rank = |occupant: &Occupant| (self.party_sizes[&occupant.party], std::cmp::Reverse(occupant.since));
        let victim = self.taken.iter().max_by_key(|(_, occupant)| rank(occupant)).map(|(id, _)| *id);
        if let Some(occupant) = victim.and_then(|id| self.remove(id)) {
            occupant.displaced.cancel();
        }
    }
}

impl Seat {
    pub async fn displaced(&self) {
        self.displaced.cancelled().await;
    }

    /// Counts the seat as this submitter's and as fresh, unless they hold `most` others.
    pub fn claim(&self, submitter: Address, most: usize) -> bool {
        let mut seats = locked(&self.seats);
        let Some(occupant) = seats.remove(self.id) else { return false };
        let granted = seats.party_sizes.get(&Some(submitter)).is_none_or(|size| *size < most);
        seats.insert(self.id, granted.then_some(submitter), occupant.displaced);
        granted
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        locked(&self.seats).remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn displaced(seats: &[Seat]) -> Vec<bool> {
        seats.iter().map(|seat| seat.displaced.is_cancelled()).collect()
    }

    #[test]
    fn the_largest_party_loses_its_stalest_seat() {
        let connection_slots = ConnectionSlots::new(4);
        let seats = [(); 4].map(|()| connection_slots.seat());
        for index in [2, 1, 3] {
            assert!(seats[index].claim(Address([1; 32]), 3));
        }
        let _newcomer = connection_slots.seat();
        assert_eq!(displaced(&seats), [false, false, true, false]);
    }

    #[test]
    fn a_seat_that_was_given_up_makes_room() {
        let (connection_slots, submitter) = (ConnectionSlots::new(2), Address([1; 32]));
        let (first, second) = (connection_slots.seat(), connection_slots.seat());
        assert!(first.claim(submitter, 1) && first.claim(submitter, 1) && !second.claim(submitter, 1));
        drop(first);
        assert!(second.claim(submitter, 1));
        assert_eq!(displaced(&[second, connection_slots.seat()]), [false, false]);
    }
}
