//! From the end of an attempt to the journal: a result, or a failure with its owner.

use super::state::SchedulerState;
use crate::{
    actors::{Pause, Report, policy::retry::Node},
    contract::{CanonicalResult, Code, Failure},
    engine::{self, Fault, Outcome},
    ids::{AttemptNo, TaskId},
    journal::{self, Change, Event, Owner, State, Task, Usage},
};

const STOPPED: &str = "interrupted: the host was asked to stop";

impl SchedulerState {
    pub(super) async fn ended(&mut self, id: TaskId, number: AttemptNo, report: Report) {
        let Some(node) =
            self.running.get(&id).filter(|running| running.number == number).map(|running| running.node.clone())
        else {
            return;
        };
        match report {
            Report::Ran(Outcome { result: Ok(result), usage }) => {
                self.engine_worked(&node);
                self.commit(id, number, &result, stored(usage.unwrap_or_default())).await;
            }
            Report::Ran(Outcome { result: Err(Fault::Task(failure)), usage }) => {
                self.fail(id, number, failure, Owner::Task, usage.map(stored))
            }
            _ if self.is_stopping() => self.interrupt(id, number, STOPPED),
            Report::Ran(Outcome { result: Err(fault), usage }) => {
                self.retry.engine_failed(&node, id, number);
                self.fail(id, number, fault.into(), Owner::Attempt, usage.map(stored));
            }
            Report::Void(failure) => self.fail(id, number, failure, Owner::Host, None),
            Report::Lost(cause) => self.interrupt(id, number, &cause),
        }
        self.running.remove(&id);
        self.settle().await;
    }

    pub(super) async fn probed(&mut self, node: Node, report: Report) {
        self.probes.remove(&node);
        match report {
            Report::Ran(Outcome { result: Err(fault @ Fault::Engine(_)), .. }) => {
                let excused = self.retry.probe_failed(&node, self.context.journal.now_ms());
                self.outbox.extend(excused.into_iter().map(|(id, number)| (id, Event::AttemptExcused { number })));
                tracing::warn!(node, %fault, "the engine fails even on a probe");
                self.show_engine(&node, Some(format!("the engine fails on every task: {fault}")));
            }
            Report::Ran(_) => self.engine_worked(&node),
            Report::Void(_) | Report::Lost(_) => {}
        }
        self.settle().await;
    }

    /// Brings the journal and this actor into agreement. While the disk is failing it does nothing.
    pub(super) async fn settle(&mut self) {
        // The outbox goes first, since what it holds changes who is running and who has attempts left.
        if self.context.journal.fault().is_some() || !self.flush().await {
            return;
        }
        let journal = self.context.journal.clone();
        journal.unfinished(|tasks| {
            self.running.retain(|id, running| tasks.get(id).is_some_and(|task| task.is_running(running.number)));
            tasks.begun().for_each(|task| self.review(task));
        });
        self.flush().await;
    }

    fn review(&mut self, task: &Task) {
        let Some(last) = task.attempts.last() else { return };
        if task.state == State::Running && !self.running.contains_key(&task.id) {
            self.interrupt(task.id, last.number, "interrupted: the host or its Scheduler ended without warning");
        } else if let Some(last) = last.failure.as_ref().filter(|_| self.retry.should_park(task)) {
            let failure =
                last.code.because(format!("{} attempts failed; the last: {}", task.spent_attempts(), last.cause));
            tracing::warn!(task = %task.id, %failure, "task parked");
            self.outbox.push((task.id, Event::Parked { failure }));
        }
    }

    /// An event that the journal refuses has been overtaken, by a cancellation for one, and is dropped.
    async fn flush(&mut self) -> bool {
        let changes = self.outbox.iter().map(|(id, event)| Change::Event(*id, event.clone())).collect();
        let written = self.context.journal.write(changes).await.is_ok();
        if written {
            self.outbox.clear();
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

    /// A stopping host ends its engines too, so whatever ends an attempt then is the stop's doing.
    fn interrupt(&mut self, id: TaskId, number: AttemptNo, cause: &str) {
        let (owner, cause) = if self.is_stopping() { (Owner::Host, STOPPED) } else { (Owner::Attempt, cause) };
        self.fail(id, number, Code::InferenceFailed.because(cause), owner, None);
    }

    fn is_stopping(&self) -> bool {
        self.context.lifecycle.is_stopping()
    }

    fn engine_worked(&mut self, node: &Node) {
        self.retry.engine_worked(node);
        self.show_engine(node, None);
    }

    /// One failing node of a fleet does not pause the queue.
    fn show_engine(&self, node: &Node, failing: Option<String>) {
        if node.is_none() {
            self.context.health.update(|health| health.pause(Pause::EngineFailing, failing));
        }
    }
}

fn stored(engine::Usage { input_tokens, output_tokens, prefill_ms, decode_ms, cut_off }: engine::Usage) -> Usage {
    Usage { input_tokens, output_tokens, prefill_ms, decode_ms, cut_off }
}
