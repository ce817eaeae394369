//! Everything that outlives a simulated host: its disk, the node, the faults in force, and the checker.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mbongo_worker::{
    devnet::Ledger,
    ids::TaskId,
    journal::{Batch, Record},
    vault::Payload,
};

use crate::{checker::Checker, support::records_in};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Writes fail, and leave nothing or a part.
    DiskFull,
    /// Writes fail, and may have reached the disk all the same.
    FsyncFails,
    VaultUnreadable,
    NodeDown,
    /// The node shows an earlier state of the same chain, as one that is syncing does.
    NodeLags,
    /// The node takes transactions, and its answer never arrives.
    RepliesLost,
    /// The node answers as if it took transactions, and drops them.
    Follower,
    /// A removed guard: the vault returns before its file is synced.
    VaultSkipsFsync,
    /// A removed guard: the store returns before its commit is synced.
    StoreSkipsFsync,
}

pub struct World {
    pub rng: fastrand::Rng,
    pub checker: Checker,
    pub troubles: BTreeSet<Trouble>,
    /// The next call or log line of each of these names panics.
    pub panics: BTreeSet<&'static str>,
    pub ledger: Ledger,
    pub disk: Disk,
    pub texts: BTreeMap<String, TaskId>,
    pub log: String,
}

#[derive(Default)]
pub struct Disk {
    pub store: BTreeMap<Vec<u8>, Vec<u8>>,
    /// Commits that a crash may or may not keep, oldest first.
    pub unsynced_commits: Vec<Batch>,
    pub files: BTreeMap<Payload, Vec<u8>>,
    pub unsynced_files: BTreeSet<Payload>,
    /// Removed files that a crash may bring back.
    pub unsynced_removals: BTreeMap<Payload, Vec<u8>>,
    pub ever_synced: BTreeSet<Payload>,
}

impl Disk {
    pub fn sync_commits(&mut self) {
        for (key, value) in self.unsynced_commits.drain(..).flatten() {
            match value {
                Some(value) => self.store.insert(key, value),
                None => self.store.remove(&key),
            };
        }
    }

    /// The task's records that would survive a crash now.
    pub fn durable_records(&self, id: TaskId) -> Vec<Record> {
        self.store.get(&[&b"t"[..], &id.0].concat()).map(|value| records_in(value)).unwrap_or_default()
    }
}

impl World {
    /// Keeps some of the commits that were not synced, and loses the rest.
    pub fn lose_unsynced_commits(&mut self) {
        let kept = self.rng.usize(..=self.disk.unsynced_commits.len());
        self.disk.unsynced_commits.truncate(kept);
        self.disk.sync_commits();
    }

    pub fn cut_power(&mut self) {
        self.lose_unsynced_commits();
        let Self { disk, rng, .. } = self;
        for payload in std::mem::take(&mut disk.unsynced_files) {
            if let Some(mut bytes) = disk.files.remove(&payload).filter(|_| rng.bool()) {
                bytes.truncate(rng.usize(..=bytes.len()));
                disk.files.insert(payload, bytes);
            }
        }
        disk.files.extend(std::mem::take(&mut disk.unsynced_removals).into_iter().filter(|_| rng.bool()));
    }
}

#[derive(Clone)]
pub struct Shared(pub Arc<Mutex<World>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, trouble: Trouble) -> bool {
        self.lock().troubles.contains(&trouble)
    }

    pub fn panic_if_due(&self, name: &str) {
        if self.lock().panics.remove(name) {
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(format!("{} in a panic's message", crate::checker::CANARY)));
        }
    }

    /// Takes the time of one I/O call, which is where tasks interleave and crashes land.
    pub async fn io(&self, name: &str) {
        self.panic_if_due(name);
        let millis = self.lock().rng.u64(1..40);
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
}
