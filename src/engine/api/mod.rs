//! `llama-server`'s HTTP routes, over its Unix socket. Replies may quote private text, so an error
//! made here says what went wrong and never what was said.

mod sampling;
mod steps;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, hash_map::Entry},
    path::Path,
};

use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::{Client, RequestBuilder};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::sync::watch;

pub use self::sampling::{NamedSampling, Sampling};
use super::Awaited;
use crate::{
    decode::{Candidate, ModelError, Token, TokenId, ids},
    http,
};

/// Ten times the largest honest reply, which is a text of 10,000 tokens with their pieces.
const MAX_REPLY_BYTES: usize = 4 << 20;
/// The engine may pass `n_predict` to finish a character.
const OVERSHOOT_TOKENS: usize = 8;

#[derive(Deserialize)]
pub struct Props {
    pub build_info: String,
    pub model_path: String,
    pub total_slots: u32,
    pub default_generation_settings: SlotProps,
}

#[derive(Deserialize)]
pub struct SlotProps {
    pub n_ctx: usize,
}

/// The fields of `/completion` that vary from call to call.
#[derive(Default, Serialize)]
pub struct Request<'a> {
    pub prompt: &'a [TokenId],
    pub n_predict: usize,
    pub cache_prompt: bool,
    #[serde(flatten)]
    pub sampling: Sampling,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grammar: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_schema: Option<&'a RawValue>,
    /// The start of the answer, with which the prompt ends. The schema's grammar goes on after it.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub generation_prompt: &'a str,
    pub stop: &'a [&'a str],
    pub n_probs: usize,
    pub logit_bias: &'a [(TokenId, f32)],
}

#[derive(Serialize)]
struct Streamed<'a> {
    #[serde(flatten)]
    request: &'a Request<'a>,
    stream: bool,
    return_progress: bool,
    response_fields: [&'static str; 5],
}

#[derive(Default)]
pub struct Completion {
    /// Includes the stop word that ended it, and all of the token that completed that word.
    pub text: String,
    /// The text as it came: a token at a time, or as many as end a character.
    pub pieces: Vec<String>,
    pub tokens: usize,
    pub hit_limit: bool,
    /// The likeliest first tokens, if `n_probs` asked for them.
    pub candidates: Vec<Candidate>,
    pub timings: Timings,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Timings {
    pub cache_n: i64,
    pub prompt_n: i64,
    pub prompt_ms: f64,
    pub predicted_n: i64,
    pub predicted_ms: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    content: String,
    tokens: Vec<TokenId>,
    stop: bool,
    stop_type: String,
    stopping_word: String,
    tokens_predicted: usize,
    prompt_progress: Option<PromptProgress>,
    completion_probabilities: Vec<Probabilities>,
    timings: Timings,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct PromptProgress {
    processed: usize,
}

#[derive(Deserialize)]
struct Probabilities {
    top_logprobs: Vec<Candidate>,
}

pub struct Api {
    client: Client,
    awaited: watch::Sender<Awaited>,
}

/// Lasts as long as a request.
struct Wait<'a>(&'a watch::Sender<Awaited>);

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.0.send_replace(Awaited::Nothing);
    }
}

impl Api {
    pub fn new(socket: &Path) -> Result<Self, ModelError> {
        // The server closes idle connections, which a pool would race with. A new one costs microseconds.
        let client = http::direct().unix_socket(socket).pool_max_idle_per_host(0).build().map_err(broken)?;
        Ok(Self { client, awaited: watch::Sender::default() })
    }

    pub fn awaited(&self) -> Awaited {
        *self.awaited.borrow()
    }

