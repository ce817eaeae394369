//! The ordered key-value store under the journal.

use std::{
    io,
    ops::{ControlFlow, Range},
};

use async_trait::async_trait;

/// Keys with their new values; `None` removes one.
pub type Batch = std::collections::BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Called with each key and value of a scan, until it breaks.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> ControlFlow<()>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

impl Order {
    pub(super) fn arrange<T>(self, mut ascending: impl DoubleEndedIterator<Item = T>) -> impl Iterator<Item = T> {
        std::iter::from_fn(move || match self {
            Self::Ascending => ascending.next(),
            Self::Descending => ascending.next_back(),
        })
    }

    pub(super) fn puts_first(self, key: &[u8], other: &[u8]) -> bool {
        match self {
            Self::Ascending => key < other,
            Self::Descending => key > other,
        }
    }
}

#[async_trait]
pub trait Store: Send + Sync {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>>;

    /// `visit` must not call back into the store.
    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()>;

    /// Applies all of the batch or none, and returns once it would survive a power cut. After an
    /// error it is unknown which. Reads do not see the batch before it is durable, and do not wait for that.
    async fn commit(&self, batch: Batch) -> io::Result<()>;

    /// Starts afresh from what is on disk, after an error.
    async fn reopen(&self) -> io::Result<()>;
}
