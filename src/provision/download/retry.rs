//! Which failed requests are worth another try, and after how long.

use std::time::{Duration, SystemTime};

use reqwest::{
    StatusCode,
    header::{HeaderMap, RETRY_AFTER},
};

use crate::backoff::Backoff;

/// With pauses that double from half a second, these outlast a bad minute.
const RETRIES_WHEN_BUSY: u32 = 7;
/// Fewer, since a machine with no way out fails like this every time.
const RETRIES_WHEN_BROKEN: u32 = 4;
/// A source that asks for a longer wait is left alone, and the user is told.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// How long a download waits for its source.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// How long a connection may stay silent.
    pub stall_timeout: Duration,
    /// It doubles with each request in a row that brings nothing.
    pub first_pause: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { stall_timeout: Duration::from_secs(60), first_pause: Duration::from_millis(500) }
    }
}

/// Why a request did not finish the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setback {
    /// The source says no, and would say so again.
    Refused,
    /// The source is overloaded or limits our rate, and may say for how long.
    Busy(Option<Duration>),
    /// No answer, or one that is cut short or not what was asked for.
    Broken,
}

impl Setback {
    pub fn of_reply(status: StatusCode, headers: &HeaderMap) -> Self {
        let wait = retry_after(headers, SystemTime::now());
        let is_transient = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
        // GitHub limits rates with 403 too.
        let is_rate_limit = status == StatusCode::FORBIDDEN && wait.is_some();
        if is_transient || is_rate_limit || status.is_server_error() { Self::Busy(wait) } else { Self::Refused }
    }

    /// The pause before the next request, after so many `retries` that brought nothing. `None` gives up.
    pub fn pause(self, retries: u32, patience: Patience) -> Option<Duration> {
        let (max_retries, asked) = match self {
            Self::Refused => return None,
            Self::Busy(asked) => (RETRIES_WHEN_BUSY, asked.unwrap_or_default()),
            Self::Broken => (RETRIES_WHEN_BROKEN, Duration::ZERO),
        };
        let backoff = Backoff { first: patience.first_pause, longest: MAX_WAIT };
        (retries < max_retries && asked <= MAX_WAIT).then(|| asked.max(backoff.after(retries + 1)))
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(now).unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(retry_after: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(RETRY_AFTER, retry_after.parse().unwrap())])
    }

    #[test]
    fn a_busy_source_is_waited_for_over_a_minute() {
        let pauses = (0..).map_while(|retries| Setback::Busy(None).pause(retries, Patience::default()));
        assert_eq!(pauses.sum::<Duration>(), Duration::from_millis(63_500));
    }

    #[test]
    fn the_pause_is_as_long_as_the_source_asks() {
        for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE, StatusCode::FORBIDDEN] {
            let pause = Setback::of_reply(status, &headers("45")).pause(0, Patience::default());
            assert_eq!(pause, Some(Duration::from_secs(45)));
        }
        assert_eq!(Setback::of_reply(StatusCode::FORBIDDEN, &HeaderMap::new()), Setback::Refused);
    }

    #[test]
    fn a_date_is_a_wait_from_now() {
        let wait = |text, now_s| retry_after(&headers(text), SystemTime::UNIX_EPOCH + Duration::from_secs(now_s));
        assert_eq!(wait("Thu, 01 Jan 1970 00:01:00 GMT", 20), Some(Duration::from_secs(40)));
        assert_eq!(wait("Thu, 01 Jan 1970 00:01:00 GMT", 90), Some(Duration::ZERO));
        assert_eq!(wait("soon", 0), None);
    }
}
