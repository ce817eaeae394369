//! Pending transactions in order of arrival, and the rules that admit one, in a node's order.

use std::collections::{HashMap, HashSet};

use super::state::State;
use crate::{
    chain::{ComputeTask, MAX_PENDING_PER_SENDER, Payload, Receipt, Refusal, Transaction, TxType},
    ids::{Address, Hash, TaskId},
};

const MAX_PENDING: usize = 8192;

#[derive(Debug, Clone, Default)]
pub struct Mempool {
    queue: Vec<Transaction>,
    hashes: HashSet<Hash>,
    senders: HashMap<Address, Queued>,
    tasks: HashMap<TaskId, ComputeTask>,
    receipts: HashSet<TaskId>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Queued {
    count: usize,
    amount: u128,
}

impl Mempool {
    pub fn queue(&self) -> &[Transaction] {
        &self.queue
    }

    pub fn holds(&self, hash: Hash) -> bool {
        self.hashes.contains(&hash)
    }

    /// Queues a well-formed, well-signed transaction that is new, if the state allows it.
    pub fn admit(&mut self, transaction: &Transaction, state: &State) -> Result<(), Refusal> {
        self.check_sender(transaction, state)?;
        require(self.queue.len() < MAX_PENDING, Refusal::MempoolFull { max: MAX_PENDING as u64 })?;
        match &transaction.payload {
            Payload::None => {}
            Payload::AnchorReceipt(receipt) => self.check_receipt(receipt, transaction.sender, state)?,
            Payload::ComputeTask(task) => self.check_task(task, transaction.sender, state)?,
        }
        self.push(transaction.clone());
        Ok(())
    }

    pub fn remove_oldest(&mut self, count: usize) {
        for transaction in std::mem::take(self).queue.into_iter().skip(count) {
            self.push(transaction);
        }
    }

    fn push(&mut self, transaction: Transaction) {
        let queued = self.senders.entry(transaction.sender).or_default();
        queued.count += 1;
        queued.amount += transaction.amount;
        self.hashes.insert(transaction.hash());
        self.tasks.extend(transaction.task().map(|task| (task.id(), task.clone())));
        self.receipts.extend(transaction.receipt().map(|receipt| receipt.task_id));
        self.queue.push(transaction);
    }

    fn check_sender(&self, transaction: &Transaction, state: &State) -> Result<(), Refusal> {
        let account = state.accounts.get(&transaction.sender).ok_or(Refusal::InsufficientBalance)?;
        let queued = self.senders.get(&transaction.sender).copied().unwrap_or_default();
        let expected = account.nonce + queued.count as u64;
        require(transaction.nonce == expected, Refusal::InvalidNonce { expected })?;
        require(transaction.amount <= account.balance - queued.amount, Refusal::InsufficientBalance)?;
        require(queued.count < MAX_PENDING_PER_SENDER, Refusal::TooManyPending)
    }

    fn check_receipt(&self, receipt: &Receipt, sender: Address, state: &State) -> Result<(), Refusal> {
        let id = &receipt.task_id;
        require(receipt.metadata.len() <= Receipt::MAX_METADATA_BYTES, Refusal::MetadataTooLarge)?;
        require(receipt.version == Receipt::VERSION, Refusal::ReceiptVersion)?;
        require(receipt.executor == sender, Refusal::SenderNotExecutor)?;
        require(receipt.verify(), Refusal::InvalidReceiptSignature)?;
        require(!state.anchored.contains(id), Refusal::AlreadyAnchored)?;
        let task = state.tasks.get(id).or_else(|| self.tasks.get(id)).ok_or(Refusal::TaskNotRegistered)?;
        require(receipt.input_commitment == task.input_commitment, Refusal::InputMismatch)?;
        require(receipt.executor == task.executor, Refusal::ExecutorNotAuthorised)?;
        require(!self.receipts.contains(id), Refusal::ReceiptPending)
    }

    fn check_task(&self, task: &ComputeTask, sender: Address, state: &State) -> Result<(), Refusal> {
        let id = &task.id();
        require(task.version == ComputeTask::VERSION, Refusal::TaskVersion)?;
        require(task.execution_spec.len() <= ComputeTask::MAX_EXECUTION_SPEC_BYTES, Refusal::ExecutionSpecTooLarge)?;
        require(task.submitter == sender, Refusal::SenderNotSubmitter)?;
        require(!state.tasks.contains_key(id), Refusal::AlreadyRegistered)?;
        require(!self.tasks.contains_key(id), Refusal::TaskPending)
    }
}

/// The rules that need no state.
pub fn check_form(transaction: &Transaction) -> Result<(), Refusal> {
    let moves_nothing = transaction.amount == 0 && transaction.receiver == Address::default();
    match (transaction.tx_type, &transaction.payload) {
        (TxType::Transfer | TxType::Stake, Payload::None) => Ok(()),
        (TxType::AnchorReceipt, Payload::AnchorReceipt(_)) => require(moves_nothing, Refusal::ReceiptMovesFunds),
        (TxType::ComputeTask, Payload::ComputeTask(_)) => require(moves_nothing, Refusal::TaskMovesFunds),
        _ => Err(Refusal::PayloadMismatch),
    }
}

fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}
