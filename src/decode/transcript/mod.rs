//! Writes into the model's context. Text that is certain is fed as prompt, in batches; the model is
//! asked only where there is a choice, and always at a boundary where its tokenizer would put one.

mod compose;

use super::{Model, Prompt, Stop};
use crate::decode::{Candidate, ModelError, Token, TokenId, ids};

/// How many of the likeliest tokens are searched for one that is allowed: a few, and failing that many.
const SEARCH_WIDTHS: [usize; 2] = [48, 1024];

/// One way to go on. Its weight multiplies the model's probability. No choice may start another.
pub struct Choice {
    pub text: String,
    pub weight: f32,
}

impl Choice {
    pub fn even(text: String) -> Self {
        Self { text, weight: 1.0 }
    }
}

/// A place to which the transcript can go back.
pub struct Mark {
    sealed: usize,
    open: String,
}

pub struct Transcript<'a> {
    model: &'a dyn Model,
    sealed: Vec<TokenId>,
    /// The text after `sealed`, whose tokens may still depend on what follows.
    open: String,
    /// How many of `sealed` are template and input.
    read: usize,
    context: usize,
    /// The tokens that the model has picked, and the most that it may.
    pub sampled: usize,
    pub allowance: usize,
}

impl<'a> Transcript<'a> {
    pub fn new(model: &'a dyn Model, context: usize, allowance: usize) -> Self {
        Self { model, sealed: Vec::new(), open: String::new(), read: 0, context, sampled: 0, allowance }
    }

    /// Adds tokens that are no part of the answer.
    pub async fn read(&mut self, tokens: &[TokenId]) -> Result<(), ModelError> {
        let open = std::mem::take(&mut self.open);
        self.sealed.extend(self.tokenize(&open).await?);
        self.sealed.extend(tokens);
        self.read += tokens.len();
        Ok(())
    }

    pub async fn read_text(&mut self, text: &str) -> Result<(), ModelError> {
        self.read(&self.tokenize(text).await?).await
    }

    pub fn write(&mut self, text: &str) {
        self.open.push_str(text);
    }

    /// No fewer than the tokens written so far.
    pub fn written(&self) -> usize {
        self.sealed.len() - self.read + self.open.len()
    }

    pub fn mark(&self) -> Mark {
        Mark { sealed: self.sealed.len(), open: self.open.clone() }
    }

    /// Takes back what was written since `mark`. Nothing may have been read since.
    pub fn rewind(&mut self, mark: Mark) {
        self.sealed.truncate(mark.sealed);
        self.open = mark.open;
    }

    /// The index of the choice that the model prefers, which is left for the caller to write.
    pub async fn choose(&mut self, choices: &[Choice]) -> Result<usize, Stop> {
        let mut order: Vec<usize> = (0..choices.len()).collect();
        let (text, weight) = (|at: usize| choices[at].text.as_str(), |at: usize| choices[at].weight);
        order.sort_by(|a, b| text(*a).cmp(text(*b)).then(weight(*b).total_cmp(&weight(*a))));
        order.dedup_by_key(|at| text(*at));
        let mut live = order.as_slice();
        'narrowed: while let [first, .., last] = *live {
            // In sorted order, what the first and the last have in common, all have.
            let (mut path, mut spelled) = self.shared(text(first), text(last)).await?;
            // Each turn spells at least one more byte of a choice.
            loop {
                let Some((token, fitting)) = self.pick(&path, &spelled, choices, live).await? else {
                    return Ok(live.iter().copied().max_by(|a, b| weight(*a).total_cmp(&weight(*b))).unwrap_or(first));
                };
                if fitting.len() < live.len() {
                    live = fitting;
                    continue 'narrowed;
                }
                path.push(token.id);
                spelled.extend(token.bytes);
            }
        }
        Ok(live.first().copied().unwrap_or_default())
    }

    /// The best next token after `path`, whose text is `spelled`, and the choices that it leaves.
    async fn pick<'l>(
        &mut self,
        path: &[TokenId],
        spelled: &[u8],
        choices: &[Choice],
        live: &'l [usize],
    ) -> Result<Option<(Candidate, &'l [usize])>, Stop> {
        let tokens = [&self.sealed, path].concat();
        self.room(&tokens)?;
        self.sampled += 1;
        for width in SEARCH_WIDTHS {
            let candidates = self.model.rank(self.prompt(&tokens), width).await?;
            let scored = candidates.into_iter().filter(|token| !token.bytes.is_empty()).filter_map(|token| {
                let fitting = fitting(&[spelled, &token.bytes].concat(), self.open.as_bytes(), choices, live);
                let weight = fitting.iter().map(|at| choices[*at].weight).reduce(f32::max)?;
                Some((token.logprob? + weight.ln(), token, fitting))
            });
            if let Some((_, token, fitting)) = scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
                return Ok(Some((token, fitting)));
            }
        }
        Ok(None)
    }

    /// The tokens with which the open text starts whether `a` or `b` follows it, and their text.
    /// Those before the open text's last word are sealed instead.
    async fn shared(&mut self, a: &str, b: &str) -> Result<(Vec<TokenId>, Vec<u8>), ModelError> {
        let (a, b) = (format!("{}{a}", self.open), format!("{}{b}", self.open));
        let (mut tokens, other) = tokio::try_join!(self.model.tokenize(&a), self.model.tokenize(&b))?;
        if spell(&tokens) != a.as_bytes() {
            return Err(inexact());
        }
        tokens.truncate(tokens.iter().zip(&other).take_while(|(a, b)| a == b).count());
        let (mut offset, mut seal) = (0, (0, 0));
        for (index, token) in tokens.iter().enumerate() {
            if offset < self.open.len() && token.bytes.starts_with(b" ") {
                seal = (index, offset);
            }
            offset += token.bytes.len();
        }
        self.sealed.extend(tokens.drain(..seal.0).map(|token| token.id));
        self.open.drain(..seal.1);
        Ok((ids(&tokens), spell(&tokens)))
    }

    async fn tokenize(&self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        Ok(if text.is_empty() { Vec::new() } else { ids(&self.model.tokenize(text).await?) })
    }

    /// How many more tokens the model may pick after `tokens`.
    fn room(&self, tokens: &[TokenId]) -> Result<usize, Stop> {
        let room = self.allowance.saturating_sub(self.sampled).min(self.context.saturating_sub(tokens.len() + 2));
        if room == 0 { Err(Stop::Spent) } else { Ok(room) }
    }

    fn prompt<'t>(&self, tokens: &'t [TokenId]) -> Prompt<'t> {
        Prompt { tokens, read: self.read }
    }
}

/// The sorted choices in `live` that agree with `written` when each follows `open`.
fn fitting<'l>(written: &[u8], open: &[u8], choices: &[Choice], live: &'l [usize]) -> &'l [usize] {
    let Some(written) = written.strip_prefix(open) else {
        return if open.starts_with(written) { live } else { &[] };
    };
    let text = |at: &usize| choices[*at].text.as_bytes();
    let start = live.partition_point(|at| text(at) < written);
    // A token may run past the end of a choice, which then sorts just before it.
    if start > 0 && written.starts_with(text(&live[start - 1])) {
        return &live[start - 1..start];
    }
    &live[start..start + live[start..].partition_point(|at| text(at).starts_with(written))]
}

pub fn spell(tokens: &[Token]) -> Vec<u8> {
    tokens.iter().flat_map(|token| &token.bytes).copied().collect()
}

fn inexact() -> ModelError {
    ModelError("the model's tokenizer changes the text that it is given; a byte-level one is needed".into())
}
