//! `POST /v1/tasks/{id}/register`: binds an upload to the task on chain that commits to it, and
//! answers once both are on disk.

use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Bytes,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};

use super::{
    auth::Signer,
    id_in_path::IdInPath,
    lock::locked,
    refusal::{refusal, require},
    state::FrontState,
};
use crate::{
    contract::{execution_spec, input_commitment},
    ids::{Address, ObjectRef},
    journal::{self, Task},
    protocol::{ErrorCode, Registration},
};

const LAG_RETRY_AFTER_S: u64 = 1;

pub async fn register(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    IdInPath(id): IdInPath,
    body: Bytes,
) -> Result<Response, ErrorCode> {
    let request: Registration = serde_json::from_slice(&body).map_err(|_| ErrorCode::InvalidRequest)?;
    let object_ref = request.object_ref.parse().map_err(|_| ErrorCode::InvalidObjectRef)?;
    let claimed_executor: Address = request.executor.parse().map_err(|_| ErrorCode::InvalidExecutor)?;
    drop((body, request));

    let mut found = shared.find(id)?;
    if found.is_none() {
        // New blocks cannot be journalled during a disk fault, which is not the chain's doing.
        require(shared.context.journal.fault().is_none(), ErrorCode::StorageUnavailable)?;
        let synced = shared.context.chain_view.sync().await;
        found = shared.find(id)?;
        if found.is_none() && synced.is_err() {
            require(shared.context.chain_view.lag().is_some(), ErrorCode::ChainUnavailable)?;
            // This is the one refusal that Mbongo's client waits out. The header tells ours that it is not the last word.
            return Ok(([(header::RETRY_AFTER, LAG_RETRY_AFTER_S)], ErrorCode::TaskNotOnChain).into_response());
        }
    }
    let (mut task, executor) = found.ok_or(ErrorCode::TaskNotOnChain)?;
    require(task.submitter == signer, ErrorCode::NotTaskSubmitter)?;

    if task.registration.is_none() {
        let digest = execution_spec::decode(&task.execution_spec).ok();
        let served = digest.is_some_and(|digest| shared.context.profiles.get().is_offered(digest));
        require(served, ErrorCode::UnsupportedExecutionSpec)?;
        require(claimed_executor == executor, ErrorCode::ExecutorMismatch)?;
        require(executor == shared.context.key.address(), ErrorCode::ExecutorNotServed)?;
        task = match enqueue(&shared, task, object_ref).await {
            Ok(task) => task,
            Err(code) => {
                // Meanwhile the chain may have lost the task, or a concurrent request made this one a repeat.
                let (task, _) = shared.find(id)?.ok_or(ErrorCode::TaskNotOnChain)?;
                require(task.registration.is_some(), code).map(|()| task)?
            }
        };
    }
    require(claimed_executor == executor, ErrorCode::ExecutorMismatch)?;
    require(task.registration.is_some_and(|own| own.object_ref == object_ref), ErrorCode::ObjectRefMismatch)?;
    Ok(Json(shared.status(&task)?).into_response())
}

async fn enqueue(shared: &Arc<FrontState>, task: Task, object_ref: ObjectRef) -> Result<Task, ErrorCode> {
    let upload = locked(&shared.uploads).get(task.submitter, task.id).ok_or(ErrorCode::InputNotUploaded)?;
    require(upload.object_ref == object_ref, ErrorCode::ObjectRefMismatch)?;
    require(input_commitment(&upload.input) == task.input_commitment, ErrorCode::InputCommitmentMismatch)?;
    shared.check_open()?;
    let place = shared.queue.reserve(&shared.context.journal, &shared.access.get().limits, task.id, task.submitter)?;

    // Spawned, so that the place is held and the upload dropped even if the client hangs up.
    let shared = shared.clone();
    let write = tokio::spawn(async move {
        let _place = place;
        let registered = shared.context.journal.register(task.id, &upload.input, object_ref, upload.uploaded_at_ms);
        registered.await.inspect(|task| locked(&shared.uploads).forget(task.id))
    });
    match write.await.map_err(|_| ErrorCode::InternalError)? {
        Err(journal::Error::Illegal(_) | journal::Error::Unknown(_)) => Err(ErrorCode::RegistrationFailed),
        written => written.map_err(|error| refusal(error, ErrorCode::RegistrationFailed)),
    }
}
