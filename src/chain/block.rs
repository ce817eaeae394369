//! Blocks of both eras. The chain-bound era adds a producer to the header and its signature after the body.

use parity_scale_codec::{Encode, Output};
use serde::{Deserialize, Serialize};

use super::{
    Signature, Transaction,
    json::{prefixed, some_prefixed},
};
use crate::ids::{Address, Hash, blake3_of};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    #[serde(serialize_with = "prefixed")]
    pub parent_hash: Hash,
    #[serde(serialize_with = "prefixed")]
    pub state_root: Hash,
    #[serde(serialize_with = "prefixed")]
    pub transactions_root: Hash,
    /// Unix seconds.
    pub timestamp: u64,
    pub height: u64,
    #[serde(default, serialize_with = "some_prefixed", skip_serializing_if = "Option::is_none")]
    pub producer: Option<Address>,
}

impl Header {
    /// What the authority of a chain-bound network signs.
    pub fn signing_digest(&self, chain_id: Hash) -> Hash {
        Hash(blake3_of(&[b"mbongo-block:v1", &chain_id.0, &self.encode()]))
    }
}

/// Written out because a field of the later era is absent from the earlier one, with no `Option` tag.
impl Encode for Header {
    fn encode_to<T: Output + ?Sized>(&self, out: &mut T) {
        (self.parent_hash, self.state_root, self.transactions_root, self.timestamp, self.height).encode_to(out);
        if let Some(producer) = self.producer {
            producer.encode_to(out);
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub transactions: Vec<Transaction>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub header: Header,
    pub body: Body,
    #[serde(default, serialize_with = "some_prefixed", skip_serializing_if = "Option::is_none")]
    pub producer_signature: Option<Signature>,
}

impl Block {
    pub fn transactions(&self) -> &[Transaction] {
        &self.body.transactions
    }

    /// Covers the header, the body and the producer's signature.
    pub fn hash(&self) -> Hash {
        Hash(blake3_of(&[&self.encode()]))
    }

    pub fn is_signed_by(&self, authority: Address, chain_id: Hash) -> bool {
        let digest = self.header.signing_digest(chain_id);
        self.header.producer == Some(authority)
            && self.producer_signature.is_some_and(|signature| signature.verify(authority, &digest.0))
    }
}

impl Encode for Block {
    fn encode_to<T: Output + ?Sized>(&self, out: &mut T) {
        (&self.header, &self.body.transactions).encode_to(out);
        if let Some(signature) = self.producer_signature {
            signature.encode_to(out);
        }
    }
}

pub fn transactions_root(transactions: &[Transaction]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    for encoded in transactions.iter().map(Encode::encode) {
        hasher.update(&(encoded.len() as u32).to_le_bytes()).update(&encoded);
    }
    Hash(hasher.finalize().into())
}
