//! The single values that the journal keeps about the data folder.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Meta, State};
use crate::{
    contract::{JobSpec, RuntimeSpec, preflight},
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

/// How far the chain has been read: the remembered heights with their block hashes, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub blocks: Vec<(u64, Hash)>,
    /// Set by an import or a loss of blocks. Nothing is scheduled or sent until the chain has been read to its tip.
    pub reconciling: bool,
    /// The cursor has stepped back, and some tasks may still rest on the blocks above it.
    #[serde(default)]
    pub unwinding: bool,
    /// The lowest height at which the last loss showed. Tasks may still be found again below it, so reconciling
    /// goes on up to here even if the node lags.
    #[serde(default)]
    pub replaced_at: u64,
}

impl Cursor {
    /// The last block that was read.
    pub fn height(&self) -> Option<u64> {
        self.blocks.last().map(|(height, _)| *height)
    }
}

/// Where reading the chain began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// The lowest block whose tasks have been journalled.
    pub first: u64,
    pub extension: Option<Extension>,
    /// Version 0.1.0 kept no such record, so a folder of its making may have read lower blocks too.
    #[serde(default)]
    pub may_be_lower: bool,
}

/// A reading from a lower block that has not reached the cursor yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub first: u64,
    pub read_to: u64,
}

/// A set of keys. The stored one holds those whose tasks have all been journalled.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Submitters {
    #[default]
    Anyone,
    Only(BTreeSet<Address>),
}

impl Submitters {
    /// An empty allow-list admits any key.
    pub fn allowed_by(list: &[Address]) -> Self {
        if list.is_empty() { Self::Anyone } else { Self::Only(list.iter().copied().collect()) }
    }

    pub fn includes(&self, key: Address) -> bool {
        match self {
            Self::Anyone => true,
            Self::Only(keys) => keys.contains(&key),
        }
    }

    pub fn common_with(&self, other: &Self) -> Self {
        match self {
            Self::Anyone => other.clone(),
            Self::Only(keys) => Self::Only(keys.iter().copied().filter(|key| other.includes(*key)).collect()),
        }
    }
}

/// The time by which things are deleted. It moves with the monotonic clock, and follows the wall clock after a trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BelievedTime {
    pub now_ms: u64,
    /// The lowest reading of the wall clock during this trial, carried forward.
    pub lowest_ms: u64,
    pub tried_for_ms: u64,
    /// For how long the wall clock has agreed.
    pub steady_for_ms: u64,
    pub setback: Option<Setback>,
}

/// Dates that the wall clock gave while it was far behind, and how long ago it last did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub from_ms: u64,
    pub to_ms: u64,
    pub age_ms: u64,
}

impl BelievedTime {
    pub fn starting_at(now_ms: u64) -> Self {
        Self { now_ms, lowest_ms: now_ms, tried_for_ms: 0, steady_for_ms: 0, setback: None }
    }
}

/// What this data folder serves, as whom and on which chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub executor: Address,
    /// Chains of the v0.4 era have none.
    pub chain_id: Option<Hash>,
    /// Those that take new tasks.
    pub job_specs: Vec<JobSpec>,
    /// The assets of those and of retired ones.
    #[serde(default)]
    pub profiles: Vec<PinnedProfile>,
}

/// All that is needed to run a task, or to check its result, once the profile's own files are gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedProfile {
    pub job_spec: JobSpec,
    pub text_key: String,
    pub prompt: String,
    pub schema: String,
}

impl Pin {
    /// The job specs under which a task can still run: the offered ones, and retired ones on the same files.
    pub fn runnable_specs(&self) -> impl Iterator<Item = &JobSpec> {
        let retired = self.profiles.iter().map(|kept| &kept.job_spec).filter(|spec| !self.job_specs.contains(spec));
        let can_run = |old: &&JobSpec| self.job_specs.iter().all(|new| preflight::check_same_files(old, new).is_ok());
        self.job_specs.iter().chain(retired.filter(can_run))
    }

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

impl Meta for Start {
    const NAME: &'static str = "start";
}

impl Meta for Submitters {
    const NAME: &'static str = "submitters";
}

impl Meta for BelievedTime {
    const NAME: &'static str = "time";
}

impl Meta for Pin {
    const NAME: &'static str = "pin";
}
