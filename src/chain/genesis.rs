//! The genesis file of a chain-bound network. Its exact bytes are the chain's identity, so only the
//! one canonical spelling is read.

use parity_scale_codec::Encode;
use serde::{Deserialize, Serialize};

use super::{Key, json::decimal};
use crate::ids::{Address, Hash, blake3_of};

const SCHEMA: &str = "mbongo-genesis:v1";
const DEV_SUPPLY: u128 = 1_000_000_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Genesis {
    pub chain_id: Hash,
    pub name: String,
    pub authority: Address,
    pub allocations: Vec<Allocation>,
    /// Unix seconds.
    pub timestamp: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allocation {
    pub address: Address,
    #[serde(with = "decimal")]
    pub amount: u128,
}

impl Allocation {
    pub(super) fn dev_funder() -> Self {
        Self { address: Key::dev_funder().address(), amount: DEV_SUPPLY }
    }
}

/// Fields are in sorted order, so that serde writes the canonical spelling.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    allocations: Vec<Allocation>,
    authorities: [Address; 1],
    name: String,
    schema: String,
    timestamp: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum GenesisError {
    #[error("a genesis file has at most {} bytes", Genesis::MAX_BYTES)]
    TooLarge,
    #[error("not a genesis file with one authority: {0}")]
    Malformed(serde_json::Error),
    #[error("its schema is not {SCHEMA}")]
    Schema,
    #[error("its name is not 1 to 64 characters from a-z, 0-9 and -")]
    Name,
    #[error("its allocations are not sorted by address, each once")]
    Order,
    #[error("its allocations add up to more than 128 bits hold")]
    Supply,
    #[error(
        "it is not canonical (sorted keys, lowercase hex without 0x, no whitespace, no final newline); \
         the chain id is the hash of its exact bytes, so copy the node's file unchanged"
    )]
    Spelling,
}

impl Genesis {
    pub const MAX_BYTES: usize = 1 << 20;

    pub fn parse(bytes: &[u8]) -> Result<Self, GenesisError> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(GenesisError::TooLarge);
        }
        let file: File = serde_json::from_slice(bytes).map_err(GenesisError::Malformed)?;
        let name_byte = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        if file.schema != SCHEMA {
            Err(GenesisError::Schema)
        } else if !(1..=64).contains(&file.name.len()) || !file.name.bytes().all(name_byte) {
            Err(GenesisError::Name)
        } else if !file.allocations.is_sorted_by(|a, b| a.address < b.address) {
            Err(GenesisError::Order)
        } else if file.allocations.iter().try_fold(0, |sum, entry| entry.amount.checked_add(sum)).is_none() {
            Err(GenesisError::Supply)
        } else if file.bytes() != bytes {
            Err(GenesisError::Spelling)
        } else {
            Ok(file.into())
        }
    }

    /// The genesis of a node started with `--dev`.
    pub fn dev() -> Self {
        let empty = Allocation { address: Key::from_seed([0xe1; 32]).address(), amount: 0 };
        Self::from(File {
            allocations: vec![empty, Allocation::dev_funder()],
            authorities: [Key::dev_authority().address()],
            name: "dev".into(),
            schema: SCHEMA.into(),
            timestamp: 0,
        })
    }
}

impl File {
    fn bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("strings, numbers and lists always serialise")
    }
}

impl From<File> for Genesis {
    fn from(file: File) -> Self {
        let chain_id = Hash(blake3_of(&[b"mbongo:chain-id:v1", &file.bytes()]));
        let File { allocations, authorities: [authority], name, timestamp, .. } = file;
        Self { chain_id, name, authority, allocations, timestamp }
    }
}

/// The chain-bound `state_root`: the chain id and the allocations at height 0, and after that the
/// parent's root and the block's writes.
pub fn state_root(previous: Hash, entries: &[impl Encode]) -> Hash {
    Hash(blake3_of(&[b"mbongo:state:v1", &previous.0, &entries.encode()]))
}
