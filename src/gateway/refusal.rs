//! Every refusal of the gateway, with its HTTP status.

use std::io;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::client::Outcome;

const RETRY_AFTER_S: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidRequest,
    Unauthorized,
    ForeignHost,
    NotFound,
    MethodNotAllowed,
    BodyTimeout,
    FileTooLarge,
    InputRefused,
    IdempotencyKeyReused,
    TooManyRequests,
    InternalError,
    Interrupted,
    ProviderError,
    NotReady,
}

/// No cause quotes a file or a result.
#[derive(Debug)]
pub struct Refusal {
    code: Code,
    cause: String,
}

impl Code {
    pub fn because(self, cause: impl Into<String>) -> Refusal {
        Refusal { code: self, cause: cause.into() }
    }

    pub fn status(self) -> StatusCode {
        match self {
            Self::InvalidRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ForeignHost => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::BodyTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::FileTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::InputRefused | Self::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            Self::InternalError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Interrupted | Self::ProviderError => StatusCode::BAD_GATEWAY,
            Self::NotReady => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        tracing::warn!("cannot serve a request: {error}");
        Code::InternalError.because(format!("the gateway's disk or system failed it: {error}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut body = json!({ "error": self.code.to_string(), "cause": self.cause });
        if self.code == Code::InputRefused {
            body["outcome"] = json!(Outcome::InputRefused);
        }
        let advice = match self.code {
            Code::Unauthorized => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            Code::TooManyRequests | Code::NotReady => Some([(header::RETRY_AFTER, RETRY_AFTER_S.into())]),
            _ => None,
        };
        (self.code.status(), advice, Json(body)).into_response()
    }
}
