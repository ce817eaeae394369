//! What a submitter does with a task once it is on chain: look, wait, list, fetch, cancel, delete.

use std::{sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::{Query, State, rejection::QueryRejection},
};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    auth::Signer,
    id_in_path::IdInPath,
    lock::locked,
    refusal::{refusal, require},
    state::FrontState,
};
use crate::{
    contract::MAX_OUTPUT_BYTES,
    ids::{Address, TaskId},
    journal::{self, Event, Filter, Party, Task},
    protocol::{ErrorCode, MAX_PAGE_TASKS, MAX_WAIT_S, Paging, Status, TaskPage, Watch},
    vault::Kind,
};

/// How long a question about an unknown task waits for the newest blocks.
const FRESH_LOOK: Duration = Duration::from_millis(500);
const DEFAULT_PAGE_TASKS: usize = 50;
/// A listing counts as one more request for each this many tasks in it.
const TASKS_PER_REQUEST: usize = 10;

impl FrontState {
    /// A task that is on chain or was registered here, with the executor that it names.
    pub(super) fn find(&self, id: TaskId) -> Result<Option<(Task, Address)>, ErrorCode> {
        let ours = self.task(id)?.filter(|task| task.height.is_some() || task.registration.is_some());
        Ok(ours.map(|task| (task, self.context.key.address())).or_else(|| {
            let (foreign, height) = self.context.chain_view.foreign_task(id)?;
            let (submitter, execution_spec) = (foreign.submitter, foreign.execution_spec);
            Some((Task { height: Some(height), submitter, execution_spec, ..Task::new(id) }, foreign.executor))
        }))
    }

    async fn own_task(&self, id: TaskId, signer: Address) -> Result<Task, ErrorCode> {
        let mut found = self.find(id)?;
        // The client may have seen the task's block a moment before we did.
        if found.is_none() && timeout(FRESH_LOOK, self.context.chain_view.sync()).await.is_ok() {
            found = self.find(id)?;
        }
        let (task, _) = found.ok_or(ErrorCode::TaskNotFound)?;
        require(task.submitter == signer, ErrorCode::NotTaskSubmitter).map(|()| task)
    }

    async fn registered_task(&self, id: TaskId, signer: Address) -> Result<Task, ErrorCode> {
        let task = self.own_task(id, signer).await?;
        require(task.registration.is_some(), ErrorCode::TaskNotRegistered).map(|()| task)
    }

    /// Records a submitter's order. One that the journal refuses succeeds if its aim is already met.
    async fn order(
        &self,
        (id, signer): (TaskId, Address),
        event: Event,
        is_met: fn(&Task) -> bool,
        otherwise: ErrorCode,
    ) -> Result<Json<Status>, ErrorCode> {
        self.registered_task(id, signer).await?;
        let task = match self.context.journal.append(id, event).await {
            Ok(task) => task,
            Err(journal::Error::Illegal(_)) => self.task(id)?.filter(is_met).ok_or(otherwise)?,
            Err(error) => return Err(refusal(error, ErrorCode::InternalError)),
        };
        Ok(Json(self.status(&task)?))
    }
}

pub async fn status(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    IdInPath(id): IdInPath,
    query: Result<Query<Watch>, QueryRejection>,
) -> Result<Json<Status>, ErrorCode> {
    let Query(Watch { wait, after }) = query.map_err(|_| ErrorCode::InvalidRequest)?;
    let mut task = shared.own_task(id, signer).await?;
    if let Some(wait_s) = wait {
        let deadline = Instant::now() + Duration::from_secs(wait_s.min(MAX_WAIT_S));
        let known = after.unwrap_or(task.version.into());
        // Looks again after subscribing, or a change in between would be missed.
        let mut changes = shared.waiters.subscribe(id);
        loop {
            task = shared.own_task(id, signer).await?;
            if u64::from(task.version) != known || Instant::now() >= deadline {
                break;
            }
            // It looks once more at the deadline: a commit that failed may be on disk after all, and woke nobody.
            _ = timeout_at(deadline, changes.changed()).await;
        }
    }
    Ok(Json(shared.status(&task)?))
}

pub async fn list(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    query: Result<Query<Paging>, QueryRejection>,
) -> Result<Json<TaskPage>, ErrorCode> {
    let Query(Paging { after, limit }) = query.map_err(|_| ErrorCode::InvalidRequest)?;
    let limit = limit.unwrap_or(DEFAULT_PAGE_TASKS).min(MAX_PAGE_TASKS);
    require(limit > 0, ErrorCode::InvalidRequest)?;
    let mut filter = Filter { submitter: Some(signer), ..Filter::default() };
    if let Some(id) = after {
        let last = shared.task(id)?.filter(|task| task.submitter == signer);
        filter.before = Some(last.ok_or(ErrorCode::TaskNotFound)?.position());
    }
    let mut tasks = shared.read_store(move |journal| journal.list(&filter, limit + 1)).await?;
    let next = (tasks.len() > limit).then(|| tasks[limit - 1].id);
    tasks.truncate(limit);
    locked(&shared.rates).surcharge(signer, tasks.len() / TASKS_PER_REQUEST, Instant::now());
    let registered = tasks.iter().filter(|task| task.registration.is_some());
    Ok(Json(TaskPage { tasks: registered.map(|task| shared.status(task)).collect::<Result<_, _>>()?, next }))
}

pub async fn result(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    IdInPath(id): IdInPath,
) -> Result<Vec<u8>, ErrorCode> {
    let task = shared.registered_task(id, signer).await?;
    check_result_held(&task)?;
    let read = {
        let _turn = shared.store_readers.acquire().await;
        shared.context.journal.read(&task, Kind::Result).await
    };
    match read {
        Ok(result) => require(result.len() <= MAX_OUTPUT_BYTES, ErrorCode::ResultTooLarge).map(|()| result),
        Err(error) => {
            // It may have been deleted since the task was read, which is no fault.
            check_result_held(&shared.registered_task(id, signer).await?)?;
            Err(refusal(error, ErrorCode::ResultUnavailable))
        }
    }
}

fn check_result_held(task: &Task) -> Result<(), ErrorCode> {
    match task.state {
        journal::State::Anchored if task.result.is_none() => Err(ErrorCode::ResultUnavailable),
        _ if task.result_is_gone() => Err(ErrorCode::ResultExpired),
        _ => require(task.can_deliver(), ErrorCode::ResultNotReady),
    }
}

pub async fn cancel(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    IdInPath(id): IdInPath,
) -> Result<Json<Status>, ErrorCode> {
    let event = Event::Cancelled { by: Party::Submitter };
    let is_met = |task: &Task| task.state == journal::State::Cancelled;
    shared.order((id, signer), event, is_met, ErrorCode::TooLateToCancel).await
}

pub async fn delete_result(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    IdInPath(id): IdInPath,
) -> Result<Json<Status>, ErrorCode> {
    let event = Event::ResultDeleted { by: Party::Submitter };
    let is_met = |task: &Task| task.state == journal::State::Anchored || task.result_is_gone();
    shared.order((id, signer), event, is_met, ErrorCode::ResultNotReady).await
}
