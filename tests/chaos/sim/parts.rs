//! The four traits over the simulated world. Each shows the checker what passes through it.

use std::{
    fmt::{self, Write},
    io::{self, ErrorKind},
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use async_trait::async_trait;
use mbongo_worker::{
    chain::{self, Block, Chain, ChainError, Refusal, Transaction},
    contract::{Failure, RuntimeSpec},
    engine::{Engine, Instance},
    ids::{Address, Hash, Sha256},
    journal::{Batch, Order, Store, Visit},
    profile::Profile,
    vault::{Kind, Payload, Vault},
};
use tracing::field::Field;
use tracing_subscriber::{Layer, layer};

use super::world::{Shared, Trouble, World};
use crate::support::Scripted;

fn fails_with(world: &Shared, trouble: Trouble, kind: ErrorKind) -> io::Result<()> {
    if world.has(trouble) { Err(kind.into()) } else { Ok(()) }
}

#[async_trait]
impl Store for Shared {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let world = self.lock();
        let lied_about =
            world.disk.unsynced_commits.iter().rev().filter(|_| world.troubles.contains(&Trouble::StoreSkipsFsync));
        Ok(lied_about
            .filter_map(|batch| batch.get(key).cloned())
            .next()
            .unwrap_or_else(|| world.disk.store.get(key).cloned()))
    }

    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()> {
        let world = self.lock();
        let mut pairs = world.disk.store.range(keys);
        let _ = match order {
            Order::Ascending => pairs.try_for_each(|(key, value)| visit(key, value)),
            Order::Descending => pairs.rev().try_for_each(|(key, value)| visit(key, value)),
        };
        Ok(())
    }

    async fn commit(&self, batch: Batch) -> io::Result<()> {
        fails_with(self, Trouble::DiskFull, ErrorKind::StorageFull)?;
        self.lock().disk.unsynced_commits.push(batch);
        self.io("store.commit").await;
        fails_with(self, Trouble::FsyncFails, ErrorKind::Other)?;
        if !self.has(Trouble::StoreSkipsFsync) {
            self.lock().disk.sync_commits();
        }
        Ok(())
    }

    async fn reopen(&self) -> io::Result<()> {
        self.lock().lose_unsynced_commits();
        Ok(())
    }
}

#[async_trait]
impl Vault for Shared {
    async fn put(&self, payload: Payload, mut sealed: Vec<u8>) -> io::Result<()> {
        let full = fails_with(self, Trouble::DiskFull, ErrorKind::StorageFull);
        {
            let World { checker, disk, .. } = &mut *self.lock();
            // The journal tests a recovering disk with zeroes under the zero id.
            if sealed.iter().any(|byte| *byte != 0) {
                checker.writing(payload, &disk.durable_records(payload.task));
            }
            sealed.truncate(if full.is_ok() { usize::MAX } else { sealed.len() / 2 });
            disk.unsynced_removals.remove(&payload);
            disk.ever_synced.remove(&payload);
            disk.unsynced_files.insert(payload);
            disk.files.insert(payload, sealed);
        }
        self.io("vault.put").await;
        full.and(fails_with(self, Trouble::FsyncFails, ErrorKind::Other))?;
        if !self.has(Trouble::VaultSkipsFsync) {
            let disk = &mut self.lock().disk;
            disk.unsynced_files.remove(&payload);
            disk.unsynced_removals.clear();
            disk.ever_synced.insert(payload);
        }
        Ok(())
    }

    async fn get(&self, payload: Payload) -> io::Result<Option<Vec<u8>>> {
        self.io(if payload.kind == Kind::Input { "vault.get input" } else { "vault.get result" }).await;
        fails_with(self, Trouble::VaultUnreadable, ErrorKind::Other)?;
        Ok(self.lock().disk.files.get(&payload).cloned())
    }

    async fn remove(&self, payload: Payload) -> io::Result<()> {
        self.io("vault.remove").await;
        let disk = &mut self.lock().disk;
        disk.unsynced_removals.extend(disk.files.remove_entry(&payload));
        Ok(())
    }

    async fn list(&self) -> io::Result<Vec<Payload>> {
        self.io("vault.list").await;
        Ok(self.lock().disk.files.keys().copied().collect())
    }
}

