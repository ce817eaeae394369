//! The task id that a route's path names.

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};

use crate::{ids::TaskId, protocol::ErrorCode};

pub struct IdInPath(pub TaskId);

impl<S: Send + Sync> FromRequestParts<S> for IdInPath {
    type Rejection = ErrorCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ErrorCode> {
        let Path(id) = Path::from_request_parts(parts, state).await.map_err(|_| ErrorCode::InvalidTaskId)?;
        Ok(Self(id))
    }
}
