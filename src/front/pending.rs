//! Inputs that wait in memory for their task to reach the chain.

use std::{collections::HashMap, sync::Arc};

use tokio::time::Instant;

use super::{Limits, refusal::require};
use crate::{
    ids::{Address, ObjectRef, TaskId},
    protocol::ErrorCode,
};

/// What an upload costs beyond its own bytes.
const OVERHEAD_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Pending {
    pub input: Arc<[u8]>,
    pub object_ref: ObjectRef,
    pub uploaded_at_ms: u64,
    pub expires: Instant,
}

impl Pending {
    fn bytes(&self) -> usize {
        self.input.len() + OVERHEAD_BYTES
    }
}

pub struct Uploads {
    most_bytes: usize,
    most_per_signer: usize,
    bytes: usize,
    by_signer: HashMap<Address, HashMap<TaskId, Pending>>,
}

impl Uploads {
    pub fn new(limits: &Limits) -> Self {
        let (most_bytes, most_per_signer) = (limits.upload_bytes, limits.uploads_per_submitter);
        Self { most_bytes, most_per_signer, bytes: 0, by_signer: HashMap::new() }
    }

    pub fn get(&self, signer: Address, task: TaskId) -> Option<Pending> {
        self.by_signer.get(&signer)?.get(&task).cloned()
    }

    /// Files an upload, or replaces the signer's earlier one for this task.
    pub fn put(&mut self, signer: Address, task: TaskId, upload: Pending) -> Result<(), ErrorCode> {
        let replaced_bytes = self.get(signer, task).map(|earlier| earlier.bytes());
        let held = self.by_signer.get(&signer).map_or(0, HashMap::len) - usize::from(replaced_bytes.is_some());
        require(held < self.most_per_signer, ErrorCode::TooManyPendingUploads)?;
        while self.bytes + upload.bytes() > self.most_bytes + replaced_bytes.unwrap_or(0) {
            let (other, oldest) = self.to_displace(signer, held).ok_or(ErrorCode::TooManyPendingUploads)?;
            self.remove(other, oldest);
        }
        self.remove(signer, task);
        self.bytes += upload.bytes();
        self.by_signer.entry(signer).or_default().insert(task, upload);
        Ok(())
    }

    /// The oldest upload of whoever holds the most, if that is far more than the newcomer holds.
    fn to_displace(&self, newcomer: Address, held: usize) -> Option<(Address, TaskId)> {
        let others = self.by_signer.iter().filter(|(signer, _)| **signer != newcomer);
        let (signer, uploads) = others.max_by_key(|(_, uploads)| uploads.len())?;
        let (task, _) = uploads.iter().min_by_key(|(_, upload)| upload.expires)?;
        (uploads.len() > 2 * held).then_some((*signer, *task))
    }

    fn remove(&mut self, signer: Address, task: TaskId) {
        let Some(uploads) = self.by_signer.get_mut(&signer) else { return };
        self.bytes -= uploads.remove(&task).map_or(0, |upload| upload.bytes());
        if uploads.is_empty() {
            self.by_signer.remove(&signer);
        }
    }

    /// Drops everyone's uploads for the task.
    pub fn forget(&mut self, task: TaskId) {
        let holders = self.by_signer.iter().filter(|(_, uploads)| uploads.contains_key(&task));
        for signer in holders.map(|(signer, _)| *signer).collect::<Vec<_>>() {
            self.remove(signer, task);
        }
    }

    pub fn expire(&mut self, now: Instant) {
        self.by_signer.retain(|_, uploads| {
            let expired = uploads.extract_if(|_, upload| upload.expires <= now);
            self.bytes -= expired.map(|(_, upload)| upload.bytes()).sum::<usize>();
            // Or each of many signers could keep a table sized for their limit.
            uploads.shrink_to(2 * uploads.len());
            !uploads.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_full_store_makes_room_at_the_expense_of_its_heaviest_user_only() {
        let mut uploads = Uploads::new(&Limits { upload_bytes: 6 * (OVERHEAD_BYTES + 1), ..Limits::default() });
        let start = Instant::now();
        let mut put = |signer, task| {
            let expires = start + Duration::from_secs(u64::from(task));
            let upload = Pending { input: [0].into(), object_ref: ObjectRef::default(), uploaded_at_ms: 0, expires };
            uploads.put(Address([signer; 32]), TaskId([task; 32]), upload).is_ok()
        };
        assert_eq!([0, 1, 2, 3, 4, 5, 6].map(|task| put(1, task)), [true, true, true, true, true, true, false]);
        assert!(put(1, 5), "a replacement needs no room");
        assert_eq!([7, 8, 9].map(|task| put(2, task)), [true, true, false]);
        let kept = [0, 1, 2].map(|task| uploads.get(Address([1; 32]), TaskId([task; 32])).is_some());
        assert_eq!(kept, [false, false, true]);

        uploads.forget(TaskId([8; 32]));
        uploads.expire(start + Duration::from_secs(7));
        assert_eq!((uploads.bytes, uploads.by_signer.len()), (0, 0));
    }
}
