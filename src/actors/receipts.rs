//! Signs each stored result once, and sends its receipt until a block holds it. Only the nonce ever
//! changes between sends, and it is journalled first.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, anyhow, bail};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{
    Context,
    policy::nonces,
    wiring::{Background, Wake},
};
use crate::{
    chain::{Block, MAX_PENDING_PER_SENDER, Payload, Receipt, Refusal, Transaction},
    clock::millis,
    contract::Code,
    ids::TaskId,
    journal::{self, Change, Event, State, Task},
};

/// A node forgets its mempool when it restarts, and says nothing.
const RESEND_INTERVAL: Duration = Duration::from_secs(5);
const ERROR_PAUSE: Duration = Duration::from_secs(1);
/// A receipt that has been pending for this long is reported.
const OVERDUE: Duration = Duration::from_secs(60);
const SIGNATURES_PER_COMMIT: usize = 256;

#[derive(Clone)]
pub struct Receipts(pub Arc<Context>);

pub struct Sender {
    context: Arc<Context>,
    /// The tasks whose result this actor has seen whole in the vault.
    checked: BTreeSet<TaskId>,
    /// The receipts that the node has no use for, and when to ask it again.
    set_aside: BTreeMap<TaskId, Instant>,
    resend_at: Instant,
    /// After an error, nothing is sent before the next resend.
    backing_off: bool,
    _alarm: Background,
}

impl Actor for Receipts {
    type Msg = Wake;
    type State = Sender;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<Sender, ActorProcessingErr> {
        let _alarm = Background::alarm(&myself, self.0.journal.follow(), |wake| wake);
        Ok(Sender {
            context: self.0.clone(),
            checked: BTreeSet::new(),
            set_aside: BTreeMap::new(),
            resend_at: Instant::now(),
            backing_off: false,
            _alarm,
        })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, sender: &mut Sender) -> Result<(), ActorProcessingErr> {
        let Context { journal, chain_view, .. } = &*self.0;
        let held = journal.fault().is_some() || chain_view.is_reconciling();
        if !held && sender.sign().await.is_ok() {
            sender.send_if_due().await;
        }
        let _ = wake.send(ERROR_PAUSE);
        Ok(())
    }
}

impl Sender {
    /// Signs the stored results, after reading each back. A result that is damaged gets no receipt.
    async fn sign(&mut self) -> Result<(), journal::Error> {
        let Context { journal, key, .. } = &*self.context;
        let unchecked: Vec<_> = journal.unfinished(|tasks| {
            self.checked.retain(|id| tasks.get(id).is_some_and(|task| task.signature.is_some()));
            let unchecked = tasks.begun().filter(|task| task.result.is_some() && !self.checked.contains(&task.id));
            unchecked.map(|task| (task.id, task.state, task.has_result)).take(SIGNATURES_PER_COMMIT).collect()
        });
        let mut changes = Vec::new();
        for (id, state, has_result) in unchecked {
            match journal.durable_result(id).await {
                Ok(result) if state == State::Stored => {
                    changes.push(Change::Event(id, Event::ReceiptSigned { signature: result.sign(key).signature }));
                }
                Ok(_) => {}
                // Delivered and deleted before the chain lost its receipt.
                Err(_) if !has_result => {}
                Err(lost @ journal::Error::Payload(_)) => {
                    changes.push(Change::Event(
                        id,
                        Event::Parked { failure: Code::ResultPersistFailed.because(lost.to_string()) },
                    ));
                    continue;
                }
                Err(error) => {
                    tracing::warn!(task = %id, %error, "a result cannot be read, so its receipt waits");
                    continue;
                }
            }
            self.checked.insert(id);
        }
        journal.write(changes).await.map(drop)
    }

    async fn send_if_due(&mut self) {
        self.set_aside.retain(|id, until| Instant::now() < *until && self.checked.contains(id));
        let pending = self.pending();
        let resend = Instant::now() >= self.resend_at;
        let sent = pending.iter().filter(|(_, nonce)| nonce.is_some()).count();
        let has_news = !self.backing_off && sent < pending.len().min(MAX_PENDING_PER_SENDER);
        let problem = match () {
            () if pending.is_empty() => None,
            () if resend || has_news => {
                let failed = self.send(resend).await.err();
                self.backing_off = failed.is_some();
                if resend || self.backing_off {
                    self.resend_at = Instant::now() + if self.backing_off { ERROR_PAUSE } else { RESEND_INTERVAL };
                }
                failed.map(|error| format!("{error:#}")).or_else(|| self.overdue())
            }
            () => return,
        };
        let before =
            self.context.health.update(|health| std::mem::replace(&mut health.chain.receipts_problem, problem.clone()));
        if let (None, Some(problem)) = (before, problem) {
            tracing::warn!(%problem, "receipts are waiting");
        }
    }

