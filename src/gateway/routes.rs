//! The gateway's routes. `docs/gateway-openapi.json` describes them.

use std::{io, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{self, Path, State, rejection::PathRejection},
    http::{HeaderMap, StatusCode, header},
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{
    body::{self, Upload, Uploads},
    guard::{self, Token},
    headers,
    refusal::{Code, Refusal},
    request::{Progress, Request},
    requests::Requests,
};
use crate::{client::Outcome, ids::Hash};

const OPENAPI: &str = include_str!("../../docs/gateway-openapi.json");
/// Longer than one inference takes, and shorter than the 300 s after which Node's `fetch` gives up.
const DEFAULT_WAIT: Duration = Duration::from_secs(240);
/// Long enough for an error to come back, so that a client which polls gets to hear of it.
const RETRY_WAIT: Duration = Duration::from_secs(5);
const POLL_AFTER_S: &str = "2";

struct Site {
    requests: Arc<Requests>,
    uploads: Uploads,
}

type Reply = Result<Response, Refusal>;
type RequestId = Result<Path<Hash>, PathRejection>;

/// What is said of a request, and where it can be asked for again.
#[derive(Serialize)]
struct WithUrl<'a, T> {
    #[serde(flatten)]
    said: T,
    url: &'a str,
}

pub fn router(token: Token, requests: Arc<Requests>) -> Router {
    Router::new()
        .route("/v1/extract", post(extract))
        .route("/v1/requests/{id}", get(poll).delete(delete))
        .route_layer(middleware::from_fn_with_state(token, guard::check_token))
        .route("/v1/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .fallback(async || Code::NotFound.because("no such route; see /v1/openapi.json"))
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("see /v1/openapi.json"))
        .layer(middleware::from_fn(guard::check_host))
        .with_state(Arc::new(Site { requests, uploads: Uploads::default() }))
}

async fn extract(State(site): State<Arc<Site>>, posted: extract::Request) -> Reply {
    let (origin, wait) = (origin(posted.headers()), headers::preferred_wait(posted.headers()).unwrap_or(DEFAULT_WAIT));
    let key = match headers::idempotency_key(posted.headers()) {
        Ok(key) => key,
        Err(refusal) => {
            body::discard(posted).await;
            return Err(refusal);
        }
    };
    let Upload { file, memory } = site.uploads.receive(posted).await?;
    // This future is dropped when the client hangs up, and a file that has arrived whole goes on regardless.
    let (mut client, reply) = oneshot::channel();
    tokio::spawn(async move {
        let admitted = site.requests.admit(key.as_ref().map(|key| key.as_bytes()), file).await;
        drop(memory);
        let request = match admitted {
            Ok(request) => request,
            Err(refusal) => return drop(client.send(Err(refusal))),
        };
        let reply = tokio::select! {
            reply = tell(&site.requests, &request, &origin, wait) => Some(reply),
            () = client.closed() => None,
        };
        let is_told = reply.is_some_and(|reply| client.send(reply).is_ok());
        if !is_told {
            if key.is_none() {
                site.requests.abandon(&request);
            }
            tracing::info!(request = %request.id, "the client hung up, and its request goes on");
        }
    });
    reply.await.map_err(|_| panicked())?
}

async fn poll(State(site): State<Arc<Site>>, id: RequestId, headers: HeaderMap) -> Reply {
    let wait = headers::preferred_wait(&headers).unwrap_or_default();
    tell(&site.requests, &find(&site, id)?, &origin(&headers), wait).await
}

async fn tell(requests: &Arc<Requests>, request: &Arc<Request>, origin: &str, wait: Duration) -> Reply {
    requests.withdraw_if_forgotten(request)?;
    let wait = if requests.retry_if_interrupted(request) { wait.max(RETRY_WAIT) } else { wait };
    let state = request.settled(wait).await;
    if requests.withdraw_if_forgotten(request)? {
        return Err(gone());
    }
    let url = &format!("{origin}/v1/requests/{}", request.id);
    let mut unfinished = json!({ "task_id": state.trace.task_id, "outcome": Outcome::Unfinished, "url": url });
    let answer = match state.progress {
        Progress::Working => {
            // The client will not send the file again.
            request.file.lock().await.sync().await.map_err(gone_or_failed)?;
            let advice = [(header::LOCATION, url.as_str()), (header::RETRY_AFTER, POLL_AFTER_S)];
            return Ok((StatusCode::ACCEPTED, advice, Json(unfinished)).into_response());
        }
        Progress::Interrupted { cause } => {
            unfinished["error"] = Code::Interrupted.to_string().into();
            unfinished["cause"] = cause.into();
            return Ok((Code::Interrupted.status(), Json(unfinished)).into_response());
        }
        Progress::Ended { unsaved: Some(answer), .. } => answer,
        Progress::Ended { unsaved: None, .. } => request.saved_answer().await.map_err(gone_or_failed)?,
        Progress::Withdrawn { .. } => return Err(gone()),
    };
    // A client that looks only at the status must never take an unverified result for a good one.
    let status = if answer.outcome == Outcome::Verified { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
    Ok((status, Json(WithUrl { said: &*answer, url })).into_response())
}

async fn delete(State(site): State<Arc<Site>>, id: RequestId) -> Reply {
    let request = find(&site, id)?;
    request.stop();
    let task_id = request.state().trace.task_id;
    let withdrawal = tokio::spawn(async move { site.requests.withdraw(&request).await });
    let left_at_host = withdrawal.await.map_err(|_| panicked())??;
    let deleted = json!({ "task_id": task_id, "deleted_at_host": left_at_host.is_none(), "cause": left_at_host });
    Ok(Json(deleted).into_response())
}

fn find(site: &Site, id: RequestId) -> Result<Arc<Request>, Refusal> {
    let request = id.ok().and_then(|Path(id)| site.requests.find(id));
    request.ok_or_else(gone)
}

fn gone() -> Refusal {
    Code::NotFound.because("no such request; it may have expired or been deleted, or its file was forgotten")
}

fn gone_or_failed(error: io::Error) -> Refusal {
    if error.kind() == io::ErrorKind::NotFound { gone() } else { error.into() }
}

/// The gateway as the client names it, which a tunnel may change.
fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default())
}

fn panicked() -> Refusal {
    Code::InternalError.because("the gateway has a fault; its log names the place")
}
