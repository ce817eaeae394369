//! One request, as the gateway holds it in memory for as long as it keeps its file.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

use super::{answer::Answer, record::Stage, store::RecordFile};
use crate::ids::{Hash, TaskId};

pub struct Request {
    pub id: Hash,
    /// The hash of the posted file.
    pub content: Hash,
    pub state: watch::Sender<State>,
    pub file: Mutex<RecordFile>,
}

#[derive(Clone)]
pub struct State {
    pub task_id: TaskId,
    pub progress: Progress,
}

#[derive(Clone)]
pub enum Progress {
    Working,
    /// By an error that does not pass by itself. The work goes on when someone asks again.
    Interrupted {
        at_ms: u64,
        cause: String,
    },
    /// The answer is here only until it is in the file.
    Ended {
        at_ms: u64,
        unsaved: Option<Arc<Answer>>,
    },
}

impl State {
    pub fn of(stage: &Stage) -> Self {
        match stage {
            Stage::Unfinished(job) => Self { task_id: job.task.id(), progress: Progress::Working },
            Stage::Ended { at_ms, answer } => {
                Self { task_id: answer.task_id, progress: Progress::Ended { at_ms: *at_ms, unsaved: None } }
            }
        }
    }

    /// Since when nothing is being done for the request.
    pub fn idle_since_ms(&self) -> Option<u64> {
        match self.progress {
            Progress::Working => None,
            Progress::Interrupted { at_ms, .. } | Progress::Ended { at_ms, .. } => Some(at_ms),
        }
    }
}

impl Request {
    pub fn new(id: Hash, content: Hash, state: State, file: RecordFile) -> Arc<Self> {
        Arc::new(Self { id, content, state: watch::Sender::new(state), file: Mutex::new(file) })
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn set(&self, progress: Progress) {
        self.state.send_modify(|state| state.progress = progress);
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

    /// The state once the work has stopped, or after `wait`.
    pub async fn settled(&self, wait: Duration) -> State {
        let mut states = self.state.subscribe();
        let stopped =
            async { states.wait_for(|state| state.idle_since_ms().is_some()).await.map(|state| state.clone()) };
        match timeout(wait, stopped).await {
            Ok(Ok(state)) => state,
            _ => self.state(),
        }
    }

    pub async fn saved_answer(&self) -> io::Result<Arc<Answer>> {
        match self.file.lock().await.read().await?.stage {
            Stage::Ended { answer, .. } => Ok(answer),
            Stage::Unfinished(_) => Err(io::Error::other("the record holds no answer")),
        }
    }
}
