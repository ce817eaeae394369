//! What a client asks for in its headers.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue};

use super::refusal::{Code, Refusal};

const MAX_KEY_BYTES: usize = 255;
const MAX_WAIT: Duration = Duration::from_hours(1);

pub fn idempotency_key(headers: &HeaderMap) -> Result<Option<HeaderValue>, Refusal> {
    match headers.get_all("idempotency-key").iter().collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [key] if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(key.clone())),
        _ => Err(Code::InvalidRequest.because(format!("send one Idempotency-Key, of 1 to {MAX_KEY_BYTES} bytes"))),
    }
}

/// How long the client will wait, if it says so. As RFC 7240 has it, a preference that is not understood is ignored.
pub fn preferred_wait(headers: &HeaderMap) -> Option<Duration> {
    let values = headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
    let mut unless_named = None;
    for preference in values.flat_map(|value| value.split([',', ';'])) {
        let (name, value) = preference.split_once('=').unwrap_or((preference, ""));
        match (name.trim().to_ascii_lowercase().as_str(), value.trim().trim_matches('"').parse()) {
            ("wait", Ok(seconds)) => return Some(Duration::from_secs(seconds).min(MAX_WAIT)),
            ("respond-async", _) => unless_named = Some(Duration::ZERO),
            _ => {}
        }
    }
    unless_named
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_wait_wins_over_respond_async_and_nonsense_is_ignored() {
        for (prefer, seconds) in [
            ("respond-async", Some(0)),
            ("Respond-Async, wait=10", Some(10)),
            ("wait = \"7\"; respond-async", Some(7)),
            ("wait=999999", Some(3600)),
            ("wait=-1, return=minimal", None),
        ] {
            let headers = HeaderMap::from_iter([("prefer".parse().unwrap(), prefer.parse().unwrap())]);
            assert_eq!(preferred_wait(&headers), seconds.map(Duration::from_secs), "{prefer}");
        }
    }
}
