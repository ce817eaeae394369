//! A string in the model's own words. The model is paused wherever the host can tell what comes next.

use super::{Choice, Transcript, inexact};
use crate::decode::{ModelError, Stop, StringRule, TokenId, copy::Endings};

/// A JSON string as far as it has been written.
#[derive(Default)]
struct Draft {
    string: String,
    /// The closing quote and what follows it.
    end: String,
}

impl Transcript<'_> {
    /// Returns the string, unwritten, with the index of the closer that followed.
    /// An empty string is often one token, which the model can only pick if the opening quote is left to it.
    /// That costs a step, and is spared where something is `expected`.
    pub async fn compose(
        &mut self,
        max_chars: usize,
        closers: &[String],
        expected: bool,
        endings: &Endings,
    ) -> Result<(String, usize), Stop> {
        let least = if expected { "\"Z".to_owned() } else { format!("\"\"{}", closers[0]) };
        let (path, spelled) = self.shared(&least, "\"A").await?;
        let lead = format!("{}\"", self.open).get(spelled.len()..).ok_or_else(inexact)?.to_owned();
        let stops: Vec<_> = endings.beginnings().chain(["\""]).collect();
        // A string with a character to each token, as a date often is, fills up without a step to say so.
        let mut most_tokens = max_chars + usize::from(!lead.is_empty());
        let (mut json, mut draft) = (String::new(), Draft::default());
        loop {
            let tokens = [&self.sealed[..], &path, &self.tokenize(&json).await?].concat();
            let max_chars_left = max_chars - draft.string.chars().count();
            if !draft.end.is_empty() || max_chars_left == 0 {
                return Ok((draft.string, self.closer(tokens, &draft.end, closers).await?));
            }
            let max_tokens = self.room(&tokens)?.min(std::mem::replace(&mut most_tokens, usize::MAX));
            let unwritten = lead.get(json.len()..).unwrap_or_default();
            let rule = StringRule { lead: unwritten, max_chars: max_chars_left, closers, stops: &stops, max_tokens };
            let (sampled, mut more) = self.model.compose(self.prompt(&tokens), &rule).await?;
            // The token with a stop may go on to open an escape, which is then written again.
            if (more.len() - more.trim_end_matches('\\').len()) % 2 == 1 {
                more.pop();
            }
            self.sampled += sampled.max(1);
            match Draft::parse(&format!("{json}{more}"), &lead)
                .filter(|draft| draft.string.chars().count() <= max_chars)
            {
                Some(longer) => (draft, json) = (longer, json + &more),
                // The limit fell inside an escape.
                None if sampled >= max_tokens => continue,
                None => return Err(ignored_grammar().into()),
            }
            if let Some(ending) = endings.after(&draft.string, max_chars).filter(|_| draft.end.is_empty()) {
                draft.string.push_str(ending);
                json.push_str(ending);
            }
        }
    }

    /// Which closer the model takes, when `tokens` end with a string's text and then `end`.
    async fn closer(&mut self, tokens: Vec<TokenId>, end: &str, closers: &[String]) -> Result<usize, Stop> {
        let whole = closers.iter().map(|closer| format!("\"{closer}")).enumerate();
        let (indices, choices): (Vec<_>, Vec<_>) = whole
            .filter(|(_, whole)| whole.starts_with(end) || end.starts_with(whole))
            .map(|(index, whole)| (index, Choice::even(whole.get(end.len()..).unwrap_or_default().to_owned())))
            .unzip();
        let mark = self.mark();
        (self.sealed, self.open) = (tokens, String::new());
        let chosen = self.choose(&choices).await;
        self.rewind(mark);
        Ok(*indices.get(chosen?).ok_or_else(ignored_grammar)?)
    }
}

impl Draft {
    fn parse(json: &str, lead: &str) -> Option<Self> {
        let Some(body) = json.strip_prefix(lead) else { return lead.starts_with(json).then(Self::default) };
        let closed = format!("\"{body}\"");
        let mut strings = serde_json::Deserializer::from_str(&closed).into_iter::<String>();
        let string = strings.next()?.ok()?;
        Some(Self { string, end: body[strings.byte_offset() - 2..].to_owned() })
    }
}

fn ignored_grammar() -> ModelError {
    ModelError("engine ignored its grammar".into())
}
