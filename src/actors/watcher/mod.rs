//! Follows the chain from the journal's cursor, and journals the tasks and receipts that name us.
//! It never skips a block. A node with fewer blocks than were read only lags, and is waited for.

mod intake;
mod loss;
mod pages;
mod start;

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use self::{intake::Intake, pages::Pages};
use super::{
    Context,
    policy::landmarks,
    wiring::{Background, Wake},
};
use crate::journal::{Change, Cursor, HostEvent};

/// A cursor that has passed nothing of ours is saved this rarely, since reading again is harmless.
const SAVE_INTERVAL: Duration = Duration::from_secs(30);
const ERROR_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Watcher(pub Arc<Context>);

pub struct Reader {
    context: Arc<Context>,
    cursor: Cursor,
    /// The disk faults that came before the cursor was read.
    known_faults: u64,
    saved_at: Option<Instant>,
    pages: Pages,
    intake: Intake,
    _alarm: Background,
}

/// Where a step of reading has left the cursor.
enum Reached {
    Midway,
    Tip,
    /// So many blocks above the node's tip.
    AheadOfNode(u64),
}

impl Actor for Watcher {
    type Msg = Wake;
    type State = Reader;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<Reader, ActorProcessingErr> {
        let context = self.0.clone();
        let cursor = context.journal.meta()?.unwrap_or_default();
        context.publish_cursor(&cursor);
        Ok(Reader {
            cursor,
            known_faults: 0,
            saved_at: None,
            pages: Pages::default(),
            intake: Intake::new(context.clone()),
            _alarm: Background::alarm(&myself, context.chain_view.pokes.subscribe(), |wake| wake),
            context,
        })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, reader: &mut Reader) -> Result<(), ActorProcessingErr> {
        let Context { chain_view, health, settings, .. } = &*self.0;
        let request = chain_view.last_request();
        let reached = reader.step().await.map_err(|error| format!("{error:#}"));
        let pause = match &reached {
            Ok(Reached::Midway) => {
                self.publish_lag(None);
                Duration::ZERO
            }
            Ok(Reached::Tip) => {
                self.publish_lag(None);
                chain_view.answer(request, Ok(()));
                settings.get().chain_poll
            }
            Ok(Reached::AheadOfNode(blocks)) => {
                self.publish_lag(Some(*blocks));
                chain_view.answer(request, Err(format!("the node is {blocks} blocks behind")));
                settings.get().chain_poll
            }
            Err(error) => {
                chain_view.answer(request, Err(error.clone()));
                ERROR_PAUSE
            }
        };
        health.update(|health| health.chain.error = reached.err());
        let _ = wake.send(pause);
        Ok(())
    }
}

impl Watcher {
    fn publish_lag(&self, lag: Option<u64>) {
        match (self.0.chain_view.lag(), lag) {
            (None, None) => return,
            (None, Some(blocks)) => tracing::warn!(blocks, "the node is behind, and is waited for; inference goes on"),
            (Some(_), None) => tracing::info!("the node is not behind any more"),
            (Some(_), Some(_)) => {}
        }
        self.0.chain_view.set_lag(lag);
        self.0.health.update(|health| health.chain.lag = lag);
    }
}

impl Reader {
    async fn step(&mut self) -> anyhow::Result<Reached> {
        self.reload_after_fault()?;
        let context = self.context.clone();
        if self.cursor.unwinding {
            loss::unwind_tasks(&context.journal, self.cursor.height().unwrap_or(0)).await?;
            self.advance(Cursor { unwinding: false, ..self.cursor.clone() }, Vec::new()).await?;
        }
        self.intake.note_allow_list().await?;
        let tip = context.chain.height().await?;
        context.health.update(|health| health.chain.tip = Some(tip));
        let Some(height) = self.cursor.height() else {
            let (cursor, changes) = start::first_step(&context, &self.cursor, tip).await?;
            self.advance(cursor, changes).await?;
            return Ok(Reached::Midway);
        };
        if tip < height {
            let was_lost = self.step_back_if_lost(tip).await?;
            return Ok(if was_lost { Reached::Midway } else { Reached::AheadOfNode(height - tip) });
        }
        if let Some((cursor, changes)) = start::extend(&context, &self.cursor, &self.intake, &mut self.pages).await? {
            self.advance(cursor, changes).await?;
            self.intake.bound_unregistered().await?;
            return Ok(Reached::Midway);
        }
        if !self.read_toward(tip).await? {
            ensure!(self.step_back_if_lost(tip).await?, "the node's blocks do not form a chain");
            return Ok(Reached::Midway);
        }
        if self.cursor.height() != Some(tip) {
            return Ok(Reached::Midway);
        }
        self.remember_old_blocks().await;
        let has_looked_back = self.intake.look_back(tip, &mut self.pages).await?;
        Ok(if has_looked_back { Reached::Tip } else { Reached::Midway })
    }

    /// A commit that failed may be on disk all the same, and then its cursor is too.
    fn reload_after_fault(&mut self) -> anyhow::Result<()> {
        let journal = &self.context.journal;
        let faults = journal.fault_count();
        if self.known_faults != faults {
            ensure!(journal.fault().is_none(), "the journal cannot be written");
            (self.cursor, self.known_faults) = (journal.meta()?.unwrap_or_default(), faults);
            self.context.publish_cursor(&self.cursor);
        }
        Ok(())
    }

    /// Reads one page of blocks. False, with nothing changed, if they do not continue those that were read.
    async fn read_toward(&mut self, tip: u64) -> anyhow::Result<bool> {
        let mut cursor = self.cursor.clone();
        let (mut height, mut hash) = cursor.blocks.last().copied().unwrap_or_default();
        let mut changes = Vec::new();
        for block in self.pages.read(&*self.context.chain, height, tip).await? {
            ensure!(block.header.height == height + 1, "the node sent a block that was not asked for");
            if block.header.parent_hash != hash {
                return Ok(false);
            }
            (height, hash) = (height + 1, block.hash());
            changes.extend(self.intake.changes_in(&block)?);
            cursor.blocks.push((height, hash));
        }
        cursor.blocks.retain(|(kept, _)| landmarks::is_remembered(*kept, height));
        cursor.reconciling &= height < tip.max(cursor.replaced_at);
        let has_news = !changes.is_empty();
        self.advance(cursor, changes).await?;
        if has_news {
            self.intake.bound_unregistered().await?;
        }
        Ok(true)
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

    /// The cursor is saved before any task is touched, so that the blocks above it are read again whatever comes next.
    async fn step_back_if_lost(&mut self, tip: u64) -> anyhow::Result<bool> {
        let Some(cursor) = loss::cursor_after_loss(&*self.context.chain, &self.cursor, tip).await? else {
            return Ok(false);
        };
        let height = cursor.height().unwrap_or(0);
        self.advance(cursor, Vec::new()).await?;
        self.context.health.note(HostEvent::ChainUnwound { height }).await;
        Ok(true)
    }

    /// Nothing waits for this, so after an error it is simply tried again.
    async fn remember_old_blocks(&mut self) {
        match loss::missing_landmarks(&*self.context.chain, &self.cursor).await {
            Ok(old) if old.is_empty() => {}
            Ok(old) => {
                let cursor = Cursor { blocks: [old, self.cursor.blocks.clone()].concat(), ..self.cursor.clone() };
                self.saved_at = None;
                _ = self.advance(cursor, Vec::new()).await;
            }
            Err(error) => tracing::debug!(%error, "old blocks cannot be read"),
        }
    }
}
