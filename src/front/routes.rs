//! The route table, and the form that refusals and task ids take in HTTP.

use std::{future::ready, sync::Arc};

use axum::{
    Json, Router,
    extract::{FromRequestParts, Path},
    http::{header, request::Parts},
    middleware::{from_fn_with_state, map_response},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};

use super::{FrontState, auth, offer, register::register, tasks, upload::upload};
use crate::{
    ids::TaskId,
    protocol::{ErrorBody, ErrorCode},
};

const OPENAPI: &[u8] = include_bytes!("../../docs/openapi.json");

pub fn router(shared: &Arc<FrontState>) -> Router {
    Router::new()
        .route("/v1/inputs", put(upload))
        .route("/v1/tasks", get(tasks::list))
        .route("/v1/tasks/{task_id}", get(tasks::status))
        .route("/v1/tasks/{task_id}/register", post(register))
        .route("/v1/tasks/{task_id}/result", get(tasks::result).delete(tasks::delete_result))
        .route("/v1/tasks/{task_id}/cancel", post(tasks::cancel))
        .route_layer(from_fn_with_state(shared.clone(), auth::authenticate))
        .route("/v1/profiles", get(offer::offer))
        .route("/v1/profiles/{digest}", get(offer::profile))
        .with_state(shared.clone())
        .route("/v1/openapi.json", get(|| ready(offer::json_response(OPENAPI.into()))))
        .layer(map_response(|response: Response| ready(([(header::CACHE_CONTROL, "no-store")], response))))
}

impl IntoResponse for ErrorCode {
    fn into_response(self) -> Response {
        let retry_after = self.retry_after_s().map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (self.status(), retry_after, Json(ErrorBody::from(self))).into_response()
    }
}

pub struct IdInPath(pub TaskId);

impl<S: Send + Sync> FromRequestParts<S> for IdInPath {
    type Rejection = ErrorCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ErrorCode> {
        let Path(id) = Path::from_request_parts(parts, state).await.map_err(|_| ErrorCode::InvalidTaskId)?;
        Ok(Self(id))
    }
}
