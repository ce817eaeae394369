//! Builds of the engine differ in whether their grammar allows space before a comma. A model that would like to close
//! an object too early writes such a space where it may, and that shifts all later odds. So an audit can follow the
//! other kind of build too.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::{
    pen::{Bias, Pen, Spacing, Step, Written},
    spelling::needs_comma,
};
use crate::decode::{Candidate, ModelError};

/// The engine's rule for the space between two marks.
static SPACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^( |\n{1,2}[ \t]{0,20})$").expect("a valid pattern"));
/// A space has at most this many tokens in practice, counting the mark after it.
const SPACE_TOKENS: usize = 3;

#[derive(Clone, Copy)]
pub struct Spacer<'s> {
    pub pen: &'s Pen<'s>,
    pub claim: &'s Value,
}

impl Spacer<'_> {
    /// The step that the other kind of build takes in place of `own`, and that kind. None if it is the same step.
    pub async fn other_step(self, written: &Written, own: &Step) -> Result<Option<(Spacing, Step)>, ModelError> {
        if let Some(loose) = self.loose_steps(written, own).next() {
            return Ok(Some((Spacing::Loose, loose)));
        }
        let tight = if written.spacing == Spacing::Loose { None } else { self.tight_step(written, own).await? };
        Ok(tight.map(|tight| (Spacing::Tight, tight)))
    }

    /// What the model prefers to `own`, and only a loose build allows. The likeliest comes first.
    pub fn loose_steps(self, written: &Written, own: &Step) -> impl Iterator<Item = Step> {
        let refused =
            own.candidates.iter().filter(|candidate| own.is_one_known_token() && candidate.odds() > own.logprob);
        refused.filter(move |candidate| self.needs_loose_build(written, candidate)).map(|loose| own.replaced_by(loose))
    }

    /// What a tight build writes, if it does not allow `own`.
    pub async fn tight_step(self, written: &Written, own: &Step) -> Result<Option<Step>, ModelError> {
        if !self.leads_to_spaced_comma(written, own).await? {
            return Ok(None);
        }
        let spacious = own.candidates.iter().filter(|candidate| self.space_after(written, &candidate.bytes).is_some());
        let spacious: Vec<_> = spacious.map(|candidate| candidate.id).chain(own.ids.clone()).collect();
        self.pen.token(written, Bias::Against(&spacious)).await.map(Some)
    }

    /// Whether the candidate is a space before the claim's next comma, or that comma after a space.
    pub fn needs_loose_build(self, written: &Written, candidate: &Candidate) -> bool {
        if written.spacing == Spacing::Tight {
            return false;
        }
        let is_spaced_comma = candidate.bytes == b"," && self.space_after(written, b"").is_some();
        is_spaced_comma || self.space_after(written, &candidate.bytes).is_some_and(|space| SPACE.is_match(&space))
    }

    /// Keeps a space before a comma from the grammar, which may not allow it. The model still sees its tokens.
    pub fn push(self, written: &mut Written, step: &Step) {
        let bytes = step.bytes.as_deref().unwrap_or_default();
        let hidden = self.space_after(written, bytes).filter(|_| written.spacing == Spacing::Loose);
        if written.spacing == Spacing::Loose && self.space_after(written, b"").is_some() {
            written.trim();
        }
        written.push(step);
        if hidden.is_some() {
            written.trim();
        }
        written.hidden_space = hidden.unwrap_or_default();
    }

    /// The space with which the answer ends after `bytes`, if the claim goes on with a comma there.
    fn space_after(self, written: &Written, bytes: &[u8]) -> Option<Vec<u8>> {
        let last = bytes.last().or(written.hidden_space.last()).or(written.text.last())?;
        if !last.is_ascii_whitespace() {
            return None;
        }
        let text = [&written.text[..], &written.hidden_space, bytes].concat();
        let (value, space) = text.split_at(text.trim_ascii_end().len());
        needs_comma(self.claim, value).then(|| space.to_vec())
    }

    /// Only a loose build lets the model go on from such a space to the comma.
    async fn leads_to_spaced_comma(self, written: &Written, own: &Step) -> Result<bool, ModelError> {
        if own.bytes.as_ref().is_none_or(|bytes| self.space_after(written, bytes).is_none()) {
            return Ok(false);
        }
        let mut spaced = written.clone();
        spaced.push(own);
        let sequel = self.pen.steps(&spaced, SPACE_TOKENS).await?;
        let mut marks = sequel.into_iter().flat_map(|step| step.bytes.unwrap_or_default());
        Ok(marks.find(|byte| !byte.is_ascii_whitespace()) == Some(b','))
    }
}