    /// Sends the receipts that get a new nonce, or all of them.
    async fn send(&mut self, all: bool) -> anyhow::Result<()> {
        let context = self.context.clone();
        let Context { journal, chain, chain_view, key, network, .. } = &*context;
        let executor = key.address();
        let no_account =
            || format!("the executor has no account yet; send any transfer to {executor}, as `account --fund` does");
        let next = chain.nonce(executor).await?.with_context(no_account)?;
        // A spent nonce usually means that the receipt is in a block. Only the blocks can tell.
        if self.pending().iter().any(|(_, nonce)| nonce.is_some_and(|nonce| nonce < next)) {
            chain_view.sync().await.map_err(|error| anyhow!(error))?;
        }

        let pending = self.pending();
        let is_new = |&(id, nonce): &(TaskId, u64)| !pending.contains(&(id, Some(nonce)));
        let plan: Vec<_> = nonces::plan(next, &pending).into_iter().filter(|planned| all || is_new(planned)).collect();
        let renumbered =
            plan.iter().copied().filter(is_new).map(|(id, nonce)| Change::Event(id, Event::ReceiptSent { nonce }));
        journal.write(renumbered.collect()).await?;

        let receipts: Vec<_> = journal.unfinished(|tasks| {
            let still_ours = |&(id, nonce): &(TaskId, u64)| tasks.get(&id).filter(|task| task.nonce == Some(nonce));
            plan.iter().filter_map(|planned| Some((planned.1, self.receipt(still_ours(planned)?)?))).collect()
        });
        let sign = |(nonce, receipt)| Transaction::signed(key, network, nonce, Payload::AnchorReceipt(receipt));
        let transactions: Vec<_> = receipts.into_iter().map(sign).collect();
        if transactions.is_empty() {
            return Ok(());
        }
        // Only the first refusal says anything: the later receipts meet the gap that it leaves.
        let verdicts = transactions.iter().filter_map(Transaction::receipt).zip(chain.submit(&transactions).await?);
        match verdicts.into_iter().find_map(|(receipt, verdict)| Some((receipt, verdict.err()?))) {
            Some((receipt, refusal)) => self.refused(receipt, refusal).await,
            None => Ok(()),
        }
    }

    /// A node promises nothing about the text of a refusal, so none ends a task: only the blocks do.
    async fn refused(&mut self, receipt: &Receipt, refusal: Refusal) -> anyhow::Result<()> {
        let id = receipt.task_id;
        match refusal {
            Refusal::ReceiptPending => Ok(()),
            Refusal::InvalidSignature => bail!("the node refuses our signature; check that --genesis names its chain"),
            // The Watcher will see that block, or that loss. Until it does, this receipt's nonce must not hold up the others.
            Refusal::AlreadyAnchored | Refusal::TaskNotRegistered => {
                self.set_aside.insert(id, Instant::now() + 2 * RESEND_INTERVAL);
                Ok(())
            }
            _ if self.can_never_be_included(receipt).await? => {
                let failure = Code::TaskNotOnChain.because(format!("the node refuses its receipt: {refusal}"));
                Ok(self.context.journal.append(id, Event::Parked { failure }).await.map(drop)?)
            }
            _ => bail!("the node refuses a receipt: {refusal}"),
        }
    }

    /// This follows a change of the executor's key.
    async fn can_never_be_included(&self, receipt: &Receipt) -> anyhow::Result<bool> {
        let Context { journal, chain, .. } = &*self.context;
        let Some(height) = journal.task(receipt.task_id)?.and_then(|task| task.height) else { return Ok(false) };
        let blocks = chain.blocks(height..=height).await?;
        let mut tasks = blocks.iter().flat_map(Block::transactions).filter_map(Transaction::task);
        let names_another = tasks.any(|task| task.id() == receipt.task_id && task.executor != receipt.executor);
        Ok(names_another || !receipt.verify())
    }

    /// The signed receipts that no block holds, oldest first, with their nonces.
    fn pending(&self) -> Vec<(TaskId, Option<u64>)> {
        self.context.journal.unfinished(|tasks| {
            let mut signed: Vec<_> = self
                .checked
                .iter()
                .filter(|id| !self.set_aside.contains_key(id))
                .filter_map(|id| tasks.get(id))
                .filter(|task| task.signature.is_some())
                .collect();
            signed.sort_by_key(|task| task.state_since_ms);
            signed.into_iter().map(|task| (task.id, task.nonce)).collect()
        })
    }

    fn receipt(&self, task: &Task) -> Option<Receipt> {
        Some(Receipt {
            version: Receipt::VERSION,
            task_id: task.id,
            input_commitment: task.input_commitment,
            output_commitment: task.result?,
            executor: self.context.key.address(),
            metadata: Vec::new(),
            signature: task.signature?,
        })
    }

    fn overdue(&self) -> Option<String> {
        let journal = &self.context.journal;
        let before_ms = journal.now_ms().saturating_sub(millis(OVERDUE));
        let late = journal
            .unfinished(|tasks| tasks.begun().any(|task| task.state == State::Sent && task.state_since_ms < before_ms));
        late.then(|| "the node admits receipts but no block includes them; use the producer's RPC, since a follower relays nothing".into())
    }
}
