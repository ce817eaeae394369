//! Turns the model's own words towards those that an audit's guide wants.

use super::{Transcript, draft::Draft};
use crate::decode::{Candidate, ModelError, RANKED_TOKENS, TokenId};

/// A string that is being composed: `json` is what has been written of `lead` and the string.
pub struct OpenString<'b> {
    pub lead: &'b str,
    pub json: &'b str,
    pub max_chars: usize,
}

impl OpenString<'_> {
    /// None if `more` ends inside a character or an escape, or is no JSON.
    fn with(&self, more: &[u8]) -> Option<Draft> {
        Draft::parse(&format!("{}{}", self.json, str::from_utf8(more).ok()?), self.lead)
    }
}

impl Transcript<'_> {
    /// If the model's `own` sequel leaves the wanted words: that sequel up to there and then the likeliest wanted
    /// token, with the number of tokens.
    pub(super) async fn led(
        &self,
        prompt: &[TokenId],
        open: &OpenString<'_>,
        own: &str,
    ) -> Result<Option<(usize, String)>, ModelError> {
        let Some((guide, (detour, words))) = self.guide.and_then(|guide| Some((guide, guide.wanted_words()?))) else {
            return Ok(None);
        };
        let wanted = format!("{}{words}", open.lead);
        let rest = wanted.strip_prefix(open.json).unwrap_or_default().as_bytes();
        let agrees = |text: &[u8]| text.starts_with(rest) || rest.starts_with(text);
        if agrees(own.as_bytes()) {
            return Ok(None);
        }
        let (mut tokens, mut text, mut departing) = (prompt.to_vec(), Vec::new(), None);
        for token in self.model.tokenize(own).await? {
            if !agrees(&[&text[..], &token.bytes].concat()) {
                departing = Some(token.id);
                break;
            }
            tokens.push(token.id);
            text.extend(token.bytes);
        }
        let is_wanted = |text: &[u8]| match open.with(text) {
            Some(draft) => agrees(text) && draft.string.chars().count() <= open.max_chars,
            None => rest.starts_with(text),
        };
        while departing.is_some() || open.with(&text).is_none() {
            let candidates = self.model.rank(self.prompt(&tokens), RANKED_TOKENS).await?;
            let own = departing.take().and_then(|id| candidates.iter().find(|candidate| candidate.id == id));
            let own_odds = own.or(candidates.first()).map_or(0.0, Candidate::odds);
            let mut written = candidates.iter().filter(|next| !next.bytes.is_empty());
            let next = written.find(|next| is_wanted(&[&text[..], &next.bytes].concat()));
            guide.charge(detour, next.map_or(f32::INFINITY, |next| (own_odds - next.odds()).max(0.0)))?;
            tokens.extend(next.map(|next| next.id));
            text.extend(next.iter().flat_map(|next| &next.bytes));
        }
        Ok(Some((tokens.len() - prompt.len(), String::from_utf8_lossy(&text).into_owned())))
    }
}
