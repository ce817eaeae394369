//! Private payloads, one sealed file each. The journal says which of them count: a file that it
//! does not name is the leftover of an interrupted write, and is swept.

mod disk;
mod seal;

use std::{fmt, io, str::FromStr};

use async_trait::async_trait;
pub use disk::DiskVault;
pub use seal::{SealKey, Unsealable};

use crate::ids::TaskId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Input,
    Result,
}

/// Names a payload by its task rather than its content, since two tasks may hold the same text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Payload {
    pub task: TaskId,
    pub kind: Kind,
}

impl fmt::Display for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.task, self.kind)
    }
}

impl FromStr for Payload {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        let (task, kind) = name.split_once('.').unwrap_or((name, ""));
        Ok(Self { task: task.parse()?, kind: kind.parse()? })
    }
}

/// Where sealed bytes are kept.
#[async_trait]
pub trait Vault: Send + Sync {
    /// Returns once the bytes would survive a power cut. Before that, any part of them may exist.
    async fn put(&self, payload: Payload, sealed: Vec<u8>) -> io::Result<()>;

    async fn get(&self, payload: Payload) -> io::Result<Option<Vec<u8>>>;

    /// Succeeds if the payload is already gone.
    async fn remove(&self, payload: Payload) -> io::Result<()>;

    async fn list(&self) -> io::Result<Vec<Payload>>;
}
