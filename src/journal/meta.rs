//! The single values that the journal keeps about the data folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Meta, State};
use crate::{
    contract::{JobSpec, RuntimeSpec},
    ids::{Address, Hash},
};

/// The version of the layout and of the records in it.
pub const FORMAT: u32 = 1;

/// Written before anything else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// The fingerprint of the key that seals the vault.
    pub vault_key: Hash,
}

/// How many tasks are in each state.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally(pub BTreeMap<State, u64>);

impl Tally {
    pub fn of(&self, state: State) -> u64 {
        self.0.get(&state).copied().unwrap_or(0)
    }
}

/// How far the chain has been read: recent heights with their block hashes, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub blocks: Vec<(u64, Hash)>,
    /// Set by an import or a loss of blocks. Nothing is scheduled or sent until the chain has been read to its tip.
    pub reconciling: bool,
    /// The cursor has stepped back, and some tasks may still rest on the blocks above it.
    #[serde(default)]
    pub unwinding: bool,
}

/// What this data folder serves, as whom and on which chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub executor: Address,
    /// Chains of the v0.4 era have none.
    pub chain_id: Option<Hash>,
    pub job_specs: Vec<JobSpec>,
}

impl Pin {
    /// All of a host's job specs share one.
    pub fn runtime(&self) -> Option<RuntimeSpec> {
        self.job_specs.first().map(|spec| spec.runtime.clone())
    }
}

impl Meta for Header {
    const NAME: &'static str = "header";
}

impl Meta for Tally {
    const NAME: &'static str = "tally";
}

impl Meta for Cursor {
    const NAME: &'static str = "cursor";
}

impl Meta for Pin {
    const NAME: &'static str = "pin";
}
