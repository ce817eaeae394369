//! Follows the chain from the journal's cursor, and journals the tasks and receipts that name us.
//! It never skips a block, and notices when the chain has lost blocks that it had read.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context as _, ensure};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{
    Context,
    wiring::{Background, Wake},
};
use crate::{
    chain::{Block, ComputeTask, Payload},
    ids::{Hash, TaskId},
    journal::{Change, Cursor, Event, HostEvent},
};

/// How far below the tip a new data folder starts.
const LOOK_BACK_BLOCKS: u64 = 64;
/// A loss of more blocks than this is read again from the start of the chain.
const REMEMBERED_BLOCKS: usize = 16;
const MOST_BLOCKS_PER_READ: u64 = 512;
/// Reads shrink when they hold more transactions than this, which bounds their memory.
const TRANSACTIONS_PER_READ: usize = 1000;
/// A cursor that has passed nothing of ours is saved this rarely, since reading again is harmless.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
const ERROR_PAUSE: Duration = Duration::from_secs(1);
const UNWIND_PAGE: usize = 512;

#[derive(Clone)]
pub struct Watcher(pub Arc<Context>);

pub struct Reader {
    context: Arc<Context>,
    cursor: Cursor,
    /// The disk faults that came before the cursor was read.
    known_faults: u64,
    saved_at: Option<Instant>,
    blocks_per_read: u64,
    _alarm: Background,
}

impl Actor for Watcher {
    type Msg = Wake;
    type State = Reader;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<Reader, ActorProcessingErr> {
        let context = self.0.clone();
        let cursor = context.journal.meta()?.unwrap_or_default();
        let _alarm = Background::alarm(&myself, context.chain_view.pokes.subscribe(), |wake| wake);
        Ok(Reader { context, cursor, known_faults: 0, saved_at: None, blocks_per_read: 8, _alarm })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, reader: &mut Reader) -> Result<(), ActorProcessingErr> {
        let Context { chain_view, health, settings, .. } = &*self.0;
        let covered = chain_view.asked.load(Ordering::SeqCst);
        let (pause, error) = match reader.step().await {
            Ok(false) => (Duration::ZERO, None),
            Ok(true) => (settings.chain_poll, None),
            Err(error) => (ERROR_PAUSE, Some(format!("{error:#}"))),
        };
        if !pause.is_zero() {
            chain_view.answered.send_replace((covered, error.clone()));
        }
        let before = health.update(|health| std::mem::replace(&mut health.chain.error, error.clone()));
        match (before, error) {
            (None, Some(error)) => tracing::warn!(%error, "the chain cannot be followed; inference goes on"),
            (Some(_), None) => tracing::info!("the chain is back"),
            _ => {}
        }
        let _ = wake.send(pause);
        Ok(())
    }
}

impl Reader {
    /// Reads some blocks, and says whether that reached the tip.
    async fn step(&mut self) -> anyhow::Result<bool> {
        // A commit that failed may be on disk all the same, and then its cursor is too.
        let journal = &self.context.journal;
        if self.known_faults != journal.fault_count() {
            let faults = journal.fault_count();
            ensure!(journal.fault().is_none(), "the journal cannot be written");
            (self.cursor, self.known_faults) = (journal.meta()?.unwrap_or_default(), faults);
        }
        if self.cursor.unwinding {
            self.unwind_tasks().await?;
        }
        let tip = self.context.chain.height().await?;
        self.context.health.update(|health| health.chain.tip = Some(tip));
        let mut cursor = self.cursor.clone();
        let Some(&(mut height, mut hash)) = cursor.blocks.last() else {
            let start = if cursor.reconciling { 0 } else { tip.saturating_sub(LOOK_BACK_BLOCKS) };
            cursor.blocks.push((start, self.hash_at(start).await?));
            return self.advance(cursor, Vec::new()).await.map(|()| false);
        };
        if tip < height {
            return self.step_back(tip).await.map(|()| false);
        }

        let mut changes = Vec::new();
        for block in self.read(height, tip).await? {
            ensure!(block.header.height == height + 1, "the node sent a block that was not asked for");
            if block.header.parent_hash != hash {
                return self.step_back(tip).await.map(|()| false);
            }
            (height, hash) = (height + 1, block.hash());
            changes.extend(self.events(&block).map(|(id, event)| Change::Event(id, event)));
            cursor.blocks.push((height, hash));
        }
        cursor.blocks.drain(..cursor.blocks.len().saturating_sub(REMEMBERED_BLOCKS));
        cursor.reconciling &= height < tip;
        self.advance(cursor, changes).await.map(|()| height == tip)
    }

