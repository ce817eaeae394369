//! What one life of the Scheduler remembers.

use std::{collections::BTreeMap, sync::Arc};

use ractor::{ActorRef, RpcReplyPort};

use super::message::Message;
use crate::{
    actors::{
        Context,
        policy::{
            blame::{Blame, Evidence, Excused, Machine, OpenAttempt},
            presets::AwaitedPresets,
            retry::Retry,
        },
        wiring::Background,
    },
    ids::TaskId,
    journal::Event,
};

pub struct SchedulerState {
    pub(super) context: Arc<Context>,
    pub(super) myself: ActorRef<Message>,
    pub(super) retry: Retry,
    pub(super) presets: AwaitedPresets,
    pub(super) running: BTreeMap<TaskId, Running>,
    pub(super) probes: BTreeMap<Machine, Probe>,
    pub(super) waiting: Vec<RpcReplyPort<()>>,
    /// Events on their way to the journal. They stay here while the disk is failing.
    pub(super) outbox: Vec<(TaskId, Event)>,
    /// As the journal holds it.
    pub(super) saved_evidence: Evidence,
    pub(super) noted_pause: Option<String>,
    _alarm: Background,
}

pub struct Running {
    pub attempt: OpenAttempt,
    /// Waits for the report. Dropping it tells the engine's side to give up.
    pub _listener: Background,
}

pub struct Probe {
    pub started_at_ms: u64,
    pub _listener: Background,
}

impl SchedulerState {
    pub(super) fn new(context: Arc<Context>, myself: ActorRef<Message>) -> Self {
        let journal = &context.journal;
        // Evidence that cannot be read is no reason to run nothing.
        let evidence = journal.meta::<Evidence>().ok().flatten().unwrap_or_default();
        let (blame, excused) = journal.unfinished(|tasks| Blame::resume(evidence.clone(), tasks));
        let mut state = Self {
            retry: Retry::new(context.settings.get().max_attempts, blame),
            presets: AwaitedPresets::default(),
            running: BTreeMap::new(),
            probes: BTreeMap::new(),
            waiting: Vec::new(),
            outbox: Vec::new(),
            saved_evidence: evidence,
            noted_pause: None,
            _alarm: Background::alarm(&myself, journal.follow(), Message::Wake),
            context,
            myself,
        };
        state.excuse(excused);
        state
    }

    pub(super) fn excuse(&mut self, attempts: Excused) {
        self.outbox.extend(attempts.into_iter().map(|(id, number)| (id, Event::AttemptExcused { number })));
    }

    /// Whether anything may start on this machine. Nothing starts beside a probe, nor while the host
    /// is stopping or the journal is behind what has happened.
    pub(super) fn may_use(&self, machine: &Machine) -> bool {
        let Context { journal, chain_view, lifecycle, .. } = &*self.context;
        let journal_is_behind = !self.outbox.is_empty() || journal.fault().is_some() || chain_view.is_reconciling();
        !journal_is_behind && !lifecycle.is_stopping() && !self.probes.contains_key(machine)
    }
}
