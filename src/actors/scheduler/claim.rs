//! From a free engine's claim to an open attempt.

use std::time::Duration;

use ractor::RpcReplyPort;
use tokio::sync::{oneshot, watch};

use super::{
    message::Message,
    state::{Running, SchedulerState},
};
use crate::{
    actors::{
        Assignment, FreeEngine, Report, WorkOrder,
        policy::retry::Step,
        preflight::{Check, Verdict},
        wiring::Background,
    },
    contract::{Code, execution_spec},
    ids::{AttemptNo, SpecDigest, TaskId},
    journal::{Event, Owner, Task},
};

const PREFLIGHT_LIMIT: Duration = Duration::from_secs(10);
const PROBE_TEXT: &str = "This short note is here to test the engine. It says nothing else.";

impl SchedulerState {
    pub(super) async fn claim(&mut self, offer: FreeEngine, reply: RpcReplyPort<Option<WorkOrder>>) {
        let order = if reply.is_closed() || self.is_held() { None } else { self.order(offer).await };
        if let Err(ractor::MessagingErr::SendErr(Some(WorkOrder::Run(unsent)))) = reply.send(order) {
            let _ =
                unsent.done.send(Report::Void(Code::InferenceFailed.because("the engine left before it got the task")));
        }
    }

    async fn order(&mut self, offer: FreeEngine) -> Option<WorkOrder> {
        self.retry.preset_starts(&offer.engine.preset);
        let (journal, node) = (self.context.journal.clone(), offer.engine.node.clone());
        let task = journal.unfinished(|tasks| match self.retry.next(tasks, &node, offer.task, journal.now_ms()) {
            Step::Run(task) => Some(Some(task.clone())),
            Step::Probe => Some(None),
            Step::Idle { .. } => None,
        })?;
        match task {
            Some(task) => self.open(task, offer).await,
            None if self.probes.contains_key(&node) => None,
            None => {
                // A node may serve only some job specs, and its ticket's is one of them.
                let ticket = offer.task.and_then(|id| journal.task(id).ok()?);
                let ticket_spec = ticket.and_then(|task| execution_spec::decode(&task.execution_spec).ok());
                let spec = ticket_spec.unwrap_or(self.context.profiles.first()?.job.digest);
                let prober = node.clone();
                let (assignment, listener) =
                    self.assign(None, spec, PROBE_TEXT.into(), |report| Message::Probed(prober, report));
                self.probes.insert(node, listener);
                Some(WorkOrder::Run(assignment))
            }
        }
    }

    async fn open(&mut self, task: Task, offer: FreeEngine) -> Option<WorkOrder> {
        let first = task
            .attempts
            .get(task.forgiven_attempts)
            .map(|first| &first.engine)
            .filter(|first| first.node == offer.engine.node);
        let preset = first.map_or(&offer.preferred_preset, |first| &first.preset);
        if *preset != offer.engine.preset {
            return self.switch(task.id, preset.clone()).await;
        }

        let (context, id, number, engine) = (self.context.clone(), task.id, task.next_attempt(), offer.engine.clone());
        let (node, started) = (engine.node.clone(), Event::AttemptStarted { number, engine });
        match context.preflight.call(PREFLIGHT_LIMIT, |reply| Check { task, offer, reply }).await {
            Some(Verdict::Admitted { spec, text }) => {
                let task = context.journal.append(id, started).await.ok()?;
                tracing::info!(task = %id, attempt = %number, node, "attempt started");
                self.retry.started(&task);
                let (assignment, _listener) =
                    self.assign(Some((id, number)), spec, text, move |report| Message::Ended(id, number, report));
                context.health.update(|health| health.running.insert(id, assignment.progress.subscribe()));
                self.running.insert(id, Running { number, node, _listener });
                return Some(WorkOrder::Run(assignment));
            }
            Some(Verdict::Refused(failure)) => {
                self.outbox.push((id, started));
                self.fail(id, number, failure, Owner::Task, None);
                self.settle().await;
            }
            Some(Verdict::WrongEngine(failure)) => tracing::warn!(node, %failure, "an engine was refused work"),
            unchecked => {
                let cause = if let Some(Verdict::Unreadable(error)) = unchecked {
                    error.to_string()
                } else {
                    "no verdict".into()
                };
                tracing::warn!(task = %id, %cause, "preflight could not check a task; it will try again");
                self.retry.rest(id, context.journal.now_ms());
            }
        }
        None
    }

    /// A preset that no longer starts would otherwise hold up the queue for ever.
    async fn switch(&mut self, id: TaskId, preset: String) -> Option<WorkOrder> {
        if self.retry.may_switch(&preset, self.context.journal.now_ms()) {
            return Some(WorkOrder::Switch(preset));
        }
        let cause =
            format!("no engine starts with {preset}, the preset of its first attempt; a retry takes the present one");
        self.outbox.push((id, Event::Parked { failure: Code::InferenceFailed.because(cause) }));
        self.settle().await;
        None
    }

    fn assign(
        &self,
        attempt: Option<(TaskId, AttemptNo)>,
        spec: SpecDigest,
        text: String,
        ended: impl FnOnce(Report) -> Message + Send + 'static,
    ) -> (Assignment, Background) {
        let (done, report) = oneshot::channel();
        let lost = |_| Report::Lost(Report::DROPPED.into());
        let listener = Background::report(&self.myself, async move { ended(report.await.unwrap_or_else(lost)) });
        (Assignment { attempt, spec, text, progress: watch::Sender::default(), done }, listener)
    }
}
