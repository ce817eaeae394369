//! One call for each route of a front, ours or Mbongo's. Nothing is retried here.

use std::{fmt::Debug, sync::Arc, time::Duration};

use anyhow::Context;
use async_trait::async_trait;
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Method, RequestBuilder, StatusCode, Url, header};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::{ClientError, Input, Result};
use crate::{
    chain::Key,
    clock,
    contract::MAX_OUTPUT_BYTES,
    http,
    ids::{self, Address, ObjectRef, SpecDigest, TaskId},
    protocol::{
        Credentials, ErrorBody, Offer, Paging, Registration, Request, ServedProfile, Status, TaskPage, Upload,
        Uploaded, Watch,
    },
    tls::{CertificateDer, Fault},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Mbongo's front holds uploads, registrations and results until its running inference ends.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const OFFER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 4 << 20;
const MAX_CODE_BYTES: usize = 64;

/// What carries a request to the host, and its answer back.
#[async_trait]
pub trait Transport: Debug + Send + Sync {
    async fn carry(&self, request: reqwest::Request) -> anyhow::Result<reqwest::Response>;
}

#[async_trait]
impl Transport for reqwest::Client {
    async fn carry(&self, request: reqwest::Request) -> anyhow::Result<reqwest::Response> {
        Ok(self.execute(request).await.map_err(reqwest::Error::without_url)?)
    }
}

#[derive(Debug, Clone)]
pub struct FrontClient {
    http: reqwest::Client,
    transport: Arc<dyn Transport>,
    url: Url,
    key: Key,
}

impl FrontClient {
    /// `authorities` are trusted for TLS besides the system's.
    pub fn new(url: &str, key: Key, authorities: Vec<CertificateDer<'static>>) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("the host's URL must look like https://HOST:PORT or http://127.0.0.1:PORT")?;
        let http = http::direct_trusting(authorities)?.connect_timeout(CONNECT_TIMEOUT).timeout(CALL_TIMEOUT);
        let http = http.build().context("cannot set up TLS")?;
        Ok(Self { transport: Arc::new(http.clone()), http, url, key })
    }

    /// The same client, reaching its host by another way than the network.
    pub fn through(self, transport: Arc<dyn Transport>) -> Self {
        Self { transport, ..self }
    }

    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Whether others on the network could read what is sent.
    pub fn is_exposed(&self) -> bool {
        http::is_exposed(&self.url)
    }

    /// `None` from a front that has no such route, as Mbongo's.
    pub async fn offer(&self) -> Result<Option<Offer>> {
        self.published("/v1/profiles").await
    }

    /// A profile that the host offers, or once did.
    pub async fn profile(&self, digest: SpecDigest) -> Result<Option<ServedProfile>> {
        if let Some(known) = self.published(&format!("/v1/profiles/{digest}")).await? {
            return Ok(Some(known));
        }
        // A front of 0.1.0 has only the list.
        Ok(self.offer().await?.into_iter().flat_map(|offer| offer.profiles).find(|served| served.digest == digest))
    }

    async fn published<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.json(self.request(Method::GET, path).timeout(OFFER_TIMEOUT)).await {
            Err(ClientError::Refused { status: StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn upload(&self, task: TaskId, input: &Input) -> Result<ObjectRef> {
        let envelope: &RawValue = serde_json::from_slice(input.bytes()).expect("an envelope is JSON");
        let body = Upload { task_id: task.to_string(), input: envelope };
        let uploaded: Uploaded = self.json(self.signed_json(Method::PUT, "/v1/inputs", &body)).await?;
        (uploaded.input_commitment == input.commitment())
            .then_some(uploaded.object_ref)
            .ok_or(ClientError::InputAltered)
    }

    pub async fn register(&self, task: TaskId, upload: ObjectRef, executor: Address) -> Result<Status> {
        let body = Registration { object_ref: upload.to_string(), executor: executor.to_string() };
        self.json(self.signed_json(Method::POST, &format!("/v1/tasks/{task}/register"), &body)).await
    }

    pub async fn status(&self, task: TaskId, watch: Watch) -> Result<Status> {
        self.json(self.signed(Method::GET, &format!("/v1/tasks/{task}"), Vec::new()).query(&watch)).await
    }

    pub async fn tasks(&self, paging: Paging) -> Result<TaskPage> {
        self.json(self.signed(Method::GET, "/v1/tasks", Vec::new()).query(&paging)).await
    }

    pub async fn cancel(&self, task: TaskId) -> Result<Status> {
        self.json(self.signed(Method::POST, &format!("/v1/tasks/{task}/cancel"), Vec::new())).await
    }

    /// The stored bytes, unchecked.
    pub async fn result(&self, task: TaskId) -> Result<Bytes> {
        self.send(self.signed(Method::GET, &format!("/v1/tasks/{task}/result"), Vec::new()), MAX_OUTPUT_BYTES).await
    }

    pub async fn delete_result(&self, task: TaskId) -> Result<Status> {
        self.json(self.signed(Method::DELETE, &format!("/v1/tasks/{task}/result"), Vec::new())).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{path}", self.url.path().trim_end_matches('/')));
        self.http.request(method, url)
    }

    fn signed(&self, method: Method, path: &str, body: Vec<u8>) -> RequestBuilder {
        let request = Request { method: method.as_str(), path, body: &body };
        let credentials = Credentials::sign(&self.key, request, clock::now_ms() / 1000, ids::random());
        self.request(method, path).headers(credentials.headers()).body(body)
    }

    fn signed_json(&self, method: Method, path: &str, body: &impl Serialize) -> RequestBuilder {
        let body = serde_json::to_vec(body).expect("a request holds only strings");
        self.signed(method, path, body).header(header::CONTENT_TYPE, "application/json")
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        serde_json::from_slice(&self.send(request, MAX_ANSWER_BYTES).await?)
            .map_err(|_| ClientError::BadAnswer("it is not the JSON of a Mbongo front; check --front-url".into()))
    }

    async fn send(&self, request: RequestBuilder, limit_bytes: usize) -> Result<Bytes> {
        let request = request.build().map_err(reqwest::Error::without_url).context("cannot build the request")?;
        let response = self.transport.carry(request).await.map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let retry_after = retry_after.and_then(|value| value.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        let body = Limited::new(reqwest::Body::from(response), limit_bytes).collect().await.map(|body| body.to_bytes());
        if !status.is_success() {
            let code = body.ok().and_then(|body| serde_json::from_slice::<ErrorBody>(&body).ok());
            let code = code.map(|body| body.error).filter(|code| is_code(code));
            let code = code.unwrap_or_else(|| format!("HTTP_{}", status.as_u16()));
            return Err(ClientError::Refused { code, status, retry_after, signer: self.key.address() });
        }
        body.map_err(|error| match error.is::<LengthLimitError>() {
            true => ClientError::BadAnswer(format!("it has more than {limit_bytes} bytes")),
            false => self.unreachable(&anyhow::Error::from_boxed(error)),
        })
    }

    fn unreachable(&self, error: &anyhow::Error) -> ClientError {
        if let Some(fault) = Fault::behind(error.as_ref()) {
            return ClientError::Tls(fault.explain(&self.url, "--front-ca"));
        }
        ClientError::Unreachable(format!("{} ({})", self.url.origin().ascii_serialization(), error.root_cause()))
    }
}

/// A code is printed and logged, so anything else in its place is dropped.
fn is_code(text: &str) -> bool {
    text.len() <= MAX_CODE_BYTES && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
