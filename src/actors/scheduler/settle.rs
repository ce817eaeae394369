//! From the end of an attempt to the journal: a result, or a failure with its owner.

use super::state::SchedulerState;
use crate::{
    actors::{
        Report,
        policy::blame::{Machine, OpenAttempt},
    },
    contract::{CanonicalResult, Code, Failure},
    engine::{self, Fault, Outcome},
    ids::{AttemptNo, TaskId},
    journal::{self, Change, Event, Owner, Task, Usage},
};

const STOPPED: &str = "interrupted: the host was asked to stop";
const ABANDONED: &str = "interrupted: the host or its Scheduler ended without warning";

impl SchedulerState {
    pub(super) async fn ended(&mut self, id: TaskId, number: AttemptNo, report: Report) {
        let Some(running) = self.running.get(&id).filter(|running| running.attempt.number == number) else { return };
        let attempt = running.attempt.clone();
        self.close(&attempt, report, self.context.journal.now_ms()).await;
        self.running.remove(&id);
        self.settle().await;
    }

    pub(super) async fn probed(&mut self, machine: &Machine, report: Report) {
        let Some(probe) = self.probes.remove(machine) else { return };
        let now_ms = self.context.journal.now_ms();
        match self.allow_for_stop(report) {
            Report::Ran(Outcome { result: Err(fault @ Fault::Engine(_)), .. }) => {
                tracing::warn!(node = machine.as_deref(), %fault, "the engine fails even on a probe");
                let excused = self.retry.blame.probe_failed(machine, fault.to_string(), now_ms);
                self.excuse(excused);
            }
            Report::Ran(_) => self.retry.blame.probe_passed(machine, now_ms.saturating_sub(probe.started_at_ms)),
            Report::Lost(cause) => {
                tracing::warn!(node = machine.as_deref(), %cause, "even a probe was lost");
                let excused = self.retry.blame.probe_lost(machine);
                self.excuse(excused);
            }
            Report::Void(_) => {}
        }
        self.settle().await;
    }

    /// Brings the journal and this actor into agreement. While the disk is failing it does nothing.
    pub(super) async fn settle(&mut self) {
        // The outbox goes first, since what it holds changes who is running and who has attempts left.
        if self.context.journal.fault().is_some() || !self.flush().await {
            return;
        }
        self.close_abandoned_attempts().await;
        let context = self.context.clone();
        context.journal.unfinished(|tasks| {
            tasks.begun().for_each(|task| self.park_if_due(task));
            self.retry.tidy(tasks, context.lifecycle.is_stopping());
        });
        self.show_blame();
        self.flush().await;
    }

    async fn close(&mut self, attempt: &OpenAttempt, report: Report, now_ms: u64) {
        let (id, number) = (attempt.task, attempt.number);
        match self.allow_for_stop(report) {
            Report::Ran(Outcome { result: Ok(result), usage, trail }) => {
                self.retry.blame.task_finished(&attempt.machine);
                if let Some(trail) = trail {
                    // Whatever refuses this refuses the result too, and is dealt with there.
                    _ = self.context.journal.append(id, Event::TrailNoted { number, trail }).await;
                }
                self.commit(id, number, &result, stored(usage.unwrap_or_default())).await;
            }
            Report::Ran(Outcome { result: Err(Fault::Task(failure)), usage, .. }) => {
                // An invalid answer shows as well as a valid one that the engine works.
                if usage.is_some() {
                    self.retry.blame.task_finished(&attempt.machine);
                }
                self.fail(id, number, failure, Owner::Task, usage.map(stored));
            }
            Report::Ran(Outcome { result: Err(fault), usage, .. }) => {
                let owner = self.retry.blame.attempt_failed(attempt, now_ms);
                self.fail(id, number, fault.into(), owner, usage.map(stored));
            }
            Report::Lost(cause) => {
                let owner = self.retry.blame.attempt_lost(attempt, now_ms);
                self.fail(id, number, Code::InferenceFailed.because(cause), owner, None);
            }
            Report::Void(failure) => self.fail(id, number, failure, Owner::Host, None),
        }
    }

    /// A stopping host ends its engines too, so whatever breaks work off then is the stop's doing.
    fn allow_for_stop(&self, report: Report) -> Report {
        let broke_off = matches!(report, Report::Lost(_) | Report::Ran(Outcome { result: Err(Fault::Engine(_)), .. }));
        if broke_off && self.context.lifecycle.is_stopping() {
            return Report::Void(Code::InferenceFailed.because(STOPPED));
        }
        report
    }

    /// Lets go of the attempts that the journal has closed, and closes those that nobody holds.
    async fn close_abandoned_attempts(&mut self) {
        let abandoned: Vec<_> = self.context.journal.unfinished(|tasks| {
            self.running
                .retain(|id, running| tasks.get(id).is_some_and(|task| task.is_running(running.attempt.number)));
            tasks.begun().filter(|task| !self.running.contains_key(&task.id)).filter_map(OpenAttempt::of).collect()
        });
        let now_ms = self.context.journal.now_ms();
        for attempt in abandoned {
            self.close(&attempt, Report::Lost(ABANDONED.into()), now_ms).await;
        }
    }

    fn park_if_due(&mut self, task: &Task) {
        if self.retry.should_park(task)
            && let Some(last) = task.last_failure()
        {
            let cause = match task.spent_attempts() {
                1 => format!("1 attempt failed: {}", last.cause),
                spent => format!("{spent} attempts failed; the last: {}", last.cause),
            };
            let failure = last.code.because(cause);
            tracing::warn!(task = %task.id, %failure, "task parked");
            self.outbox.push((task.id, Event::Parked { failure }));
        }
    }

    /// An event that the journal refuses has been overtaken, by a cancellation for one, and is dropped.
    async fn flush(&mut self) -> bool {
        let mut changes: Vec<_> = self.outbox.iter().map(|(id, event)| Change::Event(*id, event.clone())).collect();
        let evidence = self.retry.blame.evidence();
        if *evidence != self.saved_evidence {
            changes.push(Change::meta(evidence));
        }
        let written = self.context.journal.write(changes).await.is_ok();
        if written {
            self.outbox.clear();
            self.saved_evidence.clone_from(evidence);
        }
        written
    }

    async fn commit(&mut self, id: TaskId, number: AttemptNo, result: &CanonicalResult, usage: Usage) {
        match self.context.journal.commit_result(id, number, result, usage).await {
            Ok(_) => {
                tracing::info!(task = %id, attempt = %number, usage.input_tokens, usage.output_tokens, "result stored")
            }
            Err(journal::Error::Illegal(_)) => {}
            Err(error) => {
                self.fail(id, number, Code::ResultPersistFailed.because(error.to_string()), Owner::Host, Some(usage))
            }
        }
    }

    pub(super) fn fail(&mut self, id: TaskId, number: AttemptNo, failure: Failure, owner: Owner, usage: Option<Usage>) {
        tracing::warn!(task = %id, attempt = %number, code = %failure.code, cause = %failure.cause, %owner, "attempt failed");
        self.outbox.push((id, Event::AttemptFailed { number, failure, owner, usage }));
    }
}

fn stored(engine::Usage { input_tokens, output_tokens, prefill_ms, decode_ms, cut_off }: engine::Usage) -> Usage {
    Usage { input_tokens, output_tokens, prefill_ms, decode_ms, cut_off }
}
