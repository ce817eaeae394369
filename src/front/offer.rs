//! `GET /v1/profiles` and `/v1/profiles/{digest}`. Anyone may ask for these, so their answers are
//! written once for each set of profiles, and cost neither work nor a copy.

use std::sync::Arc;

use axum::{
    body::Bytes,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};

use super::{lock::locked, published::Published, state::FrontState};

impl FrontState {
    fn read_published<T>(&self, read: impl FnOnce(&Published) -> T) -> T {
        let mut published = locked(&self.published);
        if !Arc::ptr_eq(&published.source, &self.context.profiles.get()) {
            *published = Published::new(&self.context);
        }
        read(&published)
    }
}

pub async fn offer(State(shared): State<Arc<FrontState>>) -> Response {
    json_response(shared.read_published(|published| published.offer.clone()))
}

pub async fn profile(State(shared): State<Arc<FrontState>>, Path(digest): Path<String>) -> Response {
    let found = shared.read_published(|published| published.by_digest.get(&digest).cloned());
    found.map_or_else(|| StatusCode::NOT_FOUND.into_response(), json_response)
}

pub fn json_response(body: Bytes) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}