    async fn read(&mut self, after: u64, tip: u64) -> anyhow::Result<Vec<Block>> {
        if after == tip {
            return Ok(Vec::new());
        }
        let blocks = self.context.chain.blocks(after + 1..=tip.min(after + self.blocks_per_read)).await;
        let light = |blocks: &Vec<Block>| {
            blocks.iter().map(|block| block.transactions().len()).sum::<usize>() < TRANSACTIONS_PER_READ
        };
        let grow = blocks.as_ref().is_ok_and(light) && tip - after > self.blocks_per_read;
        self.blocks_per_read =
            if grow { self.blocks_per_read * 2 } else { self.blocks_per_read / 2 }.clamp(1, MOST_BLOCKS_PER_READ);
        Ok(blocks?)
    }

    fn events<'a>(&'a self, block: &'a Block) -> impl Iterator<Item = (TaskId, Event)> + 'a {
        let (us, height) = (self.context.key.address(), block.header.height);
        block.transactions().iter().filter_map(move |transaction| match &transaction.payload {
            Payload::ComputeTask(task) if task.executor == us => {
                let ComputeTask { submitter, input_commitment, execution_spec, .. } = task.clone();
                Some((task.id(), Event::Seen { height, submitter, input_commitment, execution_spec }))
            }
            Payload::ComputeTask(task) => {
                self.context.chain_view.remember(task, height);
                None
            }
            Payload::AnchorReceipt(receipt) if receipt.executor == us => {
                Some((receipt.task_id, Event::Anchored { height, commitment: receipt.output_commitment }))
            }
            _ => None,
        })
    }

    /// Moves the cursor in the same commit as the events of the blocks that it passes.
    async fn advance(&mut self, cursor: Cursor, mut changes: Vec<Change>) -> anyhow::Result<()> {
        let overdue = self.saved_at.is_none_or(|at| at.elapsed() >= SAVE_INTERVAL) && cursor != self.cursor;
        let turned = (cursor.reconciling, cursor.unwinding) != (self.cursor.reconciling, self.cursor.unwinding);
        if overdue || turned || !changes.is_empty() {
            changes.push(Change::meta(&cursor));
            // A refused event is one that the journal already has, or one of a task that it has forgotten.
            for task in self.context.journal.write(changes).await?.into_iter().flatten() {
                task.anchor
                    .inspect(|anchor| tracing::info!(task = %task.id, height = anchor.height, "receipt anchored"));
            }
            self.saved_at = Some(Instant::now());
        }
        self.context.publish_cursor(&cursor);
        self.cursor = cursor;
        Ok(())
    }

    /// Moves the cursor to the newest block that the chain still has. It is saved before any task is
    /// touched: a node that only lagged comes back with the same blocks, which must be read again.
    async fn step_back(&mut self, tip: u64) -> anyhow::Result<()> {
        let mut cursor = Cursor { blocks: self.cursor.blocks.clone(), reconciling: true, unwinding: true };
        while let Some(&(height, hash)) = cursor.blocks.last()
            && (height > tip || self.hash_at(height).await? != hash)
        {
            cursor.blocks.pop();
        }
        ensure!(cursor.blocks != self.cursor.blocks, "the node's blocks do not form a chain");
        let height = cursor.blocks.last().map_or(0, |(height, _)| *height);
        self.advance(cursor, Vec::new()).await?;
        self.context.health.note(HostEvent::ChainUnwound { height }).await;
        Ok(())
    }

    /// Takes back every task that rests on a block above the cursor.
    async fn unwind_tasks(&mut self) -> anyhow::Result<()> {
        let (journal, height) = (&self.context.journal, self.cursor.blocks.last().map_or(0, |(height, _)| *height));
        let mut first = TaskId::default();
        loop {
            let ids = journal.ids(first, TaskId([0xff; 32]), UNWIND_PAGE)?;
            // The journal itself refuses the event for a task that rests on no lost block.
            journal.write(ids.iter().map(|id| Change::Event(*id, Event::Unwound { height })).collect()).await?;
            match ids.last() {
                Some(last) if ids.len() == UNWIND_PAGE => first = *last,
                _ => return self.advance(Cursor { unwinding: false, ..self.cursor.clone() }, Vec::new()).await,
            }
        }
    }

    async fn hash_at(&self, height: u64) -> anyhow::Result<Hash> {
        Ok(self.context.chain.blocks(height..=height).await?.first().context("the node sent no block")?.hash())
    }
}
