//! A node's JSON-RPC and REST interfaces. Every call has a deadline and every answer a size limit.

use std::{ops::RangeInclusive, time::Duration};

use anyhow::{Context, anyhow, ensure};
use async_trait::async_trait;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{RequestBuilder, Response, StatusCode, Url, header::AUTHORIZATION};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{
    Block, Chain, ChainError, Refusal, Transaction,
    json::{decimal, prefixed},
    token::Token,
};
use crate::{
    http,
    ids::{Address, Hash},
    tls::{CertificateDer, Fault},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// The largest block, 1,000 receipts with full metadata, is under 18 MB of JSON.
const MAX_ANSWER_BYTES: usize = 32 << 20;
const MAX_BLOCKS_PER_CALL: usize = 256;
const MAX_MESSAGE_CHARS: usize = 200;

/// An account's committed state, as `GET /accounts/{address}` gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    #[serde(serialize_with = "prefixed")]
    pub address: Address,
    #[serde(with = "decimal")]
    pub balance: u128,
    pub nonce: u64,
}

/// What a node behind a proxy may need of its clients.
#[derive(Debug, Default)]
pub struct NodeAccess {
    /// Trusted besides the system's.
    pub certificates: Vec<CertificateDer<'static>>,
    pub token: Option<Token>,
}

#[derive(Debug, Clone)]
pub struct NodeClient {
    http: reqwest::Client,
    token: Option<Token>,
    rpc_url: Url,
    rest_url: Url,
}

#[derive(Serialize)]
struct Call<'a, P> {
    jsonrpc: &'a str,
    id: usize,
    method: &'a str,
    params: P,
}

#[derive(Deserialize)]
struct Reply<T> {
    id: usize,
    result: Option<T>,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    message: String,
}

/// Keeps an oversized answer apart, because asking for less cures it.
enum CallError {
    TooLarge,
    Other(ChainError),
}

impl From<CallError> for ChainError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::TooLarge => Self::BadAnswer(format!("more than {MAX_ANSWER_BYTES} bytes")),
            CallError::Other(error) => error,
        }
    }
}

impl NodeClient {
    pub fn new(rpc_url: impl AsRef<str>, rest_url: impl AsRef<str>) -> anyhow::Result<Self> {
        Self::with_access(rpc_url, rest_url, NodeAccess::default())
    }

    /// An `rpc_url` with no path gets the node's `/rpc`.
    pub fn with_access(
        rpc_url: impl AsRef<str>,
        rest_url: impl AsRef<str>,
        NodeAccess { certificates, token }: NodeAccess,
    ) -> anyhow::Result<Self> {
        let mut rpc_url = http_url(rpc_url.as_ref()).context("the node's JSON-RPC URL is invalid")?;
        if rpc_url.path() == "/" {
            rpc_url.set_path("/rpc");
        }
        let rest_url = http_url(rest_url.as_ref()).context("the node's REST URL is invalid")?;
        if token.is_some() {
            [&rpc_url, &rest_url].into_iter().try_for_each(check_fit_for_token)?;
        }
        let http =
            http::direct_trusting(certificates)?.connect_timeout(CONNECT_TIMEOUT).timeout(CALL_TIMEOUT).build()?;
        Ok(Self { http, token, rpc_url, rest_url })
    }

    /// `None` if the chain has no such account.
    pub async fn account(&self, address: Address) -> Result<Option<Account>, ChainError> {
        let mut url = self.rest_url.clone();
        url.set_path(&format!("{}/accounts/0x{address}", self.rest_url.path().trim_end_matches('/')));
        let (status, body) = self.fetch(self.http.get(url), &self.rest_url).await?;
        // Any web server answers 404; only the node's own says that the account is missing.
        if status == StatusCode::NOT_FOUND
            && serde_json::from_slice::<serde_json::Value>(&body).is_ok_and(|body| body["error"] == "not found")
        {
            return Ok(None);
        }
        serde_json::from_slice(&body).map(Some).map_err(|_| not_a_node(&self.rest_url, status, "REST"))
    }

    /// Calls `method` once for each of `params`, in one batch. A call fails with the node's message.
    async fn batch<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<Vec<Result<T, String>>, CallError> {
        let calls: Vec<_> =
            params.into_iter().enumerate().map(|(id, params)| Call { jsonrpc: "2.0", id, method, params }).collect();
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let (status, body) = self.fetch(self.http.post(self.rpc_url.clone()).json(&calls), &self.rpc_url).await?;
        let outcome = |reply: Reply<T>| match reply.error {
            Some(error) => Some(Err(error.message.chars().take(MAX_MESSAGE_CHARS).collect())),
            None => reply.result.map(Ok),
        };
        serde_json::from_slice::<Vec<Reply<T>>>(&body)
            .ok()
            .filter(|replies| replies.iter().map(|reply| reply.id).eq(0..calls.len()))
            .and_then(|replies| replies.into_iter().map(outcome).collect())
            .ok_or_else(|| CallError::Other(not_a_node(&self.rpc_url, status, "JSON-RPC")))
    }

