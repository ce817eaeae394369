//! Which receipt goes out under which nonce. A node takes a sender's nonces only without a gap,
//! and never replaces a pending transaction.

use std::collections::BTreeMap;

use crate::{chain::MAX_PENDING_PER_SENDER, ids::TaskId};

/// Gives consecutive nonces from the account's `next` to the receipts in `pending`, which come oldest
/// first, each with the nonce that it last went out under. A receipt keeps that nonce where it can,
/// since the node may still hold it there.
pub fn plan(next: u64, pending: &[(TaskId, Option<u64>)]) -> Vec<(TaskId, u64)> {
    let nonces = next..next.saturating_add(pending.len().min(MAX_PENDING_PER_SENDER) as u64);
    let mut kept = BTreeMap::new();
    let mut unplaced = Vec::new();
    for &(task, nonce) in pending {
        match nonce.filter(|nonce| nonces.contains(nonce) && !kept.contains_key(nonce)) {
            Some(nonce) => _ = kept.insert(nonce, task),
            None => unplaced.push(task),
        }
    }
    let mut unplaced = unplaced.into_iter();
    nonces.filter_map(|nonce| Some((kept.get(&nonce).copied().or_else(|| unplaced.next())?, nonce))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planned(next: u64, nonces: &[Option<u64>]) -> Vec<(u8, u64)> {
        let pending: Vec<_> = (0..).zip(nonces).map(|(index, nonce)| (TaskId([index; 32]), *nonce)).collect();
        plan(next, &pending).into_iter().map(|(task, nonce)| (task.0[0], nonce)).collect()
    }

    #[test]
    fn a_nonce_used_elsewhere_moves_only_its_own_receipt() {
        assert_eq!(planned(6, &[Some(5), Some(6), Some(7), None]), [(1, 6), (2, 7), (0, 8), (3, 9)]);
    }

    #[test]
    fn a_gap_is_closed_from_the_top() {
        assert_eq!(planned(5, &[Some(6), Some(7)]), [(1, 5), (0, 6)]);
    }

    #[test]
    fn no_more_is_planned_than_the_node_would_hold() {
        assert_eq!(planned(0, &[None; 100]), (0..64).zip(0..).collect::<Vec<_>>());
    }
}
