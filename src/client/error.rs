//! Why a client step failed, with the remedy and Mbongo's exit status.

use std::time::Duration;

use reqwest::StatusCode;

use crate::{
    chain::{ChainError, NetworkError, Refusal},
    ids::Address,
    protocol::ErrorCode,
};

pub type Result<T, E = ClientError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// A key, a flag or a file of the user's own.
    #[error("{0:#}")]
    Local(#[from] anyhow::Error),
    #[error("cannot reach the host at {0}; check --front-url and that the host is running")]
    Unreachable(String),
    /// A certificate that is refused, or `http://` for `https://` or the reverse.
    #[error("{0}")]
    Tls(String),
    #[error("unexpected answer from the host: {0}")]
    BadAnswer(String),
    #[error("the host answered {code}{}", remedy(code, *signer))]
    Refused { code: String, status: StatusCode, retry_after: Option<Duration>, signer: Address },
    #[error("the host committed to other bytes than those it was sent")]
    InputAltered,
    #[error(transparent)]
    Node(#[from] ChainError),
    #[error("the node refused the task: {0}")]
    NodeRefused(Refusal),
    #[error(
        "the chain has no account {0} yet, and a key needs one to submit. Anyone who has an account can create it \
         with `mbongo-worker account {0} --fund --payer FILE`; on a development chain, add --dev to `submit`"
    )]
    NoAccount(Address),
    #[error(
        "the node took the task but put it in no block within {} s; nodes do not relay transactions, \
         so point --rpc-url at the one that runs with --producer",
        .0.as_secs()
    )]
    NeverIncluded(Duration),
    #[error("no block shows the task yet, and the node answers: {0}")]
    Unconfirmed(Refusal),
    #[error("the node is at block {tip} and has yet to reach block {needed}; if it does not catch up, check --rpc-url")]
    NodeBehind { tip: u64, needed: u64 },
    #[error("the host's node is {0} blocks behind")]
    HostBehind(u64),
    #[error(
        "this host can neither cancel nor delete. Mbongo's front drops an input an hour after its upload, and a result \
         an hour after it was made"
    )]
    CannotDelete,
    #[error("it was forgotten; `mbongo-worker forget --undo FILE` lets it be sent again")]
    Forgotten,
    /// Not there yet, or not where it was looked for.
    #[error("{0}")]
    Absent(String),
}

impl ClientError {
    pub fn code(&self) -> Option<ErrorCode> {
        if let Self::Refused { code, .. } = self { code.parse().ok() } else { None }
    }

    /// Whether no call can get through until someone changes a setting, a certificate or a token.
    pub fn bars_every_call(&self) -> bool {
        matches!(self, Self::Tls(_) | Self::Node(ChainError::Barred(_)))
    }

    /// Whether it may pass by itself, as when the host restarts or its queue is full.
    pub fn is_transient(&self) -> bool {
        match self {
            _ if self.bars_every_call() => false,
            Self::Unreachable(_) | Self::Node(_) => true,
            Self::Refused { retry_after: Some(_), .. } => true,
            Self::Refused { status, .. } => matches!(status.as_u16(), 408 | 429 | 502..=504),
            _ => false,
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Local(_) | Self::Forgotten => 3,
            Self::Unreachable(_) | Self::Tls(_) | Self::BadAnswer(_) | Self::Node(_) => 4,
            Self::Refused { .. } => match self.code() {
                Some(ErrorCode::ResultNotReady) => 6,
                Some(ErrorCode::ResultExpired) => 8,
                _ => 5,
            },
            Self::NodeRefused(_) | Self::NoAccount(_) | Self::CannotDelete => 5,
            Self::NeverIncluded(_) | Self::Unconfirmed(_) | Self::Absent(_) => 6,
            Self::NodeBehind { .. } | Self::HostBehind(_) => 6,
            Self::InputAltered => 10,
        }
    }
}

impl From<NetworkError> for ClientError {
    fn from(error: NetworkError) -> Self {
        match error {
            NetworkError::Node(error) => error.into(),
            misconfigured => Self::Local(misconfigured.into()),
        }
    }
}

fn remedy(code: &str, signer: Address) -> String {
    use ErrorCode::*;
    let advice = match code.parse() {
        Ok(SubmitterNotAllowed) => return format!(": ask its operator to add {signer} to the allow-list"),
        Ok(AuthStale) => "this machine's clock and the host's disagree; set the wrong one right, as with NTP",
        Ok(NotTaskSubmitter) => "another key submitted this task; name it with --key-file",
        Ok(ExecutorNotServed) => "--executor is not this host's address",
        Ok(UnsupportedExecutionSpec) => "it does not serve the task's profile",
        Ok(TaskNotOnChain) => "it does not see the task; its node lags, or --rpc-url names a node of another chain",
        Ok(TaskNotFound) => "it knows no such task",
        Ok(ResultNotReady) => "the task has no result yet; see `mbongo-worker status`",
        Ok(ResultExpired) => "it has deleted the result; a saved copy can be checked with `verify --result`",
        Ok(TooLateToCancel) => "the task already has a result",
        _ => return String::new(),
    };
    format!(": {advice}")
}
