//! Request signing: four headers that bind a key to one method, path, body and moment.
//! Remembering spent nonces is the front's part.

use hex::FromHex;
use reqwest::header::HeaderMap;

use super::ErrorCode;
use crate::{
    chain::{Key, Signature},
    ids::Address,
};

/// How far a timestamp may be from the verifier's clock, either way.
pub const CLOCK_SKEW_S: u64 = 120;
const HEADERS: [&str; 4] = ["x-mbongo-address", "x-mbongo-timestamp", "x-mbongo-nonce", "x-mbongo-signature"];

/// The signed parts of a request.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// In upper case.
    pub method: &'a str,
    /// From `/v1` on, without the query.
    pub path: &'a str,
    pub body: &'a [u8],
}

impl Request<'_> {
    pub fn signing_message(&self, timestamp_s: u64, nonce: [u8; 16]) -> String {
        let Self { method, path, body } = self;
        format!("mbongo-mvp-http:v1\n{method}\n{path}\n{timestamp_s}\n{}\n{}", hex::encode(nonce), blake3::hash(body))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Credentials {
    pub address: Address,
    pub timestamp_s: u64,
    pub nonce: [u8; 16],
    pub signature: Signature,
}

impl Credentials {
    pub fn sign(key: &Key, request: Request<'_>, timestamp_s: u64, nonce: [u8; 16]) -> Self {
        let signature = key.sign(request.signing_message(timestamp_s, nonce).as_bytes());
        Self { address: key.address(), timestamp_s, nonce, signature }
    }

    pub fn headers(&self) -> HeaderMap {
        let Self { address, timestamp_s, nonce, signature } = self;
        let values = [address.to_string(), timestamp_s.to_string(), hex::encode(nonce), signature.to_string()];
        let mut headers = HeaderMap::new();
        for (name, value) in HEADERS.into_iter().zip(values) {
            headers.insert(name, value.try_into().expect("digits are a legal header value"));
        }
        headers
    }

    /// Fails with `AUTH_MISSING`, then `AUTH_MALFORMED`.
    pub fn parse(headers: &HeaderMap) -> Result<Self, ErrorCode> {
        let [Some(address), Some(timestamp), Some(nonce), Some(signature)] = HEADERS.map(|name| headers.get(name))
        else {
            return Err(ErrorCode::AuthMissing);
        };
        let parsed = || {
            Some(Self {
                address: Address(FromHex::from_hex(address).ok()?),
                timestamp_s: timestamp.to_str().ok()?.parse().ok()?,
                nonce: FromHex::from_hex(nonce).ok()?,
                signature: Signature(FromHex::from_hex(signature).ok()?),
            })
        };
        parsed().ok_or(ErrorCode::AuthMalformed)
    }

    /// Fails with `AUTH_STALE`, then `AUTH_BAD_SIGNATURE`.
    pub fn verify(&self, request: Request<'_>, now_s: u64) -> Result<(), ErrorCode> {
        if now_s.abs_diff(self.timestamp_s) > CLOCK_SKEW_S {
            return Err(ErrorCode::AuthStale);
        }
        let message = request.signing_message(self.timestamp_s, self.nonce);
        self.signature.verify(self.address, message.as_bytes()).then_some(()).ok_or(ErrorCode::AuthBadSignature)
    }
}
