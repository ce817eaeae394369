//! How a request is refused, and the form that this takes in HTTP.

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};

use crate::{
    journal,
    protocol::{ErrorBody, ErrorCode},
};

/// A disk fault passes, and the journal has logged it. Anything else is for the operator to look at.
pub(super) fn refusal(error: journal::Error, otherwise: ErrorCode) -> ErrorCode {
    if let journal::Error::Disk(_) = error {
        return ErrorCode::StorageUnavailable;
    }
    tracing::error!(%error, code = %otherwise, "a client's request failed");
    otherwise
}

pub(super) fn require(holds: bool, otherwise: ErrorCode) -> Result<(), ErrorCode> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl IntoResponse for ErrorCode {
    fn into_response(self) -> Response {
        let retry_after = self.retry_after_s().map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (self.status(), retry_after, Json(ErrorBody::from(self))).into_response()
    }
}
