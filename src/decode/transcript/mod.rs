//! Writes into the model's context. Text that is certain is fed as prompt, in batches; the model is
//! asked only where there is a choice, and always at a boundary where its tokenizer would put one.

mod compose;
mod draft;
mod led;

use super::{
    Model, Prompt, RANKED_TOKENS, Stop, Task,
    choice::{Choice, Way, fitting, heaviest},
    guide::Guide,
};
use crate::{
    decode::{Candidate, ModelError, Token, TokenId, ids},
    outline::weights::NEGLIGIBLE,
};

/// The engine needs room for the token that it samples, and for one more.
const CONTEXT_MARGIN: usize = 2;

/// A place to which the transcript can go back.
pub struct Mark {
    sealed: usize,
    open: String,
}

pub struct Transcript<'a> {
    model: &'a dyn Model,
    guide: Option<&'a Guide<'a>>,
    sealed: Vec<TokenId>,
    /// The text after `sealed`, whose tokens may still depend on what follows.
    open: String,
    /// How many of `sealed` are template and input.
    read: usize,
    context: usize,
    /// The tokens that the model has picked, and the most that it may.
    sampled: usize,
    pub allowance: usize,
}

impl<'a> Transcript<'a> {
    /// The profile's prompt, an excerpt of the input, and `ending`. Nothing is evaluated until there is a choice.
    pub async fn new(
        model: &'a dyn Model,
        guide: Option<&'a Guide<'a>>,
        task: &Task<'_>,
        excerpt: &str,
        ending: &[TokenId],
    ) -> Result<Self, ModelError> {
        let excerpt = if excerpt.is_empty() { Vec::new() } else { ids(&model.tokenize(excerpt).await?) };
        let sealed = [task.prefix, &excerpt, ending].concat();
        let (read, context, allowance) = (sealed.len(), task.context, task.max_tokens);
        Ok(Self { model, guide, sealed, open: String::new(), read, context, sampled: 0, allowance })
    }

    pub fn write(&mut self, text: &str) {
        self.open.push_str(text);
    }

    pub fn mark(&self) -> Mark {
        Mark { sealed: self.sealed.len(), open: self.open.clone() }
    }

