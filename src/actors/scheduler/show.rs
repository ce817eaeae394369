//! What the Scheduler tells the operator.

use super::state::SchedulerState;
use crate::{
    actors::{Context, Pause},
    journal::HostEvent,
};

impl SchedulerState {
    pub(super) fn show_blame(&self) {
        let blame = &self.retry.blame;
        // A node is probed only while there are tickets, so without work its fault may be long past.
        let has_work = self.context.journal.unfinished(|tasks| !tasks.is_empty());
        self.context.health.update(|health| {
            health.crash_loop = blame.crash_loop();
            health.pause(Pause::EngineFailing, None);
            health.failing_nodes.clear();
            for (machine, fault) in blame.faults() {
                let reason = format!("the engine fails on every task: {fault}");
                match machine {
                    None => health.pause(Pause::EngineFailing, Some(reason)),
                    Some(node) if has_work => _ = health.failing_nodes.insert(node.clone(), reason),
                    Some(_) => {}
                }
            }
        });
    }

    pub(super) async fn note_pause(&mut self) {
        let Context { health, journal, .. } = &*self.context;
        let fault = journal.fault().map(|fault| format!("disk error: {fault}"));
        let pause = health.update(|health| {
            health.pause(Pause::Disk, fault);
            health.running.retain(|id, _| self.running.contains_key(id));
            health.pause_reason().cloned()
        });
        if pause != self.noted_pause {
            self.noted_pause = pause.clone();
            health.note(pause.map_or(HostEvent::Resumed, |reason| HostEvent::Paused { reason })).await;
        }
    }
}
