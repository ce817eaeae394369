//! `PUT /v1/inputs`: checks an input against the served profiles and keeps it in memory.

use std::sync::Arc;

use axum::{Extension, Json, body::Bytes, extract::State, http::StatusCode};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{auth::Signer, lock::locked, pending::Pending, refusal::require, state::FrontState};
use crate::{
    contract::{Code, canonical, input_commitment},
    ids::{ObjectRef, TaskId, random},
    profile::Profile,
    protocol::{ErrorCode, Upload, Uploaded},
};

pub async fn upload(
    State(shared): State<Arc<FrontState>>,
    Extension(Signer(signer)): Extension<Signer>,
    body: Bytes,
) -> Result<(StatusCode, Json<Uploaded>), ErrorCode> {
    let (task_id, input) = parse(&body, &shared.context.profiles.get().offered)?;
    drop(body);
    let registered = shared.task(task_id)?.is_some_and(|task| task.registration.is_some());
    require(!registered, ErrorCode::TaskAlreadyRegistered)?;
    // Refused now, the client has not yet put a task on chain that we would turn away.
    shared.check_open()?;

    let object_ref = ObjectRef(random());
    let uploaded =
        Uploaded { task_id, object_ref, input_commitment: input_commitment(&input), input_bytes: input.len() as u64 };
    let (uploaded_at_ms, expires) =
        (shared.context.journal.now_ms(), Instant::now() + shared.access.get().limits.upload_lifetime);
    locked(&shared.uploads).put(
        signer,
        task_id,
        Pending { input: input.into(), object_ref, uploaded_at_ms, expires },
    )?;
    shared.context.chain_view.note_upload(task_id);
    Ok((StatusCode::CREATED, Json(uploaded)))
}

/// Gives the canonical input. The shape is checked first, then the id, then the contract and the text.
fn parse(body: &[u8], profiles: &[Profile]) -> Result<(TaskId, Vec<u8>), ErrorCode> {
    let invalid = ErrorCode::InvalidInputFormat;
    let upload: Upload<&RawValue> = serde_json::from_slice(body).map_err(|_| invalid)?;
    let envelope = canonical::parse(upload.input.get().as_bytes()).map_err(|_| invalid)?;
    let has_text = profiles.iter().any(|profile| envelope[&profile.job.input.text_key].is_string());
    let two_fields = envelope.as_object().is_some_and(|fields| fields.len() == 2);
    require(two_fields && envelope["contract"].is_string() && has_text, invalid)?;
    let task_id = upload.task_id.parse().map_err(|_| ErrorCode::InvalidTaskId)?;

    // Which profile the task names is not known yet, so the most generous one decides.
    let jobs = profiles.iter().filter_map(|profile| Some((&profile.job, profile.job.input.text_of(&envelope).ok()?)));
    let (job, text) = jobs.max_by_key(|(job, _)| job.spec.limits.max_input_bytes).ok_or(invalid)?;
    let input = job.input.encode(text).map_err(|failure| match failure.code {
        Code::InputTooLarge => ErrorCode::InputTooLarge,
        _ => invalid,
    })?;
    require(input.len() as u64 <= job.spec.limits.max_input_bytes, ErrorCode::InputTooLarge)?;
    Ok((task_id, input))
}
