//! Who is answered: only a program on this machine that has read the token file.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{body, refusal::Code};
use crate::{http, ids};

/// Only its hash is held, which is compared in constant time.
#[derive(Clone, Copy)]
pub struct Token(blake3::Hash);

impl Token {
    pub fn new(secret: [u8; 32]) -> Self {
        Self(blake3::hash(&secret))
    }

    fn borne_by(headers: &HeaderMap) -> Option<Self> {
        let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        ids::parse_hex32(token.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("bearer")).map(Self::new)
    }
}

pub async fn check_host(request: Request, next: Next) -> Response {
    let response = if http::names_loopback(request.headers()) {
        next.run(request).await
    } else {
        body::discard(request).await;
        Code::ForeignHost.because("the Host header must be localhost or a loopback address").into_response()
    };
    ([(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], response).into_response()
}

pub async fn check_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    if Token::borne_by(request.headers()).is_some_and(|borne| borne.0 == token.0) {
        return next.run(request).await;
    }
    body::discard(request).await;
    Code::Unauthorized.because("send the content of the token file as `Authorization: Bearer TOKEN`").into_response()
}
