//! One request for the rest of a file. Whatever the reply, the bytes that are already there stay.

use std::{
    fs::File,
    io::{self, Write},
};

use indicatif::ProgressBar;
use reqwest::{Client, Response, StatusCode, header};

use super::retry::Setback;
use crate::tls::Fault;

/// What is known of a file's length before it is asked for.
#[derive(Debug, Clone, Copy)]
pub enum Size {
    Exactly(u64),
    /// A server that sends more is cut off.
    AtMost(u64),
}

pub enum RequestError {
    Source { setback: Setback, cause: String },
    Disk(io::Error),
}

impl From<io::Error> for RequestError {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}

impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        let is_tls_fault = error.is_connect() && Fault::behind(&error).is_some();
        let would_recur = error.is_builder() || error.is_redirect() || is_tls_fault;
        let setback = if would_recur { Setback::Refused } else { Setback::Broken };
        Self::Source { setback, cause: anyhow::Error::from(error.without_url()).root_cause().to_string() }
    }
}

fn broken(cause: String) -> RequestError {
    RequestError::Source { setback: Setback::Broken, cause }
}

/// Where a reply's body lies in the file.
struct Span {
    start: u64,
    file_bytes: Option<u64>,
}

/// Succeeds once `draft` is as long as the file, which leaves the rest to the digest.
pub async fn append_rest(
    client: &Client,
    url: &str,
    size: Size,
    draft: &mut File,
    bar: &ProgressBar,
) -> Result<(), RequestError> {
    let held = draft.metadata()?.len();
    let (pinned_bytes, max_bytes) = match size {
        Size::Exactly(bytes) if held >= bytes => return Ok(()),
        Size::Exactly(bytes) => (Some(bytes), bytes),
        Size::AtMost(bytes) => (None, bytes),
    };
    let mut request = client.get(url);
    if held > 0 {
        request = request.header(header::RANGE, format!("bytes={held}-"));
    }
    let mut response = request.send().await?;
    if response.status() == StatusCode::RANGE_NOT_SATISFIABLE && pinned_bytes.is_none() {
        return Ok(());
    }
    let span = span_of(&response)?;
    if span.start > held {
        return Err(broken(format!("the reply starts at byte {}, and byte {held} was asked for", span.start)));
    }
    if let Some((offered, pinned)) = span.file_bytes.zip(pinned_bytes).filter(|(offered, pinned)| offered != pinned) {
        return Err(broken(format!("it offers {offered} bytes, and the pinned file has {pinned}")));
    }
    let file_bytes = pinned_bytes.or(span.file_bytes);
    bar.set_length(file_bytes.unwrap_or(max_bytes));
    bar.reset_eta();

    let mut position = span.start;
    while position <= max_bytes
        && let Some(chunk) = response.chunk().await?
    {
        let repeated = held.saturating_sub(position).min(chunk.len() as u64);
        draft.write_all(&chunk[repeated as usize..])?;
        position += chunk.len() as u64;
        bar.set_position(position);
    }
    let expected = file_bytes.unwrap_or(0).max(held).min(max_bytes);
    if position < expected {
        return Err(broken(format!("the reply ends at byte {position} of {expected}")));
    }
    Ok(())
}

fn span_of(response: &Response) -> Result<Span, RequestError> {
    match response.status() {
        StatusCode::OK => Ok(Span { start: 0, file_bytes: response.content_length() }),
        StatusCode::PARTIAL_CONTENT => {
            let range = response.headers().get(header::CONTENT_RANGE).and_then(|range| range.to_str().ok());
            range.and_then(content_range).ok_or_else(|| broken("the reply has no usable Content-Range".into()))
        }
        status => {
            let setback = Setback::of_reply(status, response.headers());
            let cause = match setback {
                Setback::Busy(Some(wait)) => format!("it answers {status} and asks to wait {} s", wait.as_secs()),
                _ => format!("it answers {status}"),
            };
            Err(RequestError::Source { setback, cause })
        }
    }
}

/// Reads `bytes 100-199/500`, where `*` may stand for the file's length.
fn content_range(text: &str) -> Option<Span> {
    let (range, file_bytes) = text.strip_prefix("bytes ")?.split_once('/')?;
    Some(Span { start: range.split_once('-')?.0.parse().ok()?, file_bytes: file_bytes.parse().ok() })
}