impl Shared {
    pub async fn reach_node(&self, name: &str) -> Result<(), ChainError> {
        self.io(name).await;
        if self.has(Trouble::NodeDown) { Err(unreachable()) } else { Ok(()) }
    }

    pub fn visible_tip(&self, lags_anyway: bool) -> u64 {
        let lag = match () {
            () if lags_anyway || self.has(Trouble::NodeLags) => 20,
            () if self.has(Trouble::NodeLagsALittle) => 3,
            () => 0,
        };
        self.lock().ledger.height().saturating_sub(lag)
    }

    pub fn blocks_below(&self, tip: u64, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        let block = |height| self.lock().ledger.block(height).filter(|_| height <= tip);
        heights.map(|height| block(height).ok_or(ChainError::NoBlock(height))).collect()
    }

    pub async fn admit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        let verdicts = transactions.iter().map(|transaction| self.verdict_on(transaction)).collect();
        self.io("chain.reply").await;
        if self.has(Trouble::RepliesLost) { Err(unreachable()) } else { Ok(verdicts) }
    }

    fn verdict_on(&self, transaction: &Transaction) -> Result<Hash, Refusal> {
        let World { troubles, ledger, rng, .. } = &mut *self.lock();
        if troubles.contains(&Trouble::Follower) {
            return Ok(transaction.hash());
        }
        if troubles.contains(&Trouble::NodeBlamesReceipts) {
            return Err(Refusal::ExecutorNotAuthorised);
        }
        if troubles.contains(&Trouble::NodeStorageFails) {
            if rng.u8(..20) == 0 {
                _ = ledger.submit(transaction);
            }
            return Err(Refusal::from_message("internal backend error: storage error: no space left"));
        }
        let is_reworded = troubles.contains(&Trouble::RefusalsReworded);
        ledger.submit(transaction).map_err(|refusal| if is_reworded { Refusal::from_message("no") } else { refusal })
    }
}

fn unreachable() -> ChainError {
    ChainError::Unreachable("simulated".into())
}

#[async_trait]
impl Chain for Shared {
    async fn height(&self) -> Result<u64, ChainError> {
        self.reach_node("chain.height").await?;
        Ok(self.visible_tip(false))
    }

    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        self.reach_node("chain.blocks").await?;
        self.blocks_below(self.visible_tip(false), heights)
    }

    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError> {
        self.reach_node("chain.nonce").await.map(|()| self.lock().ledger.account(account).map(|account| account.nonce))
    }

    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        for transaction in transactions {
            let World { checker, disk, .. } = &mut *self.lock();
            if let chain::Payload::AnchorReceipt(receipt) = &transaction.payload {
                let synced = disk.ever_synced.contains(&Payload { task: receipt.task_id, kind: Kind::Result });
                checker.sending(receipt, transaction.nonce, &disk.durable_records(receipt.task_id), synced);
            }
        }
        self.reach_node("chain.submit").await?;
        self.admit(transactions).await
    }
}

/// The scripted engine, with the world's panics.
pub struct SimEngine(pub Shared, pub Scripted);

#[async_trait]
impl Engine for SimEngine {
    fn stamp(&self) -> Hash {
        self.1.stamp()
    }

    async fn measure_runtime(&self) -> Result<RuntimeSpec, Failure> {
        self.1.measure_runtime().await
    }

    async fn measure_model(&self) -> Result<Sha256, Failure> {
        self.0.io("engine.measure").await;
        self.1.measure_model().await
    }

    fn preferred_preset(&self, profiles: &[Profile]) -> String {
        self.1.preferred_preset(profiles)
    }

    async fn start(&self, preset: &str, profiles: &[Profile]) -> Result<Arc<dyn Instance>, Failure> {
        self.0.io("engine.start").await;
        self.1.start(preset, profiles).await
    }
}

/// Keeps the log for the checker, and panics inside whichever actor logs a line that is due to.
impl<S: tracing::Subscriber> Layer<S> for Shared {
    fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
        if !event.metadata().target().starts_with("mbongo_worker") {
            return;
        }
        let (mut line, mut message) = (String::new(), String::new());
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            write!(if field.name() == "message" { &mut message } else { &mut line }, " {value:?}").unwrap();
        });
        writeln!(self.lock().log, "{message}:{line}").unwrap();
        self.panic_if_due(message.trim());
    }
}
