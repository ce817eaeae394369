//! What the blocks so far add up to, and what one more block would write.

use std::collections::{BTreeMap, HashMap, HashSet};

use parity_scale_codec::Encode;

use crate::{
    chain::{Account, Allocation, ComputeTask, Network, Payload, Transaction, state_root},
    ids::{Address, Hash, TaskId},
};

#[derive(Debug, Clone)]
pub struct State {
    pub accounts: HashMap<Address, Account>,
    pub tasks: HashMap<TaskId, ComputeTask>,
    pub anchored: HashSet<TaskId>,
}

/// The first byte of an entry under the state root.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode)]
enum Kind {
    Account,
    Task,
    Receipt,
}

impl State {
    pub fn new(network: &Network) -> Self {
        let account = |Allocation { address, amount }| (address, Account { address, balance: amount, nonce: 0 });
        let accounts = network.allocations().into_iter().map(account).collect();
        Self { accounts, tasks: HashMap::new(), anchored: HashSet::new() }
    }

    /// The chain-bound root of a block that would hold `transactions`.
    pub fn root_after(&self, parent_root: Hash, transactions: &[Transaction]) -> Hash {
        let accounts = self.accounts_after(transactions).into_values().map(|account| {
            (Kind::Account, account.address.0, (account.address, account.balance, account.nonce).encode())
        });
        let payloads = transactions.iter().filter_map(|transaction| match &transaction.payload {
            Payload::None => None,
            Payload::ComputeTask(task) => Some((Kind::Task, task.id().0, task.encode())),
            Payload::AnchorReceipt(receipt) => Some((Kind::Receipt, receipt.task_id.0, receipt.encode())),
        });
        let mut entries: Vec<_> = accounts.chain(payloads).collect();
        entries.sort();
        state_root(parent_root, &entries)
    }

    pub fn apply(&mut self, transactions: &[Transaction]) {
        self.accounts.extend(self.accounts_after(transactions));
        self.tasks.extend(transactions.iter().filter_map(Transaction::task).map(|task| (task.id(), task.clone())));
        self.anchored.extend(transactions.iter().filter_map(Transaction::receipt).map(|receipt| receipt.task_id));
    }

    /// The accounts that admitted transactions touch. No sum overflows: admission has checked every
    /// debit, and a genesis file's supply fits.
    fn accounts_after(&self, transactions: &[Transaction]) -> BTreeMap<Address, Account> {
        let before = |&address: &Address| {
            self.accounts.get(&address).copied().unwrap_or(Account { address, balance: 0, nonce: 0 })
        };
        let mut touched = BTreeMap::new();
        for transaction in transactions {
            let sender = touched.entry(transaction.sender).or_insert_with_key(before);
            sender.nonce += 1;
            sender.balance -= transaction.amount;
            if transaction.payload == Payload::None {
                touched.entry(transaction.receiver).or_insert_with_key(before).balance += transaction.amount;
            }
        }
        touched
    }
}
