//! What the Scheduler is told and asked.

use std::time::Duration;

use async_trait::async_trait;
use ractor::RpcReplyPort;

use crate::{
    actors::{
        FreeEngine, Report, WorkOrder, WorkSource,
        policy::blame::Machine,
        wiring::{Peer, Wake},
    },
    ids::{AttemptNo, SpecDigest, TaskId},
};

const IDLE_WAIT: Duration = Duration::from_secs(2);
pub const ANSWER_LIMIT: Duration = Duration::from_secs(60);

pub enum Message {
    Wake(Wake),
    /// Answered once there is something for the host's own engines to claim.
    Wait(RpcReplyPort<()>),
    Claim(FreeEngine, RpcReplyPort<Option<WorkOrder>>),
    Ended(TaskId, AttemptNo, Report),
    Probed(Machine, Report),
    /// Asks for so many of the tasks that are next in line for a job spec.
    Line(SpecDigest, usize, RpcReplyPort<Vec<TaskId>>),
    IsInLine(TaskId, RpcReplyPort<bool>),
}

#[async_trait]
impl WorkSource for Peer<Message> {
    async fn wait(&self) -> bool {
        self.call(IDLE_WAIT, Message::Wait).await.is_some()
    }

    async fn claim(&self, offer: FreeEngine) -> Option<WorkOrder> {
        self.call(ANSWER_LIMIT, |reply| Message::Claim(offer, reply)).await?
    }
}
