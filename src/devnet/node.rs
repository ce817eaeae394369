//! The ledger with its clock and its file, shared by the two servers and the block timer.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Ledger, store::Store};
use crate::{clock, ids::Hash};

#[derive(Debug)]
pub struct Node {
    pub ledger: Ledger,
    pub store: Option<Store>,
}

impl Node {
    /// A block that cannot be written is not made, and its transactions stay pending.
    pub fn produce_block(&mut self) -> io::Result<Hash> {
        let Self { ledger, store } = self;
        ledger.produce_block_if(clock::now_ms() / 1000, |block| {
            store.as_mut().map_or(Ok(()), |store| store.append(block))
        })
    }
}

#[derive(Debug, Clone)]
pub struct SharedNode(Arc<Mutex<Node>>);

impl SharedNode {
    pub fn new(node: Node) -> Self {
        Self(Arc::new(Mutex::new(node)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Node> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` off the async threads, since it may check signatures or wait for the disk.
    pub async fn with<T: Send + 'static>(&self, work: impl FnOnce(&mut Node) -> T + Send + 'static) -> T {
        let node = self.clone();
        match tokio::task::spawn_blocking(move || work(&mut node.lock())).await.map_err(|error| error.try_into_panic())
        {
            Ok(value) => value,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // Only a runtime that is shutting down cancels the work, and it drops this future next.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
