//! Bounds what the data folder holds: expires payloads, forgets old histories and sweeps the vault.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::broadcast;

use super::{
    Context,
    wiring::{Background, Wake},
};
use crate::{
    clock::millis,
    ids::TaskId,
    journal::{Change, Error, Event, Filter, Party, State, Task},
};

const INTERVAL: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const FORGET_INTERVAL: Duration = Duration::from_secs(3600);
const PAGE: usize = 500;

#[derive(Clone)]
pub struct Janitor(pub Arc<Context>);

pub struct JanitorState {
    sweep_at_ms: u64,
    forget_at_ms: u64,
    /// The disk faults that the last sweep came after. Each may have left a half-written file.
    swept_faults: u64,
    _alarm: Background,
}

impl Actor for Janitor {
    type Msg = Wake;
    type State = JanitorState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<JanitorState, ActorProcessingErr> {
        let _alarm = Background::alarm(&myself, broadcast::channel::<()>(1).1, |wake| wake);
        Ok(JanitorState { sweep_at_ms: 0, forget_at_ms: 0, swept_faults: 0, _alarm })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, state: &mut JanitorState) -> Result<(), ActorProcessingErr> {
        if self.0.journal.fault().is_none()
            && let Err(error) = self.round(state).await
        {
            tracing::warn!(%error, "clean-up is put off");
        }
        let _ = wake.send(INTERVAL);
        Ok(())
    }
}

impl Janitor {
    async fn round(&self, state: &mut JanitorState) -> Result<(), Error> {
        let Context { journal, settings, .. } = &*self.0;
        let (now_ms, faults) = (journal.now_ms(), journal.fault_count());
        if now_ms >= state.sweep_at_ms || faults != state.swept_faults {
            let swept = journal.sweep().await?;
            if swept > 0 {
                tracing::info!(swept, "removed the payloads of interrupted writes");
            }
            (state.sweep_at_ms, state.swept_faults) = (now_ms + millis(SWEEP_INTERVAL), faults);
        }
        self.expire(now_ms.saturating_sub(millis(settings.retention))).await?;
        if now_ms >= state.forget_at_ms {
            let before_ms = now_ms.saturating_sub(millis(settings.history));
            for state in [State::Seen, State::Anchored, State::Parked, State::Cancelled] {
                self.forget(state, before_ms).await?;
            }
            journal.write(vec![Change::ForgetHostBefore(before_ms)]).await?;
            state.forget_at_ms = now_ms + millis(FORGET_INTERVAL.min(settings.history));
        }
        Ok(())
    }

    async fn expire(&self, before_ms: u64) -> Result<(), Error> {
        let expiry = |task: Task| match task.has_input {
            false => Change::Event(task.id, Event::ResultDeleted { by: Party::Retention }),
            true => Change::Event(task.id, Event::InputExpired),
        };
        let tasks = self.0.journal.retained_before(before_ms, 10 * PAGE)?;
        self.0.journal.write(tasks.into_iter().map(expiry).collect()).await.map(drop)
    }

    async fn forget(&self, state: State, before_ms: u64) -> Result<(), Error> {
        let mut filter =
            Filter { state: Some(state), before: Some((before_ms, TaskId::default())), ..Filter::default() };
        loop {
            let tasks = self.0.journal.list(&filter, PAGE)?;
            let Some(last) = tasks.last() else { return Ok(()) };
            filter.before = Some(last.position());
            let spent =
                tasks.iter().filter(|task| task.updated_at_ms < before_ms && !task.has_input && !task.has_result);
            self.0.journal.write(spent.map(|task| Change::Forget(task.id, task.version)).collect()).await?;
        }
    }
}
