//! A policy's first question, such as the writer's name. The answer is only ever used to withhold.

use std::{cmp::Reverse, ops::Range};

use super::{DOUBTFUL, LIKELY, NOTE, Reader, Stop, UNLIKELY};
use crate::{
    decode::ModelError,
    outline::{Quote, Section, Span, matches},
    profile::schema::Secret,
};

/// The secret is looked for in so many units at the start of the text, and failing that at its end.
const SECRET_UNITS: usize = 32;
const SIGNATURE_UNITS: usize = 6;
/// A form may state the secret in parts.
const MAX_STATEMENTS: usize = 4;
const MAX_TITLE_WORDS: usize = 4;
const MAX_SECRET_CHARS: usize = 60;

impl Reader<'_> {
    /// Whether the secret was found before the first entry.
    pub(super) async fn secret_in_opening(&mut self) -> Result<bool, ModelError> {
        Ok(self.secret_is_stated() || self.ask_secret(0..self.opening().min(SECRET_UNITS)).await?)
    }

    pub(super) async fn secret_in_signature(&mut self) -> Result<(), ModelError> {
        let units = self.outline.units.len();
        self.ask_secret(units.saturating_sub(SIGNATURE_UNITS).max(self.shown)..units).await.map(drop)
    }

    fn secret_is_stated(&mut self) -> bool {
        let (pattern, opening) =
            (self.policy.secret.as_ref().and_then(|secret| secret.stated.as_ref()), self.opening());
        let (Some(pattern), Some((text, quoter))) = (pattern, &mut self.walker.source) else { return false };
        let end = self.outline.units.get(opening).map_or(text.len(), |unit| unit.span.start);
        matches(&pattern.0, &text[..end]).take(MAX_STATEMENTS).map(|span| quoter.keep_secret(&text[span])).count() > 0
    }

    /// A short first line, which is often the secret in a shape that the policy did not foresee.
    pub(super) fn title_line(&self) -> Option<Span> {
        let first = self.outline.units.iter().find(|unit| !unit.is_blank()).filter(|_| self.policy.secret.is_some())?;
        let is_short = self.task.text[first.span.clone()].split_whitespace().count() <= MAX_TITLE_WORDS;
        (is_short && first.section == Section::Unknown).then(|| first.span.clone())
    }

    /// Whether the secret was found among these units. The first candidate at the top of a text is never
    /// quoted whatever the model says, since withholding too much is the smaller harm.
    async fn ask_secret(&mut self, units: Range<usize>) -> Result<bool, ModelError> {
        let Some(secret) = &self.policy.secret else { return Ok(true) };
        let (text, candidates) = (self.task.text, self.candidates(secret, units.clone()));
        let Some(first) = candidates.first().cloned() else { return Ok(false) };
        let at_top = units.start == 0;
        let weighted =
            candidates.into_iter().map(|span| (&text[span.clone()], if span == first { LIKELY } else { DOUBTFUL }));
        self.show(units.end).await?;
        self.walker.transcript.write(&format!("{NOTE} {} ", secret.label));
        let nobody = ("", if at_top { UNLIKELY } else { LIKELY });
        let found = match self.walker.one_of(weighted.chain([nobody]), &["\n".to_owned()]).await {
            Ok((found, _)) => found.as_str().unwrap_or_default().to_owned(),
            Err(Stop::Spent) => text[first.clone()].to_owned(),
            Err(Stop::Failed(fault)) => return Err(fault),
        };
        self.walker.transcript.write("\n");
        if let Some((_, quoter)) = &mut self.walker.source {
            quoter.keep_secret(&found);
            match (at_top, found.is_empty()) {
                (true, true) => quoter.close(first),
                (true, false) => quoter.keep_secret(&text[first]),
                (false, _) => {}
            }
        }
        Ok(!found.is_empty())
    }

    /// The phrases that have the secret's shape: in the text's order, the longest of each first.
    fn candidates(&self, Secret { shape, never, .. }: &Secret, units: Range<usize>) -> Vec<Span> {
        let Some((text, quoter)) = &self.walker.source else { return Vec::new() };
        let unlisted = self.outline.units[units].iter().filter(|unit| !unit.section.is_dated(self.properties));
        let quotes = unlisted.flat_map(|unit| quoter.quotes(unit.content.clone(), &[], MAX_SECRET_CHARS));
        let mut spans: Vec<_> = quotes.filter(Quote::is_phrase).map(|quote| quote.span).collect();
        spans.retain(|span| shape.0.is_match(&text[span.clone()]) && !never.occur_in(&text[span.clone()]));
        let is_loose = |span: &Span| {
            self.outline.units.iter().any(|unit| unit.span.contains(&span.start) && unit.section == Section::Unknown)
        };
        // A phrase under a heading, such as the skill "Product Strategy", counts only for want of any other.
        if spans.iter().any(is_loose) {
            spans.retain(is_loose);
        }
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        spans
    }
}
