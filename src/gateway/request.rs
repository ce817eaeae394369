//! One request, as the gateway holds it in memory for as long as it keeps its file.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

use super::{
    answer::Answer,
    record::{Record, Stage},
    store::RecordFile,
};
use crate::{client::forget::Trace, clock, files, ids::Hash};

/// How long a request may stay unfinished, unless answers are kept for longer. A thousand CVs take a slow host two days.
const MAX_UNFINISHED_AGE: Duration = Duration::from_hours(7 * 24);

pub struct Request {
    pub id: Hash,
    /// The hash of the posted file.
    pub content: Hash,
    state: watch::Sender<State>,
    pub file: Arc<Mutex<RecordFile>>,
}

#[derive(Clone)]
pub struct State {
    pub trace: Trace,
    accepted_ms: u64,
    /// When it was first interrupted.
    interrupted_ms: Option<u64>,
    /// False only if no host can have heard of it.
    pub may_be_sent: bool,
    pub progress: Progress,
}

#[derive(Clone)]
pub enum Progress {
    Working,
    /// By an error that does not pass by itself. The work goes on when someone asks again.
    Interrupted {
        cause: String,
    },
    /// The answer is here only until it is in the file.
    Ended {
        at_ms: u64,
        unsaved: Option<Arc<Answer>>,
    },
    /// Deleted, forgotten or given up. The state never changes again.
    Withdrawn {
        at_ms: u64,
    },
}

impl State {
    pub fn of(record: &Record, may_be_sent: bool) -> Self {
        let progress = match record.stage {
            Stage::Unfinished(_) => Progress::Working,
            Stage::Ended { at_ms, .. } => Progress::Ended { at_ms, unsaved: None },
            Stage::Withdrawn { at_ms } => Progress::Withdrawn { at_ms },
        };
        let &Record { trace, accepted_ms, interrupted_ms, .. } = record;
        Self { trace, accepted_ms, interrupted_ms, may_be_sent, progress }
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.progress, Progress::Working | Progress::Interrupted { .. })
    }

    pub fn is_withdrawn(&self) -> bool {
        matches!(self.progress, Progress::Withdrawn { .. })
    }

    /// Every time that it counts from is in the record, so no restart puts the end off.
    pub fn has_expired(&self, keep: Duration) -> bool {
        let has_passed = |since_ms: u64, time| since_ms.saturating_add(clock::millis(time)) <= clock::now_ms();
        let is_too_old = has_passed(self.accepted_ms, MAX_UNFINISHED_AGE.max(keep));
        match self.progress {
            Progress::Working => is_too_old,
            Progress::Interrupted { .. } => is_too_old || self.interrupted_ms.is_some_and(|at| has_passed(at, keep)),
            Progress::Ended { at_ms, .. } | Progress::Withdrawn { at_ms } => has_passed(at_ms, keep),
        }
    }
}

impl Request {
    pub fn new(id: Hash, content: Hash, state: State, file: RecordFile) -> Arc<Self> {
        Arc::new(Self { id, content, state: watch::Sender::new(state), file: Arc::new(Mutex::new(file)) })
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Does nothing to a withdrawn request, and then says false.
    pub fn update(&self, change: impl FnOnce(&mut State)) -> bool {
        self.state.send_if_modified(|state| {
            let may_change = !state.is_withdrawn();
            if may_change {
                change(state);
            }
            may_change
        })
    }

    pub fn set(&self, progress: Progress) {
        self.update(|state| state.progress = progress);
    }

    /// Marks an interrupted request as working. Of several callers, one is told true.
    pub fn take_up(&self) -> bool {
        self.state.send_if_modified(|state| {
            let is_interrupted = matches!(state.progress, Progress::Interrupted { .. });
            if is_interrupted {
                state.progress = Progress::Working;
            }
            is_interrupted
        })
    }

    pub async fn interrupt(&self, cause: String) {
        tracing::warn!(request = %self.id, "interrupted: {cause}");
        if self.state().interrupted_ms.is_none() {
            self.update(|state| state.interrupted_ms = Some(clock::now_ms()));
            let save_again = async {
                let record = self.file.lock().await.read().await?;
                self.save(record.stage).await
            };
            if let Err(error) = files::if_present(save_again.await) {
                tracing::warn!(request = %self.id, "cannot save the time of the interruption: {error}");
            }
        }
        self.set(Progress::Interrupted { cause });
    }

    /// Stops its work and its answers for good. Of several callers, one is told true.
    pub fn stop(&self) -> bool {
        self.update(|state| state.progress = Progress::Withdrawn { at_ms: clock::now_ms() })
    }

    pub async fn stopped(&self) {
        _ = self.state.subscribe().wait_for(State::is_withdrawn).await;
    }

    /// Stops it, and takes the text or the answer out of its file.
    pub async fn empty(&self) -> io::Result<()> {
        self.stop();
        self.save(Stage::Withdrawn { at_ms: clock::now_ms() }).await
    }

    /// Nothing private is written for a withdrawn request. A write that has begun is finished under the file's lock
    /// even if this is cancelled, so it cannot land after a later one.
    pub async fn save(&self, stage: Stage) -> io::Result<()> {
        let mut file = self.file.clone().lock_owned().await;
        let State { trace, accepted_ms, interrupted_ms, progress, .. } = self.state();
        if file.is_removed() {
            return Ok(());
        }
        let stage = if let Progress::Withdrawn { at_ms } = progress { Stage::Withdrawn { at_ms } } else { stage };
        let record = Record { content: self.content, trace, accepted_ms, interrupted_ms, stage };
        tokio::spawn(async move { file.replace(record).await }).await?
    }

    /// The state once the work has stopped, or after `wait`.
    pub async fn settled(&self, wait: Duration) -> State {
        let mut states = self.state.subscribe();
        let has_stopped = |state: &State| !matches!(state.progress, Progress::Working);
        let stopped = async { states.wait_for(has_stopped).await.map(|state| state.clone()) };
        match timeout(wait, stopped).await {
            Ok(Ok(state)) => state,
            _ => self.state(),
        }
    }

    pub async fn saved_answer(&self) -> io::Result<Arc<Answer>> {
        match self.file.lock().await.read().await?.stage {
            Stage::Ended { answer, .. } => Ok(answer),
            Stage::Withdrawn { .. } => Err(io::ErrorKind::NotFound.into()),
            Stage::Unfinished(_) => Err(io::Error::other("the record holds no answer")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        client::{Oversize, Terms, manifest::Mark},
        ids::Address,
    };

    #[test]
    fn a_request_that_never_ends_expires_after_a_week_or_a_longer_keep() {
        let (terms, days) = (Terms::mbongo(Address::default()), |count: u64| Duration::from_hours(count * 24));
        let task = terms.task(Address::default(), [0; 32], &terms.input("a note", Oversize::Refuse).unwrap());
        for (age, keep, has_expired) in [(6, 1, false), (8, 1, true), (8, 30, false), (31, 30, true)] {
            let state = State {
                trace: Trace::new(Mark::of_path("note"), &task),
                accepted_ms: clock::now_ms() - clock::millis(days(age)),
                interrupted_ms: None,
                may_be_sent: false,
                progress: Progress::Working,
            };
            assert_eq!(state.has_expired(days(keep)), has_expired, "{age} days old, kept for {keep}");
        }
    }
}
