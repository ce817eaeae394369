//! Has a host delete a task's input and result, and tells truly whether it did.

use std::time::Duration;

use anyhow::anyhow;
use serde::Serialize;

use super::case::Task;
use crate::{
    client::{
        ClientError, Fetched, FrontClient, Result,
        patience::{Patience, Pauses},
    },
    ids::{Address, TaskId},
    protocol::{ErrorCode, State, Watch},
};

/// How long Mbongo's front keeps an input after its upload.
const MBONGO_INPUT_LIFETIME_S: u64 = 3_600;

/// Why a host has nothing of a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AtHost {
    #[strum(to_string = "the host has cancelled it and deleted what it held")]
    Cancelled,
    #[strum(to_string = "the host has deleted its result")]
    Deleted,
    #[strum(to_string = "the host has no input or result for it")]
    NotHeld,
}

/// A host that answers.
pub struct HostEraser {
    front: FrontClient,
    /// The host's own word, or else the user's.
    executor: Option<Address>,
    can_delete: bool,
    timeout: Duration,
}

impl HostEraser {
    /// `timeout` is for each task.
    pub async fn connect(front: FrontClient, executor: Option<Address>, timeout: Duration) -> Result<Self> {
        let own_word = front.offer().await?.map(|offer| offer.executor);
        Ok(Self { front, executor: own_word.or(executor), can_delete: own_word.is_some(), timeout })
    }

    /// An error means that a host may still hold something.
    pub async fn erase(&self, task: &Task) -> Result<AtHost> {
        if let Some(theirs) = task.executor.filter(|theirs| self.executor.is_some_and(|ours| ours != *theirs)) {
            return Err(anyhow!("it went to the host {theirs}, and --front-url names another").into());
        }
        let patience = Patience::default();
        let ask = || async {
            if self.can_delete { erase(&self.front, task.task_id).await } else { self.has_dropped(task.task_id).await }
        };
        let late = format!("the host was busy, or its receipt on its way, for {} s", self.timeout.as_secs());
        let erased =
            tokio::time::timeout(self.timeout, patience.retry(ask)).await.map_err(|_| ClientError::Absent(late))??;
        // Any host has nothing for a task that is another's.
        match (erased, task.executor.and(self.executor)) {
            (AtHost::NotHeld, None) if task.executor.is_some() => {
                Err(anyhow!("this host has nothing for it, but does not name its address; pass --executor").into())
            }
            (AtHost::NotHeld, None) => Err(ClientError::Absent("neither a manifest nor this host has it".into())),
            _ => Ok(erased),
        }
    }

    /// For Mbongo's front, which can only be asked whether time or a restart has done the work.
    async fn has_dropped(&self, id: TaskId) -> Result<AtHost> {
        let status = match self.front.status(id, Watch::default()).await {
            Err(error) if error.code() == Some(ErrorCode::TaskNotFound) => return Ok(AtHost::NotHeld),
            status => status?,
        };
        let is_gone = match status.state {
            State::NotRegistered => true,
            State::Completed => matches!(Fetched::from_answer(self.front.result(id).await)?, Fetched::Expired),
            _ => {
                status.gave_up()
                    && status.uploaded_at.is_some_and(|at| status.as_of.saturating_sub(at) > MBONGO_INPUT_LIFETIME_S)
            }
        };
        if is_gone { Ok(AtHost::NotHeld) } else { Err(ClientError::CannotDelete) }
    }
}

/// Cancels the task, or deletes its result. It waits for a receipt that is on its way, however long that takes.
pub async fn erase(front: &FrontClient, id: TaskId) -> Result<AtHost> {
    use ErrorCode::{ResultNotReady, TaskNotFound, TaskNotRegistered, TooLateToCancel};
    let mut pauses = Pauses::default();
    loop {
        let erased = match front.cancel(id).await {
            Err(error) if error.code() == Some(TooLateToCancel) => {
                front.delete_result(id).await.map(|_| AtHost::Deleted)
            }
            cancelled => cancelled.map(|_| AtHost::Cancelled),
        };
        match erased.as_ref().err().and_then(ClientError::code) {
            Some(TaskNotFound | TaskNotRegistered) => return Ok(AtHost::NotHeld),
            Some(ResultNotReady) => _ = pauses.take().await,
            _ => return erased,
        }
    }
}
