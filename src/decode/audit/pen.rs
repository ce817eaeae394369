//! Lets the engine write on from any start of an answer, a few tokens at a time, and tells what else it considered.

use async_trait::async_trait;

use crate::decode::{Candidate, Model, ModelError, Prompt, RANKED_TOKENS, TokenId};

/// Added to a token's logit to rule it in or out, whatever the model thinks. The reported odds are those before it.
const DECISIVE_BIAS: f32 = 1000.0;

/// The engine under its own grammar for a schema.
#[async_trait]
pub trait Grammar: Sync {
    /// The template and the input.
    fn prompt(&self) -> &[TokenId];

    /// Up to `count` tokens after the prompt and `tokens`, of which the grammar has seen `text`.
    async fn write_on(
        &self,
        tokens: &[TokenId],
        text: &str,
        count: usize,
        bias: &[(TokenId, f32)],
    ) -> Result<Vec<Step>, ModelError>;
}

/// One token, or the several that make up a character. The engine reports the odds of the last alone.
#[derive(Clone)]
pub struct Step {
    pub ids: Vec<TokenId>,
    /// None if the tokens end inside a character, for which the engine reports nothing.
    pub bytes: Option<Vec<u8>>,
    pub logprob: f32,
    /// The likeliest tokens, whether or not the grammar allows them.
    pub candidates: Vec<Candidate>,
}

impl Step {
    pub fn is_one_known_token(&self) -> bool {
        self.ids.len() == 1 && self.bytes.is_some()
    }

    pub fn replaced_by(&self, candidate: &Candidate) -> Self {
        let bytes = Some(candidate.bytes.clone());
        Self { ids: vec![candidate.id], bytes, logprob: candidate.odds(), candidates: self.candidates.clone() }
    }

    /// No token that is not a candidate is likelier than this.
    pub fn floor(&self) -> f32 {
        self.candidates.get(RANKED_TOKENS - 1).map_or(f32::NEG_INFINITY, Candidate::odds)
    }
}

/// The start of an answer.
#[derive(Clone, Default)]
pub struct Written {
    pub tokens: Vec<TokenId>,
    pub text: Vec<u8>,
    /// The gap at each token that was not the model's own.
    pub gaps: Vec<f32>,
    pub spacing: Spacing,
    /// The space that the tokens have after `text`, and the grammar is not shown.
    pub hidden_space: Vec<u8>,
    /// How many marks its trail has.
    pub pieces: usize,
    /// The text of the tokens after those, which end inside a character.
    pub unfinished: Vec<u8>,
}

/// Which kind of build an answer is taken to come from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Spacing {
    /// So far, either would have written it.
    #[default]
    Open,
    /// The kind that runs here.
    Own,
    /// One that allows space before a comma.
    Loose,
    Tight,
}

impl Written {
    pub fn push(&mut self, step: &Step) {
        let bytes = step.bytes.as_deref().unwrap_or_default();
        self.tokens.extend(&step.ids);
        self.text.extend(bytes);
        if self.piece_ended_by(bytes).is_some() {
            self.pieces += 1;
            self.unfinished.clear();
        } else {
            self.unfinished.extend(bytes);
        }
    }

    pub fn piece_ended_by(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        Some([&self.unfinished[..], bytes].concat()).filter(|piece| !piece.is_empty() && str::from_utf8(piece).is_ok())
    }

    pub fn trim(&mut self) {
        self.text.truncate(self.text.trim_ascii_end().len());
    }
}

pub enum Bias<'b> {
    Against(&'b [TokenId]),
    For(&'b [TokenId]),
}

pub struct Pen<'p> {
    pub model: &'p dyn Model,
    pub grammar: &'p dyn Grammar,
}

impl Pen<'_> {
    /// The model's own next steps: at least one.
    pub async fn steps(&self, written: &Written, count: usize) -> Result<Vec<Step>, ModelError> {
        self.biased_steps(written, count, &[]).await
    }

    /// The likeliest next token that the grammar and the bias allow. If they allow none, the grammar wins.
    pub async fn token(&self, written: &Written, bias: Bias<'_>) -> Result<Step, ModelError> {
        let (ids, amount) = match bias {
            Bias::Against(ids) => (ids, -DECISIVE_BIAS),
            Bias::For(ids) => (ids, DECISIVE_BIAS),
        };
        let mut bias: Vec<_> = ids.iter().map(|id| (*id, amount)).collect();
        // The engine adds up the biases of a token that is named twice.
        bias.sort_by_key(|(id, _)| *id);
        bias.dedup();
        let step = self.biased_steps(written, 1, &bias).await?.swap_remove(0);
        self.first_token(written, step).await
    }

    /// The first token of a step, with its own bytes and odds. It has no bytes if it is too unlikely to be ranked.
    pub async fn first_token(&self, written: &Written, step: Step) -> Result<Step, ModelError> {
        if step.is_one_known_token() {
            return Ok(step);
        }
        let candidates = self.rank(written).await?;
        let mut first = Step { ids: vec![step.ids[0]], bytes: None, logprob: 0.0, candidates };
        let ranked = first.candidates.iter().find(|candidate| candidate.id == step.ids[0]);
        first.logprob = ranked.map_or(first.floor(), Candidate::odds);
        first.bytes = ranked.map(|candidate| candidate.bytes.clone());
        Ok(first)
    }

    async fn biased_steps(
        &self,
        written: &Written,
        count: usize,
        bias: &[(TokenId, f32)],
    ) -> Result<Vec<Step>, ModelError> {
        let steps = match str::from_utf8(&written.text) {
            Ok(text) => self.grammar.write_on(&written.tokens, text, count, bias).await?,
            Err(_) => self.inside_character(written, bias).await?.into_iter().collect(),
        };
        if steps.is_empty() { Err(ModelError("engine wrote no token".into())) } else { Ok(steps) }
    }

    /// The grammar cannot be shown half a character. There it allows whatever goes on with that character.
    async fn inside_character(&self, written: &Written, bias: &[(TokenId, f32)]) -> Result<Option<Step>, ModelError> {
        let candidates = self.rank(written).await?;
        let goes_on = |candidate: &&Candidate| {
            let text = [&written.text[..], &candidate.bytes].concat();
            !candidate.bytes.is_empty() && str::from_utf8(&text).err().is_none_or(|error| error.error_len().is_none())
        };
        let bias_of = |id| bias.iter().find(|(biased, _)| *biased == id).map_or(0.0, |(_, amount)| *amount);
        let biased = |candidate: &Candidate| candidate.odds() + bias_of(candidate.id);
        let best = candidates.iter().filter(goes_on).max_by(|a, b| biased(a).total_cmp(&biased(b))).cloned();
        Ok(best.map(|best| Step { ids: vec![best.id], logprob: best.odds(), bytes: Some(best.bytes), candidates }))
    }

    async fn rank(&self, written: &Written) -> Result<Vec<Candidate>, ModelError> {
        let prompt = self.grammar.prompt();
        let tokens = [prompt, &written.tokens].concat();
        self.model.rank(Prompt { tokens: &tokens, read: prompt.len() }, RANKED_TOKENS).await
    }
}
