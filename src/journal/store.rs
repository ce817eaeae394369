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

#[async_trait]
pub trait Store: Send + Sync {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>>;

    /// `visit` must not call back into the store.
    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()>;

    /// Applies all of the batch or none, and returns once it would survive a power cut. After an
    /// error it is unknown which. Reads do not see the batch before it is durable.
    async fn commit(&self, batch: Batch) -> io::Result<()>;

    /// Starts afresh from what is on disk, after an error.
    async fn reopen(&self) -> io::Result<()>;
}
