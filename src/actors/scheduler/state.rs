//! What one life of the Scheduler remembers.

use std::{collections::BTreeMap, sync::Arc};

use ractor::{ActorRef, RpcReplyPort};

use super::message::Message;
use crate::{
    actors::{
        Context,
        policy::retry::{Node, Retry},
        wiring::Background,
    },
    ids::{AttemptNo, TaskId},
    journal::Event,
};

pub struct SchedulerState {
    pub(super) context: Arc<Context>,
    pub(super) myself: ActorRef<Message>,
    pub(super) retry: Retry,
    pub(super) running: BTreeMap<TaskId, Running>,
    pub(super) probes: BTreeMap<Node, Background>,
    pub(super) waiting: Vec<RpcReplyPort<()>>,
    /// Events on their way to the journal. They stay here while the disk is failing.
    pub(super) outbox: Vec<(TaskId, Event)>,
    pub(super) noted_pause: Option<String>,
    _alarm: Background,
}

pub struct Running {
    pub(super) number: AttemptNo,
    pub(super) node: Node,
    /// Waits for the report. Dropping it tells the engine's side to give up.
    pub(super) _listener: Background,
}

impl SchedulerState {
    pub(super) fn new(context: Arc<Context>, myself: ActorRef<Message>) -> Self {
        Self {
            retry: Retry::new(context.settings.max_attempts),
            running: BTreeMap::new(),
            probes: BTreeMap::new(),
            waiting: Vec::new(),
            outbox: Vec::new(),
            noted_pause: None,
            _alarm: Background::alarm(&myself, context.journal.follow(), Message::Wake),
            context,
            myself,
        }
    }

    /// Whether nothing may start: the host is stopping, or the journal is behind what has happened.
    pub(super) fn is_held(&self) -> bool {
        let Context { journal, chain_view, lifecycle, .. } = &*self.context;
        lifecycle.is_stopping() || !self.outbox.is_empty() || journal.fault().is_some() || chain_view.is_reconciling()
    }
}
