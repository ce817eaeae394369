//! Bounds what the data folder holds: expires payloads, forgets old histories and sweeps the vault.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::{sync::broadcast, time::Instant};

use super::{
    Context, Settings,
    policy::expiry::Expiry,
    wiring::{Background, Wake},
};
use crate::{
    ids::TaskId,
    journal::{BelievedTime, Change, Error, Event, Filter, Journal, Party, State, Task},
};

const INTERVAL: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const REVIEW_INTERVAL: Duration = Duration::from_secs(3600);
/// A restart loses the running time since the last save. Saves are closer at first, so that is at most half of it.
const SAVE_INTERVAL: Duration = Duration::from_secs(600);
const FIRST_SAVE: Duration = Duration::from_secs(10);
const PAGE: usize = 500;
const EXPIRIES_PER_ROUND: usize = 5000;

#[derive(Clone)]
pub struct Janitor(pub Arc<Context>);

pub struct JanitorState {
    expiry: Expiry,
    started_at: Instant,
    /// The retention and the history that `expiry` and the times below were set by.
    keeps: (Duration, Duration),
    observed_at: Instant,
    sweep_at: Instant,
    review_at: Instant,
    save_at: Instant,
    /// The disk faults that the last sweep came after. Each may have left a half-written file.
    swept_faults: u64,
    _alarm: Background,
}

impl Actor for Janitor {
    type Msg = Wake;
    type State = JanitorState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<JanitorState, ActorProcessingErr> {
        let (journal, settings) = (&self.0.journal, self.0.settings.get());
        let now = Instant::now();
        Ok(JanitorState {
            expiry: Expiry::new(last_believed_time(journal)?, settings.retention, settings.history),
            started_at: now,
            keeps: (settings.retention, settings.history),
            observed_at: now,
            sweep_at: now,
            review_at: now,
            save_at: now,
            swept_faults: 0,
            _alarm: Background::alarm(&myself, broadcast::channel::<()>(1).1, |wake| wake),
        })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, state: &mut JanitorState) -> Result<(), ActorProcessingErr> {
        let now = Instant::now();
        let Settings { retention, history, .. } = *self.0.settings.get();
        if state.keeps != (retention, history) {
            state.keeps = (retention, history);
            state.expiry = Expiry::new(state.expiry.time, retention, history);
            (state.review_at, state.save_at) = (now, now);
        }
        state.expiry.observe(self.0.journal.now_ms(), now - state.observed_at);
        state.observed_at = now;
        if self.0.journal.fault().is_none()
            && let Err(error) = self.round(state, now).await
        {
            tracing::warn!(%error, "clean-up is put off");
        }
        let _ = wake.send(INTERVAL);
        Ok(())
    }
}

/// A folder that has saved none, such as a restored one, goes on from when its newest task was seen.
fn last_believed_time(journal: &Journal) -> Result<BelievedTime, Error> {
    if let Some(saved) = journal.meta()? {
        return Ok(saved);
    }
    let newest = journal.positions(&Filter::default(), 1)?.pop();
    let seen_at_ms = newest.map_or(u64::MAX, |(seen_at_ms, _)| seen_at_ms);
    Ok(BelievedTime::starting_at(seen_at_ms.min(journal.now_ms())))
}

impl Janitor {
    async fn round(&self, state: &mut JanitorState, now: Instant) -> Result<(), Error> {
        let (journal, settings) = (&self.0.journal, self.0.settings.get());
        let shortest_keep = settings.retention.min(settings.history);
        let faults = journal.fault_count();
        if now >= state.sweep_at || faults != state.swept_faults {
            let swept = journal.sweep().await?;
            if swept > 0 {
                tracing::info!(swept, "removed the payloads of interrupted writes");
            }
            (state.sweep_at, state.swept_faults) = (now + SWEEP_INTERVAL, faults);
        }
        if now >= state.save_at {
            journal.write(vec![Change::meta(&state.expiry.time)]).await?;
            state.save_at = now + SAVE_INTERVAL.min(shortest_keep).min((now - state.started_at).max(FIRST_SAVE));
        }
        let expiry = &state.expiry;
        let due = journal.retained_before(expiry.cutoff_ms(settings.retention), EXPIRIES_PER_ROUND)?;
        journal.write(due.iter().filter_map(|task| self.expire(task, expiry)).collect()).await?;
        if now >= state.review_at {
            self.review(expiry).await?;
            state.review_at = now + REVIEW_INTERVAL.min(shortest_keep);
        }
        Ok(())
    }

    /// Forgets old histories, and finds the payloads that the index of retained ones does not show as due.
    async fn review(&self, expiry: &Expiry) -> Result<(), Error> {
        let (journal, settings) = (&self.0.journal, self.0.settings.get());
        let before_ms = expiry.cutoff_ms(settings.history);
        let end = |task: &Task| self.expire(task, expiry).or_else(|| self.forget(task, expiry));
        for state in [State::Seen, State::Anchored, State::Cancelled] {
            let in_state = Filter { state: Some(state), ..Filter::default() };
            self.change_all(Filter { before: Some((before_ms, TaskId::default())), ..in_state.clone() }, end).await?;
            self.change_all(Filter { since_ms: Some(expiry.future_ms()), ..in_state }, end).await?;
        }
        self.change_all(Filter { state: Some(State::Parked), ..Filter::default() }, end).await?;
        // The newest dates come first, and so do any that lie in the future.
        journal.write(journal.retained_before(u64::MAX, PAGE)?.iter().filter_map(end).collect()).await?;
        journal.write(vec![Change::ForgetHostBefore(before_ms)]).await.map(drop)
    }

    fn expire(&self, task: &Task, expiry: &Expiry) -> Option<Change> {
        let retention = self.0.settings.get().retention;
        let since_ms = task.kept_since_ms()?;
        // A clock that was set back between two of the Janitor's readings shows in the order of the task's dates.
        let is_due = expiry.has_passed(since_ms, retention) && expiry.has_passed(task.seen_at_ms, retention);
        let event = if task.has_result { Event::ResultDeleted { by: Party::Retention } } else { Event::InputExpired };
        is_due.then_some(Change::Event(task.id, event))
    }

    fn forget(&self, task: &Task, expiry: &Expiry) -> Option<Change> {
        let history = self.0.settings.get().history;
        let is_old = expiry.has_passed(task.updated_at_ms, history) && expiry.has_passed(task.seen_at_ms, history);
        (is_old && !task.has_input && !task.has_result).then_some(Change::Forget(task.id, task.version))
    }

    async fn change_all(&self, mut filter: Filter, change: impl Fn(&Task) -> Option<Change>) -> Result<(), Error> {
        loop {
            let tasks = self.0.journal.list(&filter, PAGE)?;
            let Some(last) = tasks.last() else { return Ok(()) };
            filter.before = Some(last.position());
            let changes = tasks.iter().filter_map(&change).collect();
            self.0.journal.write(changes).await?;
        }
    }
}
