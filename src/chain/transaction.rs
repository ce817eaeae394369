//! Tasks, receipts and the transactions that carry them. Field order is the SCALE encoding, and the
//! serde attributes are the node's JSON.

use parity_scale_codec::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::{
    Key, Network, Signature,
    json::{numbers, prefixed},
};
use crate::ids::{Address, Commitment, Hash, TaskId, blake3_of};

#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub struct ComputeTask {
    pub version: u8,
    #[serde(serialize_with = "prefixed")]
    pub submitter: Address,
    #[serde(serialize_with = "prefixed")]
    pub executor: Address,
    pub salt: [u8; 32],
    #[serde(with = "numbers")]
    pub input_commitment: Commitment,
    pub execution_spec: Vec<u8>,
}

impl ComputeTask {
    pub const VERSION: u8 = 1;
    pub const MAX_EXECUTION_SPEC_BYTES: usize = 1024;

    pub fn id(&self) -> TaskId {
        TaskId(blake3_of(&[b"mbongo:compute-task:v1", &self.encode()]))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u8,
    #[serde(with = "numbers")]
    pub task_id: TaskId,
    #[serde(with = "numbers")]
    pub input_commitment: Commitment,
    #[serde(with = "numbers")]
    pub output_commitment: Commitment,
    #[serde(serialize_with = "prefixed")]
    pub executor: Address,
    pub metadata: Vec<u8>,
    #[serde(serialize_with = "prefixed")]
    pub signature: Signature,
}

impl Receipt {
    pub const VERSION: u8 = 1;
    pub const MAX_METADATA_BYTES: usize = 4096;

    /// A receipt with no metadata, since metadata is public.
    pub fn signed(executor: &Key, task_id: TaskId, input: Commitment, output: Commitment) -> Self {
        let unsigned = Self {
            version: Self::VERSION,
            task_id,
            input_commitment: input,
            output_commitment: output,
            executor: executor.address(),
            metadata: Vec::new(),
            signature: Signature::ZERO,
        };
        unsigned.sign(executor)
    }

    #[must_use]
    pub fn sign(self, key: &Key) -> Self {
        Self { signature: key.sign(&self.hash().0), ..self }
    }

    /// What the executor signs, in both eras.
    pub fn hash(&self) -> Hash {
        Hash(blake3_of(&[&without_signature(self)]))
    }

    /// Whether the executor that it names signed it.
    pub fn verify(&self) -> bool {
        self.signature.verify(self.executor, &self.hash().0)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub enum TxType {
    Transfer,
    ComputeTask,
    /// Acts as a transfer.
    Stake,
    AnchorReceipt,
}

/// The variants' order is their tag on the wire, which is not the order of [`TxType`].
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub enum Payload {
    None,
    AnchorReceipt(Receipt),
    ComputeTask(ComputeTask),
}

#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub struct Transaction {
    pub tx_type: TxType,
    #[serde(serialize_with = "prefixed")]
    pub sender: Address,
    #[serde(serialize_with = "prefixed")]
    pub receiver: Address,
    pub amount: u128,
    pub nonce: u64,
    pub payload: Payload,
    #[serde(serialize_with = "prefixed")]
    pub signature: Signature,
}

impl Transaction {
    /// A transaction that carries a task or a receipt.
    pub fn signed(sender: &Key, network: &Network, nonce: u64, payload: Payload) -> Self {
        Self::unsigned(sender, nonce, payload).sign(sender, network)
    }

    pub fn transfer(sender: &Key, network: &Network, nonce: u64, receiver: Address, amount: u128) -> Self {
        Self { receiver, amount, ..Self::unsigned(sender, nonce, Payload::None) }.sign(sender, network)
    }

    fn unsigned(sender: &Key, nonce: u64, payload: Payload) -> Self {
        let tx_type = match payload {
            Payload::None => TxType::Transfer,
            Payload::AnchorReceipt(_) => TxType::AnchorReceipt,
            Payload::ComputeTask(_) => TxType::ComputeTask,
        };
        let (sender, receiver) = (sender.address(), Address::default());
        Self { tx_type, sender, receiver, amount: 0, nonce, payload, signature: Signature::ZERO }
    }

    #[must_use]
    pub fn sign(self, key: &Key, network: &Network) -> Self {
        Self { signature: key.sign(&self.signing_message(network)), ..self }
    }

    /// What the sender signs, as it is: it is not hashed first.
    pub fn signing_message(&self, network: &Network) -> Vec<u8> {
        let body = without_signature(self);
        match network.chain_id() {
            Some(chain_id) => [&b"mbongo-tx:v2"[..], &chain_id.0, &body].concat(),
            None => body,
        }
    }

    pub fn verify(&self, network: &Network) -> bool {
        self.signature.verify(self.sender, &self.signing_message(network))
    }

    pub fn hash(&self) -> Hash {
        Hash(blake3_of(&[&self.encode()]))
    }

    pub fn task(&self) -> Option<&ComputeTask> {
        if let Payload::ComputeTask(task) = &self.payload { Some(task) } else { None }
    }

    pub fn receipt(&self) -> Option<&Receipt> {
        if let Payload::AnchorReceipt(receipt) = &self.payload { Some(receipt) } else { None }
    }
}

/// The encoding of a value whose last field is its signature, up to that field.
fn without_signature(signed: &impl Encode) -> Vec<u8> {
    let mut bytes = signed.encode();
    bytes.truncate(bytes.len() - size_of::<Signature>());
    bytes
}
