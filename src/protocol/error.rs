//! Every refusal of the front, with its HTTP status.

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};

/// The body of a refusal. The code stays text, since another front may know more of them.
#[derive(Debug, Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    AuthMissing,
    AuthMalformed,
    AuthStale,
    AuthBadSignature,
    AuthReplayed,
    AuthReplayStoreFull,
    InternalError,
    InvalidTaskId,
    InvalidInputFormat,
    InputTooLarge,
    TaskAlreadyRegistered,
    TooManyPendingUploads,
    InvalidRequest,
    InvalidObjectRef,
    InvalidExecutor,
    ChainUnavailable,
    TaskNotOnChain,
    NotTaskSubmitter,
    UnsupportedExecutionSpec,
    ExecutorMismatch,
    ExecutorNotServed,
    InputNotUploaded,
    ObjectRefMismatch,
    InputCommitmentMismatch,
    RegistrationFailed,
    TaskNotFound,
    TaskNotRegistered,
    ResultNotReady,
    ResultExpired,
    ResultUnavailable,
    ResultTooLarge,
    // The rest are ours.
    SubmitterNotAllowed,
    RateLimited,
    QueueFull,
    Draining,
    StorageUnavailable,
    TooLateToCancel,
}

impl ErrorCode {
    pub fn status(self) -> StatusCode {
        use ErrorCode::*;
        match self {
            InvalidTaskId | InvalidInputFormat | InvalidRequest | InvalidObjectRef | InvalidExecutor => {
                StatusCode::BAD_REQUEST
            }
            AuthMissing | AuthMalformed | AuthStale | AuthBadSignature | AuthReplayed => StatusCode::UNAUTHORIZED,
            NotTaskSubmitter | SubmitterNotAllowed => StatusCode::FORBIDDEN,
            TaskNotOnChain | InputNotUploaded | TaskNotFound | TaskNotRegistered => StatusCode::NOT_FOUND,
            TaskAlreadyRegistered | ResultNotReady | TooLateToCancel => StatusCode::CONFLICT,
            ResultExpired => StatusCode::GONE,
            InputTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            UnsupportedExecutionSpec
            | ExecutorMismatch
            | ExecutorNotServed
            | ObjectRefMismatch
            | InputCommitmentMismatch => StatusCode::UNPROCESSABLE_ENTITY,
            TooManyPendingUploads | RateLimited | QueueFull => StatusCode::TOO_MANY_REQUESTS,
            InternalError | RegistrationFailed | ResultUnavailable | ResultTooLarge => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            ChainUnavailable => StatusCode::BAD_GATEWAY,
            AuthReplayStoreFull | Draining | StorageUnavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// The `Retry-After` of a refusal that passes by itself.
    pub fn retry_after_s(self) -> Option<u64> {
        use ErrorCode::*;
        match self {
            RateLimited => Some(1),
            TooManyPendingUploads | ChainUnavailable | QueueFull => Some(2),
            AuthReplayStoreFull | Draining | StorageUnavailable => Some(5),
            _ => None,
        }
    }
}

impl From<ErrorCode> for ErrorBody {
    fn from(code: ErrorCode) -> Self {
        Self { error: code.to_string() }
    }
}
