//! From a free engine's claim to an open attempt.

use std::time::Duration;

use ractor::RpcReplyPort;
use tokio::sync::{oneshot, watch};

use super::{
    message::Message,
    state::{Probe, Running, SchedulerState},
};
use crate::{
    actors::{
        Assignment, FreeEngine, Report, WorkOrder,
        policy::{blame::OpenAttempt, presets::preset_to_keep, retry::Step},
        preflight::{Check, Verdict},
        wiring::Background,
    },
    contract::{Code, execution_spec},
    ids::{AttemptNo, SpecDigest, TaskId},
    journal::{Change, Event, Owner, Task},
};

const PREFLIGHT_LIMIT: Duration = Duration::from_secs(10);
const PROBE_TEXT: &str = "This short note is here to test the engine. It says nothing else.";

impl SchedulerState {
    pub(super) async fn claim(&mut self, offer: FreeEngine, reply: RpcReplyPort<Option<WorkOrder>>) {
        let is_wanted = !reply.is_closed() && self.may_use(&offer.engine.node);
        let order = if is_wanted { self.order(offer).await } else { None };
        if let Err(ractor::MessagingErr::SendErr(Some(WorkOrder::Run(unsent)))) = reply.send(order) {
            let _ =
                unsent.done.send(Report::Void(Code::InferenceFailed.because("the engine left before it got the task")));
        }
    }

    async fn order(&mut self, offer: FreeEngine) -> Option<WorkOrder> {
        self.presets.started(&offer.engine.preset);
        // A reload has overtaken this claim, and the engine is about to be replaced.
        let is_outdated = |spec: &SpecDigest| offer.engine.node.is_none() && !offer.job_specs.contains(spec);
        if self.context.profiles.get().runnable_specs().iter().any(is_outdated) {
            return None;
        }
        let journal = self.context.journal.clone();
        let step = journal.unfinished(|tasks| self.retry.next(tasks, &offer.engine.node, offer.task, journal.now_ms()));
        match step {
            Step::Run(id) => self.open(journal.task(id).ok()??, offer).await,
            Step::Probe => self.probe(offer),
            Step::Idle { .. } => None,
        }
    }

    fn probe(&mut self, offer: FreeEngine) -> Option<WorkOrder> {
        let journal = &self.context.journal;
        // A node may serve only some job specs, and its ticket's is one of them.
        let ticket = offer.task.and_then(|id| journal.task(id).ok()?);
        let ticket_spec = ticket.and_then(|task| execution_spec::decode(&task.execution_spec).ok());
        let spec = ticket_spec.or(offer.job_specs.first().copied())?;
        let machine = offer.engine.node.clone();
        let (assignment, _listener) =
            self.assign(None, spec, PROBE_TEXT.into(), |report| Message::Probed(machine, report));
        self.probes.insert(offer.engine.node, Probe { started_at_ms: journal.now_ms(), _listener });
        Some(WorkOrder::Run(assignment))
    }

    async fn open(&mut self, task: Task, offer: FreeEngine) -> Option<WorkOrder> {
        let digest = execution_spec::decode(&task.execution_spec).ok();
        let profiles = self.context.profiles.get();
        let has_policy =
            digest.and_then(|digest| profiles.find_runnable(digest)).is_some_and(|profile| profile.has_policy);
        let preset = preset_to_keep(&task, &offer.engine.node, has_policy).unwrap_or(&offer.preferred_preset);
        if *preset != offer.engine.preset {
            return self.switch(task.id, preset.clone()).await;
        }

        let (id, number) = (task.id, task.next_attempt());
        let node = offer.engine.node.clone();
        let started = Event::AttemptStarted { number, engine: offer.engine.clone() };
        let reader = has_policy.then_some(Event::ReaderNoted { revision: offer.reader_revision });
        let verdict = self.context.preflight.call(PREFLIGHT_LIMIT, |reply| Check { task, offer, reply }).await;
        match verdict {
            Some(Verdict::Admitted { spec, text }) => return self.start(id, started, reader, spec, text).await,
            Some(Verdict::Refused(failure)) => {
                self.outbox.push((id, started));
                self.fail(id, number, failure, Owner::Task, None);
                self.settle().await;
            }
            Some(Verdict::WrongEngine(failure)) => tracing::warn!(node, %failure, "an engine was refused work"),
            Some(Verdict::Unreadable(error)) => self.put_off(id, &error.to_string()),
            None => self.put_off(id, "no verdict"),
        }
        None
    }

    async fn start(
        &mut self,
        id: TaskId,
        started: Event,
        reader: Option<Event>,
        spec: SpecDigest,
        text: String,
    ) -> Option<WorkOrder> {
        let changes = [started].into_iter().chain(reader).map(|event| Change::Event(id, event)).collect();
        let task = self.context.journal.write(changes).await.ok()?.into_iter().next()?.ok()?;
        let attempt = OpenAttempt::of(&task)?;
        let number = attempt.number;
        tracing::info!(task = %id, attempt = %number, node = attempt.machine, "attempt started");
        self.retry.started(&task);
        let (assignment, _listener) =
            self.assign(Some((id, number)), spec, text, move |report| Message::Ended(id, number, report));
        self.context.health.update(|health| health.running.insert(id, assignment.progress.subscribe()));
        self.running.insert(id, Running { attempt, _listener });
        Some(WorkOrder::Run(assignment))
    }

    fn put_off(&mut self, id: TaskId, cause: &str) {
        tracing::warn!(task = %id, %cause, "preflight could not check a task; it will try again");
        self.retry.could_not_read(id, self.context.journal.now_ms());
    }

    /// A preset that no longer starts would otherwise hold up the queue for ever.
    async fn switch(&mut self, id: TaskId, preset: String) -> Option<WorkOrder> {
        if self.presets.may_switch(&preset, self.context.journal.now_ms()) {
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
