//! What the routes share.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::Semaphore, time::Instant};

use super::{
    Access,
    connection_slots::ConnectionSlots,
    lock::locked,
    pending::Uploads,
    published::Published,
    queue::Queue,
    rate::Rates,
    refusal::{refusal, require},
    replay::Replays,
    waiters::Waiters,
};
use crate::{
    actors::Context,
    clock::now_s,
    current::Current,
    ids::TaskId,
    journal::{self, Journal, Task},
    protocol::ErrorCode,
};

const TIDY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct FrontState {
    pub(super) context: Arc<Context>,
    pub(super) access: Current<Access>,
    pub(super) published: Mutex<Published>,
    pub(super) large_bodies: ConnectionSlots,
    pub(super) replays: Mutex<Replays>,
    pub(super) rates: Mutex<Rates>,
    pub(super) uploads: Mutex<Uploads>,
    pub(super) queue: Queue,
    pub(super) waiters: Waiters,
    pub(super) store_readers: Semaphore,
}

impl FrontState {
    pub(super) async fn tidy(&self) {
        loop {
            tokio::time::sleep(TIDY_INTERVAL).await;
            locked(&self.replays).forget_old(now_s());
            locked(&self.rates).forget_rested(Instant::now());
            locked(&self.uploads).expire(Instant::now());
            self.waiters.forget_unwatched();
        }
    }

    pub(super) fn task(&self, id: TaskId) -> Result<Option<Task>, ErrorCode> {
        self.context.journal.task(id).map_err(|error| refusal(error, ErrorCode::InternalError))
    }

    /// For a read of many tasks, which must not hold up a thread that serves others.
    pub(super) async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Journal) -> Result<T, journal::Error> + Send + 'static,
    ) -> Result<T, ErrorCode> {
        let _turn = self.store_readers.acquire().await;
        let journal = self.context.journal.clone();
        let read = tokio::task::spawn_blocking(move || read(&journal)).await;
        read.map_err(|_| ErrorCode::InternalError)?.map_err(|error| refusal(error, ErrorCode::InternalError))
    }

    /// Fails while the host could not take on another task.
    pub(super) fn check_open(&self) -> Result<(), ErrorCode> {
        require(self.context.journal.fault().is_none(), ErrorCode::StorageUnavailable)?;
        require(!self.context.lifecycle.is_draining(), ErrorCode::Draining)
    }
}
