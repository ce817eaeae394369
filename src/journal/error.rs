//! Why the journal could not read or write.

use std::io;

use super::{FORMAT, Illegal};
use crate::ids::TaskId;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Writes are refused until the disk works again, which the journal keeps testing.
    #[error("disk error: {0}")]
    Disk(String),
    #[error("the journal is damaged: {0}")]
    Damaged(String),
    /// A payload that the journal names is missing, or is not what was stored.
    #[error("the stored {0} is missing or damaged")]
    Payload(crate::vault::Kind),
    #[error(transparent)]
    Illegal(#[from] Illegal),
    #[error("the journal holds no task {0}")]
    Unknown(TaskId),
    #[error("the journal has format {0} and this version reads format {FORMAT}; install a newer version")]
    Format(u32),
    #[error("the vault key is not the one that this journal was made with")]
    WrongKey,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::Damaged(error.to_string()),
            _ => Self::Disk(error.to_string()),
        }
    }
}