    async fn fetch(&self, request: RequestBuilder, url: &Url) -> Result<(StatusCode, bytes::Bytes), CallError> {
        let barred = |message| CallError::Other(ChainError::Barred(message));
        let failed = |error: anyhow::Error| match Fault::behind(error.as_ref()) {
            Some(fault) => barred(fault.explain(url, "--node-ca")),
            None => CallError::Other(ChainError::Unreachable(format!("{}: {}", origin(url), error.root_cause()))),
        };
        let response = self.send(request).await.map_err(|error| failed(error.without_url().into()))?;
        let status = response.status();
        if denies_access(status) {
            return Err(barred(self.denial(url, status)));
        }
        // A proxy's way to say that the node behind it is down.
        if matches!(status.as_u16(), 502..=504) {
            return Err(failed(anyhow!("HTTP {status}")));
        }
        match Limited::new(reqwest::Body::from(response), MAX_ANSWER_BYTES).collect().await {
            Ok(body) => Ok((status, body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() => Err(CallError::TooLarge),
            Err(error) => Err(failed(anyhow::Error::from_boxed(error))),
        }
    }

    /// Sends once more if the token is refused and its file holds another.
    async fn send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let Some(token) = &self.token else { return request.send().await };
        let (spare, header) = (request.try_clone(), token.header());
        let response = request.header(AUTHORIZATION, &header).send().await?;
        let renewed = denies_access(response.status()).then(|| token.renewed(&header)).flatten();
        match spare.zip(renewed) {
            Some((request, header)) => request.header(AUTHORIZATION, header).send().await,
            None => Ok(response),
        }
    }

    fn denial(&self, url: &Url, status: StatusCode) -> String {
        let remedy = match self.token {
            Some(_) => "it does not accept the token; ask its operator for the current one",
            None => "if it needs a token, name a file that holds it with --node-token-file",
        };
        format!("the chain node at {} answers HTTP {status}: {remedy}", origin(url))
    }
}

#[async_trait]
impl Chain for NodeClient {
    async fn height(&self) -> Result<u64, ChainError> {
        self.batch("get_block_height", [json!({})]).await?.remove(0).map_err(ChainError::BadAnswer)
    }

    async fn blocks(&self, mut heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        let mut blocks = Vec::new();
        let mut per_call = MAX_BLOCKS_PER_CALL;
        while !heights.is_empty() {
            let params: Vec<_> = heights.clone().take(per_call).map(|height| json!({"height": height})).collect();
            match self.batch("get_block_by_height", &params).await {
                Err(CallError::TooLarge) if params.len() > 1 => per_call = params.len() / 2,
                replies => {
                    for (reply, height) in replies?.into_iter().zip(&mut heights) {
                        blocks.push(block_at(height, reply)?);
                    }
                }
            }
        }
        Ok(blocks)
    }

    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError> {
        Ok(self.account(account).await?.map(|account| account.nonce))
    }

    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        let replies = self.batch("submit_transaction", transactions).await?;
        Ok(replies.into_iter().map(|reply| reply.map_err(|message| Refusal::from_message(&message))).collect())
    }
}

fn http_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).context("expected http://HOST:PORT")?;
    ensure!(matches!(url.scheme(), "http" | "https"), "it must begin with http:// or https://");
    Ok(url)
}

fn check_fit_for_token(url: &Url) -> anyhow::Result<()> {
    let shown = origin(url);
    ensure!(!http::is_exposed(url), "the node's token would cross the network unencrypted to {shown}; use https://");
    let has_login = !url.username().is_empty() || url.password().is_some();
    ensure!(!has_login, "the URL of {shown} holds a user or a password, and there is a token too; give one of them");
    Ok(())
}

fn denies_access(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn block_at(height: u64, reply: Result<Block, String>) -> Result<Block, ChainError> {
    let missing = ChainError::NoBlock(height);
    match reply {
        Ok(block) if block.header.height == height => Ok(block),
        Ok(block) => Err(ChainError::BadAnswer(format!("block {} in place of {height}", block.header.height))),
        Err(message) if message.contains(&missing.to_string()) => Err(missing),
        Err(message) => Err(ChainError::BadAnswer(message)),
    }
}

fn not_a_node(url: &Url, status: StatusCode, interface: &str) -> ChainError {
    ChainError::BadAnswer(format!("{} (HTTP {status}) does not speak a Mbongo node's {interface}", origin(url)))
}

/// The part of a URL that is safe to log: the rest may hold a password or a token.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
