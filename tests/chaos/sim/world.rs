//! Everything that outlives a simulated host: its disk, the node, the faults in force, and the checker.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mbongo_worker::{
    chain::Network,
    client::Outcome,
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
    NodeLagsALittle,
    /// Only the node that clients use does.
    ClientsNodeLags,
    /// The node answers every transaction with `storage error`, and may have taken it all the same.
    NodeStorageFails,
    /// The node's refusals have texts that we do not know.
    RefusalsReworded,
    /// The node refuses every transaction as a receipt that no node would take.
    NodeBlamesReceipts,
    /// The front acts on requests, and its answer never arrives.
    FrontRepliesLost,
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
    /// The texts that our real client submits, with its outcome once it has one.
    pub clients: BTreeMap<String, Option<Outcome>>,
    /// How often a client ended with an error and was run again.
    pub client_reruns: usize,
    /// What the host's wall clock is off by.
    pub clock_error_ms: i64,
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
    pub fn new(seed: u64) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            checker: Checker::default(),
            troubles: BTreeSet::new(),
            panics: BTreeSet::new(),
            ledger: Ledger::new(Network::V04),
            disk: Disk::default(),
            texts: BTreeMap::new(),
            clients: BTreeMap::new(),
            client_reruns: 0,
            clock_error_ms: 0,
            log: String::new(),
        }
    }

    /// A real loss, which is the one thing that may undo a `completed`.
    pub fn lose_blocks_above(&mut self, kept_height: u64) {
        for (height, transaction) in self.ledger.transactions().filter(|(height, _)| *height > kept_height) {
            if let Some(receipt) = transaction.receipt() {
                self.checker.verdicts.chain_lost_receipt(receipt.task_id, height);
            }
        }
        self.ledger.truncate(kept_height);
    }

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
