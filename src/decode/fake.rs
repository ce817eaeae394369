//! A model for the decoder's tests. Its tokenizer divides text as Qwen's does: a run of punctuation is one token with
//! the line breaks after it, such as `":"","`, and each digit is a token of its own.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{LazyLock, Mutex},
};

use async_trait::async_trait;
use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use super::*;

/// The chat template's tokens, which have no text.
pub const TEMPLATE: [TokenId; 1] = [0];

static PIECE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s").unwrap());

#[derive(Default)]
pub struct Fake {
    /// What it wants to write after an excerpt that holds the first string. It fails the test if it is shown the
    /// start of that in other tokens than its own. Beyond its script it has no opinion.
    pub script: Vec<(&'static str, &'static str)>,
    /// In place of no opinion, whims that follow from this seed.
    pub seed: Option<u64>,
    pub vocabulary: Mutex<IndexSet<String>>,
    pub prompts: Mutex<Vec<Vec<TokenId>>>,
}

impl Fake {
    pub fn scripted(script: &[(&'static str, &'static str)]) -> Self {
        Self { script: script.to_vec(), ..Self::default() }
    }

    pub fn whimsical(seed: u64) -> Self {
        Self { seed: Some(seed), ..Self::default() }
    }

    pub fn tokens(&self, text: &str) -> Vec<Token> {
        let mut vocabulary = self.vocabulary.lock().unwrap();
        vocabulary.insert(String::new());
        let token = |piece: &str| Token { id: vocabulary.insert_full(piece.into()).0 as TokenId, bytes: piece.into() };
        PIECE.find_iter(text).map(|piece| piece.as_str()).map(token).collect()
    }

    pub fn spell(&self, tokens: &[TokenId]) -> String {
        let vocabulary = self.vocabulary.lock().unwrap();
        tokens.iter().map(|id| vocabulary[*id as usize].as_str()).collect()
    }

    /// The tokens that an engine with a cache would have evaluated.
    pub fn evaluated(&self) -> usize {
        let prompts = self.prompts.lock().unwrap();
        let new = |[before, prompt]: &[Vec<TokenId>; 2]| {
            prompt.len() - before.iter().zip(prompt).take_while(|(a, b)| a == b).count()
        };
        prompts.first().map_or(0, Vec::len) + prompts.array_windows().map(new).sum::<usize>()
    }

    fn rest_of_script(&self, prompt: Prompt<'_>) -> Option<Vec<Token>> {
        self.prompts.lock().unwrap().push(prompt.tokens.to_vec());
        let (excerpt, written) = prompt.tokens.split_at(prompt.read);
        let excerpt = self.spell(excerpt);
        let shown = self.spell(written);
        let mut cued = self.script.iter().filter(|(cue, wanted)| excerpt.contains(cue) && wanted.starts_with(&shown));
        let mut wanted = self.tokens(cued.next()?.1);
        assert!(ids(&wanted).starts_with(written), "{shown:?} is not divided as it will be");
        Some(wanted.split_off(written.len()))
    }

    fn rng(&self, prompt: Prompt<'_>) -> fastrand::Rng {
        let mut hasher = DefaultHasher::new();
        (self.seed, prompt.tokens).hash(&mut hasher);
        fastrand::Rng::with_seed(hasher.finish())
    }

    fn whim(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> String {
        let mut rng = self.rng(prompt);
        let words: String = (0..8).map(|_| ["oak ", "elm ", "aspen ", "松 "][rng.usize(..4)]).collect();
        let string = Value::from(words.chars().take(rule.max_chars).collect::<String>());
        format!("{}{},", rule.lead, &string.to_string()[1..])
    }
}

#[async_trait]
impl Model for Fake {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        Ok(self.tokens(text))
    }

    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, ModelError> {
        let candidate = |Token { id, bytes }, logprob| Candidate { id, bytes, logprob: Some(logprob) };
        if let Some(rest) = self.rest_of_script(prompt) {
            return Ok(rest.into_iter().take(1).map(|token| candidate(token, 0.0)).collect());
        }
        if self.seed.is_none() {
            return Ok(Vec::new());
        }
        let vocabulary = self.vocabulary.lock().unwrap();
        let mut all: Vec<_> =
            (0..).zip(vocabulary.iter()).map(|(id, piece)| Token { id, bytes: piece.as_str().into() }).collect();
        self.rng(prompt).shuffle(&mut all);
        Ok(all.into_iter().take(width).enumerate().map(|(rank, token)| candidate(token, -(rank as f32))).collect())
    }

    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        let wanted = self.rest_of_script(prompt).unwrap_or_else(|| self.tokens(&self.whim(prompt, rule)));
        let through_quote =
            wanted.iter().position(|token| token.bytes.contains(&b'"')).map_or(wanted.len(), |at| at + 1);
        // A whim is written at once, since it would not be the same after a pause.
        let count = if self.seed.is_some() { wanted.len() } else { through_quote }.min(rule.max_tokens);
        Ok((count, self.spell(&ids(&wanted[..count]))))
    }
}
