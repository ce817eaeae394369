//! The checks that every signed route begins with, in Mbongo's order. A request draws on a
//! submitter's allowances only once it is known to be theirs and no replay.

use std::sync::Arc;

use axum::{
    Extension,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use tokio::time::Instant;

use super::{
    connection::{Connection, Turn},
    connection_slots::ConnectionSlots,
    lock::locked,
    refusal::require,
    state::FrontState,
};
use crate::{
    clock::now_s,
    ids::Address,
    protocol::{self, Credentials, ErrorCode, MAX_BODY_BYTES},
};

/// Every connection may hold a body of this size, which is enough for an input in any usual spelling.
const SMALL_BODY_BYTES: usize = 12 << 10;
/// How many larger bodies may be arriving at once.
pub const LARGE_BODIES: usize = 64;

/// The key that signed the request.
#[derive(Clone, Copy)]
pub struct Signer(pub Address);

pub async fn authenticate(
    State(shared): State<Arc<FrontState>>,
    Extension(connection): Extension<Arc<Connection>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = match receive(body, &shared.large_bodies).await {
        Ok(body) => body,
        Err(status) => return (status, [(header::CONNECTION, "close")]).into_response(),
    };
    connection.pass_to(Turn::Front);
    match shared.admit(&parts, &body) {
        Ok(signer) if connection.seat.claim(signer, shared.access.get().limits.connections_per_submitter) => {
            parts.extensions.insert(Signer(signer));
            next.run(Request::from_parts(parts, body.into())).await
        }
        Ok(_) => ([(header::CONNECTION, "close")], ErrorCode::RateLimited).into_response(),
        Err(code) => code.into_response(),
    }
}

/// Copies as it reads, since a body sent in tiny chunks would otherwise pin a buffer for each.
async fn receive(mut body: Body, large_bodies: &ConnectionSlots) -> Result<Bytes, StatusCode> {
    let announced_bytes = body.size_hint().lower().min(SMALL_BODY_BYTES as u64) as usize;
    let (mut bytes, mut seat) = (Vec::with_capacity(announced_bytes), None);
    loop {
        if body.size_hint().lower().saturating_add(bytes.len() as u64) > MAX_BODY_BYTES as u64 {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let frame = if bytes.len() <= SMALL_BODY_BYTES || body.is_end_stream() {
            body.frame().await
        } else {
            tokio::select! {
                frame = body.frame() => frame,
                () = seat.get_or_insert_with(|| large_bodies.seat()).displaced() => {
                    return Err(StatusCode::REQUEST_TIMEOUT);
                }
            }
        };
        match frame.transpose().map_err(|_| StatusCode::BAD_REQUEST)? {
            Some(frame) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
            None => return Ok(bytes.into()),
        }
    }
}

impl FrontState {
    fn admit(&self, parts: &Parts, body: &[u8]) -> Result<Address, ErrorCode> {
        let (credentials, now_s) = (Credentials::parse(&parts.headers)?, now_s());
        credentials.verify(protocol::Request { method: parts.method.as_str(), path: parts.uri.path(), body }, now_s)?;
        let signer = credentials.address;
        let access = self.access.get();
        require(access.allowed.includes(signer), ErrorCode::SubmitterNotAllowed)?;
        let mut replays = locked(&self.replays);
        replays.check(&credentials)?;
        let mut rates = locked(&self.rates);
        rates.limit_to(&access.limits);
        require(rates.admit(signer, Instant::now()), ErrorCode::RateLimited)?;
        drop(rates);
        replays.spend(&credentials, now_s);
        Ok(signer)
    }
}
