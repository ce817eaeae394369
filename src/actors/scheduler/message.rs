//! What the Scheduler is told and asked.

use std::time::Duration;

use async_trait::async_trait;
use ractor::RpcReplyPort;

use crate::{
    actors::{
        FreeEngine, Report, WorkOrder, WorkSource,
        policy::retry::Node,
        wiring::{Peer, Wake},
    },
    ids::{AttemptNo, TaskId},
};

const IDLE_WAIT: Duration = Duration::from_secs(2);
const CLAIM_LIMIT: Duration = Duration::from_secs(60);

pub enum Message {
    Wake(Wake),
    /// Answered once there is something for the host's own engines to claim.
    Wait(RpcReplyPort<()>),
    Claim(FreeEngine, RpcReplyPort<Option<WorkOrder>>),
    Ended(TaskId, AttemptNo, Report),
    Probed(Node, Report),
}

#[async_trait]
impl WorkSource for Peer<Message> {
    async fn wait(&self) -> bool {
        self.call(IDLE_WAIT, Message::Wait).await.is_some()
    }

    async fn claim(&self, offer: FreeEngine) -> Option<WorkOrder> {
        self.call(CLAIM_LIMIT, |reply| Message::Claim(offer, reply)).await?
    }
}
