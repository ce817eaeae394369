//! The route table.

use std::{future::ready, sync::Arc};

use axum::{
    Router,
    http::header,
    middleware::{from_fn_with_state, map_response},
    response::Response,
    routing::{get, post, put},
};

use super::{auth, offer, register::register, state::FrontState, tasks, upload::upload};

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
