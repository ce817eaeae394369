//! A node's JSON-RPC 2.0 interface: its six methods, error codes and HTTP statuses.

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::node::{Node, SharedNode};
use crate::chain::{ChainError, Prefixed};

/// Parameters and results stay raw text, because a `Value` cannot hold a 128-bit amount.
type Raw = Box<RawValue>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    jsonrpc: String,
    method: String,
    params: Option<Raw>,
    id: Option<Value>,
}

#[derive(Serialize)]
struct Reply {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Result(Raw),
    Error { code: i32, message: String },
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("parse error: {0}")]
    Parse(serde_json::Error),
    #[error("Invalid request: missing fields or wrong jsonrpc version")]
    Request,
    #[error("Method not found: {0}")]
    Method(String),
    #[error("{0}")]
    Params(String),
    #[error("internal backend error: {0}")]
    Backend(String),
}

impl Fault {
    fn codes(&self) -> (i32, StatusCode) {
        match self {
            Self::Parse(_) => (-32700, StatusCode::BAD_REQUEST),
            Self::Request => (-32600, StatusCode::BAD_REQUEST),
            Self::Method(_) => (-32601, StatusCode::NOT_FOUND),
            Self::Params(_) => (-32602, StatusCode::BAD_REQUEST),
            Self::Backend(_) => (-32603, StatusCode::INTERNAL_SERVER_ERROR),
        }
    }

    fn backend(error: impl ToString) -> Self {
        Self::Backend(error.to_string())
    }
}

/// The extractor's defaults are a node's: a JSON content type and at most 2 MiB.
pub fn router(node: SharedNode) -> Router {
    Router::new().route("/rpc", post(handle)).with_state(node)
}

async fn handle(State(node): State<SharedNode>, Json(body): Json<Raw>) -> Response {
    node.with(move |node| match serde_json::from_str::<Vec<&RawValue>>(body.get()) {
        Ok(batch) => Json(batch.iter().map(|entry| answer(node, entry).1).collect::<Vec<_>>()).into_response(),
        Err(_) => {
            let (status, reply) = answer(node, &body);
            (status, Json(reply)).into_response()
        }
    })
    .await
}

fn answer(node: &mut Node, request: &RawValue) -> (StatusCode, Reply) {
    let (result, id) = match serde_json::from_str(request.get()) {
        Ok(request) => (call(node, &request), request.id),
        Err(error) => (Err(Fault::Parse(error)), None),
    };
    let (status, outcome) = match result {
        Ok(result) => (StatusCode::OK, Outcome::Result(result)),
        Err(fault) => {
            let (code, status) = fault.codes();
            (status, Outcome::Error { code, message: fault.to_string() })
        }
    };
    (status, Reply { jsonrpc: "2.0", id, outcome })
}

fn call(node: &mut Node, request: &Request) -> Result<Raw, Fault> {
    if request.jsonrpc != "2.0" || request.method.is_empty() {
        return Err(Fault::Request);
    }
    let params = || request.params.as_deref().map(RawValue::get).ok_or_else(|| Fault::Params("missing params".into()));
    match request.method.as_str() {
        "ping" => raw("pong"),
        "get_block_height" => raw(node.ledger.height()),
        "get_latest_block_hash" => raw(Prefixed(node.ledger.tip_hash())),
        "get_block_by_height" => {
            let height = height_in(params()?).map_err(|error| Fault::Params(format!("invalid height: {error}")))?;
            raw(node.ledger.block(height).ok_or_else(|| Fault::backend(ChainError::NoBlock(height)))?)
        }
        "submit_transaction" => {
            let transaction = serde_json::from_str(params()?)
                .map_err(|error| Fault::Params(format!("invalid transaction: {error}")))?;
            raw(Prefixed(node.ledger.submit(&transaction).map_err(Fault::backend)?))
        }
        "produce_block" => {
            raw(Prefixed(node.produce_block().map_err(|error| Fault::Backend(format!("storage error: {error}")))?))
        }
        other => Err(Fault::Method(other.into())),
    }
}

/// `{"height": n}` or a bare `n`.
fn height_in(params: &str) -> serde_json::Result<u64> {
    let params: Value = serde_json::from_str(params)?;
    u64::deserialize(params.get("height").unwrap_or(&params))
}

fn raw(result: impl Serialize) -> Result<Raw, Fault> {
    serde_json::value::to_raw_value(&result).map_err(Fault::backend)
}