    fn begin_wait(&self) -> Wait<'_> {
        self.awaited.send_replace(Awaited::Prompt);
        Wait(&self.awaited)
    }

    pub async fn is_ready(&self) -> bool {
        body(self.client.get("http://engine/health")).await.is_ok()
    }

    pub async fn props(&self) -> Result<Props, ModelError> {
        reply(self.client.get("http://engine/props")).await
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &str, request: &impl Serialize) -> Result<T, ModelError> {
        let _wait = self.begin_wait();
        reply(self.client.post(format!("http://engine/{route}")).json(request)).await
    }

    /// The model's own chat template around these messages, up to the start of the answer. A model that
    /// can think first is told not to, since the grammar leaves it no room for that.
    pub async fn apply_template(&self, system: &str, user: &str) -> Result<String, ModelError> {
        #[derive(Deserialize)]
        struct Reply {
            prompt: String,
        }
        let request =
            json!({ "messages": messages(system, user), "chat_template_kwargs": { "enable_thinking": false } });
        Ok(self.post::<Reply>("apply-template", &request).await?.prompt)
    }

    /// Tokenizes the host's own text, in which markers mean what they say.
    pub async fn tokenize_template(&self, text: &str, opens_prompt: bool) -> Result<Vec<TokenId>, ModelError> {
        Ok(ids(&self.pieces(text, true, opens_prompt).await?))
    }

    /// Tokenizes text as text. The engine spells out control tokens when asked to, but not the markers
    /// that a vocabulary calls user-defined, such as `<tool_call>`; those are split here.
    pub async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        let mut tokens = Vec::new();
        let mut spelled = HashMap::new();
        for token in self.pieces(text, false, false).await? {
            let Some(marker) = as_marker(&token) else {
                tokens.push(token);
                continue;
            };
            let parts = match spelled.entry(token.id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let (bracket, rest) = marker.split_at(1);
                    new.insert(
                        [self.pieces(bracket, false, false).await?, self.pieces(rest, false, false).await?].concat(),
                    )
                }
            };
            tokens.extend_from_slice(parts);
        }
        Ok(tokens)
    }

    async fn pieces(&self, text: &str, parse_special: bool, add_special: bool) -> Result<Vec<Token>, ModelError> {
        #[derive(Deserialize)]
        struct Reply {
            tokens: Vec<Token>,
        }
        let request =
            json!({ "content": text, "parse_special": parse_special, "add_special": add_special, "with_pieces": true });
        Ok(self.post::<Reply>("tokenize", &request).await?.tokens)
    }

    /// Saves the slot's cache to, or restores it from, a file in `--slot-save-path`.
    pub async fn slot(&self, action: &str, file_name: &str) -> Result<(), ModelError> {
        self.post::<Value>(&format!("slots/0?action={action}"), &json!({ "filename": file_name })).await.map(drop)
    }

    /// Streams one completion. `advanced` hears the number of tokens written so far, whenever that or
    /// the evaluated part of the prompt grows; pings and repeated events do not count.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        mut advanced: impl FnMut(usize),
    ) -> Result<Completion, ModelError> {
        let response_fields = ["stop", "stop_type", "stopping_word", "tokens_predicted", "timings"];
        let streamed = Streamed { request, stream: true, return_progress: true, response_fields };
        let _wait = self.begin_wait();
        let mut events = body(self.client.post("http://engine/completion").json(&streamed)).await?.eventsource();
        let (mut completion, mut evaluated, mut last_token) = (Completion::default(), 0, None);
        while let Some(event) = events.next().await {
            let event: Event = match event {
                Ok(event) => parse(event.data.as_bytes())?,
                Err(EventStreamError::Transport(fault)) => return Err(fault),
                Err(_) => return Err(malformed()),
            };
            if event.error.is_some() {
                return Err(ModelError("engine reported an error in mid-answer".into()));
            }
            // In some builds a report on the prompt still carries the count of the request before.
            let tokens = if event.prompt_progress.is_some() { completion.tokens } else { event.tokens_predicted };
            if tokens > request.n_predict + OVERSHOOT_TOKENS {
                return Err(ModelError("engine wrote past its token limit".into()));
            }
            let processed = event.prompt_progress.map_or(0, |progress| progress.processed.min(request.prompt.len()));
            if processed > evaluated || tokens > completion.tokens {
                (evaluated, completion.tokens) = (processed.max(evaluated), tokens.max(completion.tokens));
                if completion.tokens > 0 {
                    self.awaited.send_replace(Awaited::Token);
                }
                advanced(completion.tokens);
            }
            last_token = event.tokens.last().copied().or(last_token);
            completion.text.push_str(&event.content);
            completion.pieces.extend(Some(event.content).filter(|piece| !piece.is_empty()));
            if !event.stopping_word.is_empty() {
                completion.text.push_str(&event.stopping_word);
                self.finish_token(&mut completion.text, last_token.ok_or_else(malformed)?).await?;
            }
            completion.candidates.extend(event.completion_probabilities.into_iter().flat_map(|p| p.top_logprobs));
            if event.stop {
                return Ok(Completion { hit_limit: event.stop_type == "limit", timings: event.timings, ..completion });
            }
        }
        Err(ModelError("engine ended its stream before the answer was complete".into()))
    }

    /// Adds the part of `token` that follows a stop word, which the engine drops.
    async fn finish_token(&self, text: &mut String, token: TokenId) -> Result<(), ModelError> {
        #[derive(Deserialize)]
        struct Reply {
            content: String,
        }
        let Reply { content } = self.post("detokenize", &json!({ "tokens": [token] })).await?;
        // A token may start inside a character.
        let piece = content.trim_start_matches(char::REPLACEMENT_CHARACTER);
        let sent = (0..=piece.len()).rfind(|end| piece.get(..*end).is_some_and(|start| text.ends_with(start)));
        text.push_str(&piece[sent.unwrap_or_default()..]);
        Ok(())
    }
}

pub fn messages(system: &str, user: &str) -> Value {
    json!([{ "role": "system", "content": system }, { "role": "user", "content": user }])
}

/// Ordinary tokens never join letters to the punctuation on both sides of them.
fn as_marker(token: &Token) -> Option<&str> {
    let piece = str::from_utf8(&token.bytes).ok()?;
    (piece.starts_with(['<', '[']) && piece.ends_with(['>', ']']) && piece.contains(char::is_alphabetic))
        .then_some(piece)
}

/// The body of a successful reply, which fails once it passes the byte cap.
async fn body(
    request: RequestBuilder,
) -> Result<impl Stream<Item = Result<bytes::Bytes, ModelError>> + Unpin, ModelError> {
    let response = request.send().await.map_err(broken)?;
    if !response.status().is_success() {
        return Err(ModelError(format!("engine answered {} with status {}", response.url().path(), response.status())));
    }
    let mut received = 0;
    Ok(response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(broken)?;
        received += chunk.len();
        if received > MAX_REPLY_BYTES { Err(ModelError("engine sent an endless reply".into())) } else { Ok(chunk) }
    }))
}

async fn reply<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, ModelError> {
    parse(&body(request).await?.try_collect::<Vec<_>>().await?.concat())
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ModelError> {
    serde_json::from_slice(bytes).map_err(|_| malformed())
}

pub fn malformed() -> ModelError {
    ModelError("engine sent a malformed reply".into())
}

fn broken(error: reqwest::Error) -> ModelError {
    ModelError(format!("engine connection failed: {}", anyhow::Error::new(error).root_cause()))
}