    /// Takes back what was written since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.sealed.truncate(mark.sealed);
        self.open = mark.open;
    }

    /// Writes the choice that the model prefers, and returns its index. Every decision of the model but its own
    /// words is made here.
    pub async fn decide(&mut self, choices: &[Choice]) -> Result<usize, Stop> {
        self.guide.inspect(|guide| guide.begin(&self.sealed, self.read, &self.open));
        let mut live: Vec<usize> = (0..choices.len()).collect();
        // Of equal texts the heaviest stays, and of equal weights the first.
        live.sort_by(|a, b| {
            choices[*a].text.cmp(&choices[*b].text).then(choices[*b].weight.total_cmp(&choices[*a].weight))
        });
        live.dedup_by_key(|at| &choices[*at].text);
        loop {
            let best = heaviest(choices, &live);
            live.retain(|at| choices[*at].weight >= choices[best].weight * NEGLIGIBLE);
            if live.len() <= 1 {
                self.guide.inspect(|guide| guide.end(choices[best].text.clone(), false));
                self.write(&choices[best].text);
                return Ok(best);
            }
            live = self.narrow(choices, &live).await?;
        }
    }

    /// Fewer of the sorted choices in `live`: those that the model's next tokens leave.
    async fn narrow(&mut self, choices: &[Choice], live: &[usize]) -> Result<Vec<usize>, Stop> {
        // In sorted order, what the first and the last have in common, all have.
        let ends = [live[0], live[live.len() - 1]].map(|at| choices[at].text.as_str());
        let (mut path, mut spelled) = self.shared(&ends).await?;
        // Each turn spells at least one more byte of a choice.
        loop {
            let Way { token, fitting, .. } = self.next_way(&path, &spelled, choices, live).await?;
            let Some(token) = token.filter(|_| fitting.len() == live.len()) else { return Ok(fitting.to_vec()) };
            path.push(token.id);
            spelled.extend(token.bytes);
            if let Some(empty) = self.passed_empty_string(&path, &spelled, choices, live).await? {
                return Ok(live.iter().copied().filter(|at| *at != empty).collect());
            }
        }
    }

    /// The choice of an empty string, if the model has written an opening quote alone where it would have written
    /// both as one token. Ruling it out here spares a step.
    async fn passed_empty_string(
        &self,
        path: &[TokenId],
        spelled: &[u8],
        choices: &[Choice],
        live: &[usize],
    ) -> Result<Option<usize>, ModelError> {
        let whole = |at: usize| format!("{}{}", self.open, choices[at].text);
        let lacks_only_quote =
            |at: &usize| spelled.ends_with(b"\"") && whole(*at).as_bytes().strip_prefix(spelled) == Some(b"\"");
        let Some(empty) = live.iter().copied().find(lacks_only_quote) else { return Ok(None) };
        Ok((!self.tokenize(&whole(empty)).await?.starts_with(path)).then_some(empty))
    }

    /// The best next token after `path`, whose text is `spelled`, and the choices that it leaves.
    /// It has no token if the model favours no choice enough to outweigh the heaviest.
    async fn next_way<'l>(
        &mut self,
        path: &[TokenId],
        spelled: &[u8],
        choices: &[Choice],
        live: &'l [usize],
    ) -> Result<Way<'l>, Stop> {
        let tokens = [&self.sealed, path].concat();
        self.room(&tokens)?;
        self.sampled += 1;
        let candidates = self.model.rank(self.prompt(&tokens), RANKED_TOKENS).await?;
        let unranked = candidates.get(RANKED_TOKENS - 1).map_or(f32::NEG_INFINITY, Candidate::odds);
        let unranked_way =
            |one: &'l [usize]| Way { token: None, score: unranked + choices[one[0]].weight.ln(), fitting: one };
        let mut ways: Vec<_> = live.chunks(1).map(unranked_way).collect();
        ways.extend(candidates.into_iter().filter(|token| !token.bytes.is_empty()).filter_map(|token| {
            let fitting = fitting(&[spelled, &token.bytes].concat(), self.open.as_bytes(), choices, live);
            let weight = fitting.iter().map(|at| choices[*at].weight).reduce(f32::max)?;
            Some(Way { score: token.logprob? + weight.ln(), token: Some(token), fitting })
        }));
        let heaviest = heaviest(choices, live);
        let to_beat = live.iter().position(|at| *at == heaviest).unwrap_or_default();
        let contenders = [to_beat].into_iter().chain(live.len()..ways.len());
        let own = contenders.max_by(|a, b| ways[*a].score.total_cmp(&ways[*b].score)).unwrap_or(to_beat);
        let taken = self.guide.map_or(Ok(own), |guide| guide.pick(&tokens, choices, live, &ways, own))?;
        Ok(ways.swap_remove(taken))
    }

    /// The tokens with which the open text starts whichever of `sequels` follows it, and their text.
    /// Those before the open text's last word are sealed instead.
    async fn shared(&mut self, sequels: &[&str]) -> Result<(Vec<TokenId>, Vec<u8>), ModelError> {
        let mut shared: Option<Vec<Token>> = None;
        for text in sequels.iter().map(|sequel| format!("{}{sequel}", self.open)) {
            let tokens = self.model.tokenize(&text).await?;
            if spell(&tokens) != text.as_bytes() {
                return Err(inexact());
            }
            let kept = shared.get_or_insert_with(|| tokens.clone());
            kept.truncate(kept.iter().zip(&tokens).take_while(|(a, b)| a == b).count());
        }
        let mut tokens = shared.unwrap_or_default();
        let (mut offset, mut sealed_tokens, mut sealed_bytes) = (0, 0, 0);
        for (index, token) in tokens.iter().enumerate() {
            if offset < self.open.len() && token.bytes.starts_with(b" ") {
                (sealed_tokens, sealed_bytes) = (index, offset);
            }
            offset += token.bytes.len();
        }
        self.sealed.extend(tokens.drain(..sealed_tokens).map(|token| token.id));
        self.open.drain(..sealed_bytes);
        Ok((ids(&tokens), spell(&tokens)))
    }

    async fn tokenize(&self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        Ok(if text.is_empty() { Vec::new() } else { ids(&self.model.tokenize(text).await?) })
    }

    /// How many more tokens the model may pick after `tokens`.
    fn room(&self, tokens: &[TokenId]) -> Result<usize, Stop> {
        let in_context = self.context.saturating_sub(tokens.len() + CONTEXT_MARGIN);
        let room = self.allowance.saturating_sub(self.sampled).min(in_context);
        if room == 0 { Err(Stop::Spent) } else { Ok(room) }
    }

    fn prompt<'t>(&self, tokens: &'t [TokenId]) -> Prompt<'t> {
        Prompt { tokens, read: self.read }
    }
}

fn spell(tokens: &[Token]) -> Vec<u8> {
    tokens.iter().flat_map(|token| &token.bytes).copied().collect()
}

fn inexact() -> ModelError {
    ModelError("the model's tokenizer changes the text that it is given; a byte-level one is needed".into())
}
