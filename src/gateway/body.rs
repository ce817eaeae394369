//! Receives a posted file, within limits on its size, its time, and the memory of all that arrive together.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    body::HttpBody,
    extract::Request,
    http::{HeaderMap, header},
};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use multer::Multipart;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::refusal::{Code, Refusal};
use crate::documents::MAX_FILE_BYTES;

/// A form wraps its file in a few lines.
const MAX_BODY_BYTES: u64 = MAX_FILE_BYTES + (64 << 10);
const MEMORY_BYTES: usize = 256 << 20;
/// What a small file counts as, which bounds how many wait to be read.
const MIN_CHARGE_BYTES: u64 = 256 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Uploads(Arc<Semaphore>);

pub struct Upload {
    pub file: Bytes,
    /// To be held for as long as the file is.
    pub memory: OwnedSemaphorePermit,
}

impl Default for Uploads {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MEMORY_BYTES)))
    }
}

impl Uploads {
    /// Waits for room before it reads a byte.
    pub async fn receive(&self, request: Request) -> Result<Upload, Refusal> {
        let size = request.body().size_hint().exact().unwrap_or(MAX_BODY_BYTES);
        if size > MAX_BODY_BYTES {
            discard(request).await;
            return Err(too_large());
        }
        let charge = u32::try_from(size.max(MIN_CHARGE_BYTES)).expect("the limit is far below 4 GiB");
        let memory = self.0.clone().acquire_many_owned(charge).await.expect("the semaphore is never closed");
        let boundary = form_boundary(request.headers());
        let body = timeout(BODY_TIMEOUT, Limited::new(request.into_body(), MAX_BODY_BYTES as usize).collect()).await;
        let late = |_| Code::BodyTimeout.because(format!("the file took over {} s to arrive", BODY_TIMEOUT.as_secs()));
        let body = match body.map_err(late)? {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
            Err(_) => return Err(Code::InvalidRequest.because("the body broke off")),
        };
        let file = match boundary {
            Some(boundary) => file_in_form(body, boundary).await?,
            None => body,
        };
        if file.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(Upload { file, memory }) }
    }
}

/// Reads a refused request to its end. Many clients do not look at the answer until they have sent everything.
pub async fn discard(request: Request) {
    // This client sends nothing until it is asked to.
    if request.headers().contains_key(header::EXPECT) {
        return;
    }
    let mut body = request.into_body();
    _ = timeout(DISCARD_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}

fn too_large() -> Refusal {
    Code::FileTooLarge.because(format!("a file may have {} MiB", MAX_FILE_BYTES >> 20))
}

/// Any other content type is ignored, since a file's bytes decide its format.
fn form_boundary(headers: &HeaderMap) -> Option<String> {
    multer::parse_boundary(headers.get(header::CONTENT_TYPE)?.to_str().ok()?).ok()
}

async fn file_in_form(body: Bytes, boundary: String) -> Result<Bytes, Refusal> {
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let only_part = async {
        let part = form.next_field().await.ok()??.bytes().await.ok()?;
        form.next_field().await.ok()?.is_none().then_some(part)
    };
    only_part.await.ok_or_else(|| Code::InvalidRequest.because("a form must hold the file and nothing else"))
}
