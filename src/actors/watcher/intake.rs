//! Which of a block's transactions reach the journal. Anyone can name this executor on chain for
//! nothing, so only allowed keys' tasks do, and only so many of them stay without an input.

use std::sync::Arc;

use super::pages::Pages;
use crate::{
    actors::{
        Context,
        policy::unregistered::{self, Unregistered},
    },
    chain::{Block, ComputeTask, Payload},
    journal::{self, Change, Event, Filter, Start, State, Submitters, Tally},
};

/// How far back the tasks of a newly allowed key are looked for: almost six days of five-second blocks.
const LOOK_BACK_BLOCKS: u64 = 100_000;
const PAGE: usize = 512;

pub struct Intake {
    context: Arc<Context>,
    allowed: Submitters,
    /// Those of whom the journal has missed no task. `None` until that has been read.
    followed: Option<Submitters>,
    looked_back_to: Option<u64>,
}

impl Intake {
    pub fn new(context: Arc<Context>) -> Self {
        Self { allowed: context.chain_view.allowed(), context, followed: None, looked_back_to: None }
    }

    /// Records whose tasks are about to be passed over, before any is.
    pub async fn note_allow_list(&mut self) -> Result<(), journal::Error> {
        if self.allowed != self.context.chain_view.allowed() {
            *self = Self::new(self.context.clone());
        }
        if self.followed.is_none() {
            let stored: Submitters = self.context.journal.meta()?.unwrap_or_default();
            let followed = stored.common_with(&self.allowed);
            if followed != stored {
                self.context.journal.write(vec![Change::meta(&followed)]).await?;
            }
            self.followed = Some(followed);
        }
        Ok(())
    }

    pub fn changes_in(&self, block: &Block) -> Result<Vec<Change>, journal::Error> {
        let Context { journal, chain_view, key, .. } = &*self.context;
        let (us, height) = (key.address(), block.header.height);
        let mut changes = Vec::new();
        for transaction in block.transactions() {
            match &transaction.payload {
                Payload::ComputeTask(task) if task.executor != us => chain_view.remember(task, height),
                // A task that was taken on goes on, even if its key has been struck off the list since.
                Payload::ComputeTask(task)
                    if self.allowed.includes(task.submitter) || !journal.ids(task.id(), task.id(), 1)?.is_empty() =>
                {
                    let ComputeTask { submitter, input_commitment, execution_spec, .. } = task.clone();
                    let seen = Event::Seen { height, submitter, input_commitment, execution_spec };
                    changes.push(Change::Event(task.id(), seen));
                }
                Payload::AnchorReceipt(receipt) if receipt.executor == us => {
                    let anchored = Event::Anchored { height, commitment: receipt.output_commitment };
                    changes.push(Change::Event(receipt.task_id, anchored));
                }
                _ => {}
            }
        }
        Ok(changes)
    }

    /// Reads one page of old blocks again, for the tasks of keys that were not allowed then. Says whether none is left.
    pub async fn look_back(&mut self, read_height: u64, pages: &mut Pages) -> anyhow::Result<bool> {
        let Some(followed) = self.followed.clone().filter(|followed| *followed != self.allowed) else {
            return Ok(true);
        };
        let after = self.looked_back_to.unwrap_or(self.look_back_after(read_height)?);
        let blocks = pages.read(&*self.context.chain, after, read_height).await?;
        let Some(last) = blocks.last() else {
            self.context.journal.write(vec![Change::meta(&self.allowed)]).await?;
            self.followed = Some(self.allowed.clone());
            return Ok(true);
        };
        let mut changes = Vec::new();
        for block in &blocks {
            changes.extend(self.changes_in(block)?);
        }
        // Or the histories that have been forgotten would come back.
        changes.retain(
            |change| !matches!(change, Change::Event(_, Event::Seen { submitter, .. }) if followed.includes(*submitter)),
        );
        self.context.journal.write(changes).await?;
        self.looked_back_to = Some(last.header.height);
        self.bound_unregistered().await?;
        Ok(false)
    }

    /// A start height that was raised hides no block that the folder has read.
    fn look_back_after(&self, read_height: u64) -> Result<u64, journal::Error> {
        let start = self.context.journal.meta::<Start>()?.filter(|start| !start.may_be_lower);
        let wanted = self.context.settings.get().start_height.unwrap_or(0);
        let lowest = wanted.min(start.map_or(0, |start| start.first));
        Ok(read_height.saturating_sub(LOOK_BACK_BLOCKS).max(lowest.saturating_sub(1)))
    }

    /// Past the limit, forgets a quarter of it too, so that a flood does not cost a listing for each block.
    pub async fn bound_unregistered(&self) -> Result<(), journal::Error> {
        let Context { journal, settings, .. } = &*self.context;
        let most = settings.get().max_unregistered;
        if journal.meta::<Tally>()?.unwrap_or_default().of(State::Seen) <= most as u64 {
            return Ok(());
        }
        let surplus = unregistered::surplus(self.list_unregistered()?, most - most / 4);
        for page in surplus.chunks(PAGE) {
            journal.write(page.iter().map(|task| Change::Forget(task.id, task.version)).collect()).await?;
        }
        tracing::warn!(
            tasks = surplus.len(),
            "too many tasks name this executor and bring no input; some are forgotten"
        );
        Ok(())
    }

    /// Newest first.
    fn list_unregistered(&self) -> Result<Vec<Unregistered>, journal::Error> {
        let Context { journal, chain_view, .. } = &*self.context;
        let mut filter = Filter { state: Some(State::Seen), ..Filter::default() };
        let mut found = Vec::new();
        loop {
            let page = journal.list(&filter, PAGE)?;
            let Some(last) = page.last() else { return Ok(found) };
            filter.before = Some(last.position());
            found.extend(page.iter().map(|task| Unregistered {
                id: task.id,
                version: task.version,
                submitter: task.submitter,
                is_uploaded: chain_view.is_uploaded(task.id),
            }));
        }
    }
}
