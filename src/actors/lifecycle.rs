//! The messages that go to everyone, once in the life of a host or node: the verdict on its files,
//! the start of a drain, and the request to stop. They are kept, so an actor that restarts has them too.

use std::sync::Arc;

use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use crate::contract::Failure;

#[derive(Clone, Default)]
pub struct Lifecycle {
    first_start: Arc<SetOnce<Result<(), Failure>>>,
    pub(super) drain: CancellationToken,
    pub(super) stop: CancellationToken,
}

impl Lifecycle {
    /// Waits until an engine is ready or has failed to start. Fails if the files differ from the pin.
    pub async fn first_start(&self) -> Result<(), Failure> {
        self.first_start.wait().await.clone()
    }

    /// Only the first report counts.
    pub(super) fn report_start(&self, verdict: Result<(), Failure>) {
        let _ = self.first_start.set(verdict);
    }

    pub fn is_draining(&self) -> bool {
        self.drain.is_cancelled()
    }

    /// True before the first actor or engine is stopped.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled()
    }
}
