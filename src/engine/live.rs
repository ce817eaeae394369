//! The decoder's model, played by a running engine for the length of one answer. It turns the decoder's
//! questions into completions, and keeps the answer's progress and costs.

use std::{sync::Mutex, time::Instant};

use async_trait::async_trait;
use tokio::sync::watch;

use super::{
    Progress,
    api::{Api, Completion, Request, Sampling, Timings},
};
use crate::decode::{Candidate, Model, ModelError, Prompt, StringRule, Token, TokenId, audit::Step};

/// Any character of a JSON string, but for an escape that is half of a surrogate pair.
const CHARACTER_RULES: &str = r#"char ::= [^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" ([0-9a-cefA-CEF] hex | [dD] [0-7]) hex hex)
hex ::= [0-9a-fA-F]"#;

pub struct Live<'a> {
    api: &'a Api,
    sampling: Sampling,
    progress: &'a watch::Sender<Progress>,
    /// A token that is a whole character.
    whole: u32,
    prefill_ms: Mutex<f64>,
}

impl<'a> Live<'a> {
    /// `prefix` is in the engine's cache, and ends with a whole character.
    pub fn new(api: &'a Api, sampling: Sampling, progress: &'a watch::Sender<Progress>, prefix: &[u32]) -> Self {
        Self {
            api,
            sampling,
            progress,
            whole: prefix.last().copied().unwrap_or_default(),
            prefill_ms: Mutex::default(),
        }
    }

    /// The part of the engine's time that went to the input.
    pub fn prefill_ms(&self) -> u64 {
        self.prefill_ms.lock().map_or(0, |ms| *ms as u64)
    }

    fn request<'r>(&self, prompt: &'r [TokenId], request: Request<'r>) -> Request<'r> {
        Request { prompt, cache_prompt: true, sampling: self.sampling, ..request }
    }

    pub async fn steps(&self, prompt: &[TokenId], request: Request<'_>) -> Result<Vec<Step>, ModelError> {
        let steps = self.api.steps(self.request(prompt, request)).await?;
        self.progress.send_modify(|progress| progress.output_tokens += steps.len() as u32);
        Ok(steps)
    }

    pub async fn complete(&self, prompt: Prompt<'_>, request: Request<'_>) -> Result<Completion, ModelError> {
        let request = self.request(prompt.tokens, request);
        let picked_before = self.progress.borrow().output_tokens;
        let advanced = |picked: usize| {
            self.progress.send_modify(|progress| progress.output_tokens = picked_before + picked as u32)
        };
        let started = Instant::now();
        let completion = self.api.complete(&request, advanced).await?;
        tracing::trace!(timings = ?completion.timings, wall = ?started.elapsed(), "completion");
        let Timings { cache_n, prompt_n, prompt_ms, .. } = completion.timings;
        let evaluated_input = (prompt.read as i64 - cache_n).clamp(0, prompt_n.max(0));
        if let Ok(mut prefill_ms) = self.prefill_ms.lock() {
            *prefill_ms += prompt_ms * evaluated_input as f64 / prompt_n.max(1) as f64;
        }
        Ok(completion)
    }
}

#[async_trait]
impl Model for Live<'_> {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        self.api.tokenize(text).await
    }

    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, ModelError> {
        // The engine reports no probabilities when the token that it samples is part of a character, so it
        // is made to sample a whole one. The probabilities are taken before the bias.
        let logit_bias = &[(self.whole, 1000.0)];
        let request = Request { n_predict: 1, n_probs: width, logit_bias, ..Request::default() };
        let candidates = self.complete(prompt, request).await?.candidates;
        if candidates.is_empty() { Err(ModelError("engine gave no probabilities".into())) } else { Ok(candidates) }
    }

    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        let (grammar, stop) = (grammar(rule), &["\""]);
        let request = Request { n_predict: rule.max_tokens, grammar: Some(&grammar), stop, ..Request::default() };
        let completion = self.complete(prompt, request).await?;
        Ok((completion.tokens, completion.text))
    }
}

/// No input is ever written into a grammar. Anything may follow the closing quote, since the token that a model
/// wants may run past it, as `","` does.
fn grammar(StringRule { lead, max_chars, .. }: &StringRule<'_>) -> String {
    // For these characters, JSON's string literals are GBNF's too.
    let lead = serde_json::Value::from(*lead);
    format!("root ::= {lead} char{{0,{max_chars}}} \"\\\"\" .*\n{CHARACTER_RULES}\n")
}
