//! A whole single-node chain in memory. It has no clock and does no I/O, so a simulation can drive it.

use std::{
    collections::{BTreeMap, HashMap},
    convert::Infallible,
};

use super::{
    mempool::{Mempool, check_form},
    state::State,
};
use crate::{
    chain::{Account, Block, Body, Header, Key, Network, Payload, Refusal, Transaction, transactions_root},
    ids::{Address, Hash},
};

const MAX_BLOCK_TRANSACTIONS: usize = 1000;

#[derive(Debug, Clone)]
pub struct Ledger {
    network: Network,
    authority: Key,
    /// By height, from the genesis block on.
    links: Vec<Link>,
    /// By height, for the few blocks that are not empty.
    bodies: BTreeMap<u64, Vec<Transaction>>,
    /// A transaction's height and its place in that block.
    included: HashMap<Hash, (u64, usize)>,
    state: State,
    mempool: Mempool,
}

/// All that is kept of a header. The rest follows, the signature too, since Ed25519 is deterministic.
#[derive(Debug, Clone, Copy)]
struct Link {
    hash: Hash,
    state_root: Hash,
    timestamp: u64,
}

impl From<&Block> for Link {
    fn from(block: &Block) -> Self {
        Self { hash: block.hash(), state_root: block.header.state_root, timestamp: block.header.timestamp }
    }
}

impl Ledger {
    /// A chain of just its genesis block. Chain-bound blocks are signed by the public dev authority.
    pub fn new(network: Network) -> Self {
        Self::with_authority(network, Key::dev_authority())
    }

    pub fn with_authority(network: Network, authority: Key) -> Self {
        Self {
            links: vec![Link::from(&network.genesis_block())],
            bodies: BTreeMap::new(),
            included: HashMap::new(),
            state: State::new(&network),
            mempool: Mempool::default(),
            network,
            authority,
        }
    }

    pub fn height(&self) -> u64 {
        self.links.len() as u64 - 1
    }

    pub fn tip_hash(&self) -> Hash {
        self.tip().hash
    }

    pub fn block(&self, height: u64) -> Option<Block> {
        let link = self.links.get(usize::try_from(height).ok()?)?;
        if height == 0 {
            return Some(self.network.genesis_block());
        }
        let transactions = self.bodies.get(&height).cloned().unwrap_or_default();
        Some(self.assemble(height, link.timestamp, link.state_root, transactions))
    }

    pub fn block_by_hash(&self, hash: Hash) -> Option<Block> {
        self.block(self.links.iter().rposition(|link| link.hash == hash)? as u64)
    }

    /// A transaction that is in a block.
    pub fn transaction(&self, hash: Hash) -> Option<&Transaction> {
        let (height, place) = self.included.get(&hash)?;
        Some(&self.bodies[height][*place])
    }

    /// Every transaction that is in a block, oldest first, with its height.
    pub fn transactions(&self) -> impl Iterator<Item = (u64, &Transaction)> {
        self.bodies.iter().flat_map(|(&height, body)| body.iter().map(move |transaction| (height, transaction)))
    }

    pub fn account(&self, address: Address) -> Option<Account> {
        self.state.accounts.get(&address).copied()
    }

    pub fn pending(&self) -> &[Transaction] {
        self.mempool.queue()
    }

    /// Admits a transaction to the mempool. A refused one leaves no trace.
    pub fn submit(&mut self, transaction: &Transaction) -> Result<Hash, Refusal> {
        check_form(transaction)?;
        let hash = transaction.hash();
        if self.included.contains_key(&hash) {
            return match transaction.payload {
                Payload::None => Ok(hash),
                Payload::AnchorReceipt(_) => Err(Refusal::AlreadyAnchored),
                Payload::ComputeTask(_) => Err(Refusal::AlreadyRegistered),
            };
        }
        if !transaction.verify(&self.network) {
            return Err(Refusal::InvalidSignature);
        }
        if !self.mempool.holds(hash) {
            self.mempool.admit(transaction, &self.state)?;
        }
        Ok(hash)
    }

    /// Makes a block of the oldest pending transactions. `timestamp` is in Unix seconds.
    pub fn produce_block(&mut self, timestamp: u64) -> Hash {
        let Ok(hash) = self.produce_block_if(timestamp, |_| Ok::<_, Infallible>(()));
        hash
    }

    /// Shows the block to `accept` first, and changes nothing if that fails.
    pub(super) fn produce_block_if<E>(
        &mut self,
        timestamp: u64,
        accept: impl FnOnce(&Block) -> Result<(), E>,
    ) -> Result<Hash, E> {
        let (height, parent) = (self.height() + 1, self.tip());
        let transactions: Vec<_> = self.pending().iter().take(MAX_BLOCK_TRANSACTIONS).cloned().collect();
        let (timestamp, state_root) = match self.network {
            Network::V04 => (timestamp, Hash::default()),
            Network::ChainBound(_) => {
                (timestamp.max(parent.timestamp), self.state.root_after(parent.state_root, &transactions))
            }
        };
        let block = self.assemble(height, timestamp, state_root, transactions);
        accept(&block)?;
        self.links.push(Link::from(&block));
        let transactions = block.body.transactions;
        if !transactions.is_empty() {
            self.state.apply(&transactions);
            self.mempool.remove_oldest(transactions.len());
            self.included.extend(transactions.iter().enumerate().map(|(place, tx)| (tx.hash(), (height, place))));
            self.bodies.insert(height, transactions);
        }
        Ok(self.tip_hash())
    }

    /// What a restart does to a node.
    pub fn clear_mempool(&mut self) {
        self.mempool = Mempool::default();
    }

    /// What a power cut does to a node: the blocks above `height` and the mempool are gone.
    pub fn truncate(&mut self, height: u64) {
        self.links.truncate(self.height().min(height) as usize + 1);
        self.bodies.retain(|&at, _| at <= height);
        self.included.retain(|_, (at, _)| *at <= height);
        self.state = State::new(&self.network);
        self.bodies.values().for_each(|body| self.state.apply(body));
        self.clear_mempool();
    }

    fn tip(&self) -> Link {
        self.links[self.links.len() - 1]
    }

    fn assemble(&self, height: u64, timestamp: u64, state_root: Hash, transactions: Vec<Transaction>) -> Block {
        let chain_id = self.network.chain_id();
        let header = Header {
            parent_hash: self.links[height as usize - 1].hash,
            state_root,
            transactions_root: transactions_root(&transactions),
            timestamp,
            height,
            producer: chain_id.map(|_| self.authority.address()),
        };
        let producer_signature = chain_id.map(|chain_id| self.authority.sign(&header.signing_digest(chain_id).0));
        Block { header, body: Body { transactions }, producer_signature }
    }
}
