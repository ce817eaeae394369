//! A string in the model's own words.

use super::{Transcript, inexact};
use crate::decode::{ModelError, Stop, StringRule};

/// A JSON string as far as it has been written.
#[derive(Default)]
struct Draft {
    string: String,
    is_closed: bool,
}

impl Transcript<'_> {
    /// Returns the string, which is left for the caller to write.
    pub async fn compose(&mut self, max_chars: usize) -> Result<String, Stop> {
        // An empty string is often one token with what follows it, which the model can only pick if the opening quote
        // is left to it.
        let (path, spelled) = self.shared(&["\"A", "\"\",", "\"\"}", "\"\"]"]).await?;
        let lead = format!("{}\"", self.open).get(spelled.len()..).ok_or_else(inexact)?.to_owned();
        let (mut json, mut draft) = (String::new(), Draft::default());
        while !draft.is_closed && draft.string.chars().count() < max_chars {
            let tokens = [&self.sealed[..], &path, &self.tokenize(&json).await?].concat();
            let rule = StringRule {
                lead: lead.get(json.len()..).unwrap_or_default(),
                max_chars: max_chars - draft.string.chars().count(),
                max_tokens: self.room(&tokens)?,
            };
            let (sampled, mut more) = self.model.compose(self.prompt(&tokens), &rule).await?;
            // The token with a quote may go on to open an escape, which is then written again.
            let backslashes = more.len() - more.trim_end_matches('\\').len();
            if backslashes % 2 == 1 {
                more.pop();
            }
            self.sampled += sampled.max(1);
            json.push_str(&more);
            draft = match Draft::parse(&json, &lead).filter(|draft| draft.string.chars().count() <= max_chars) {
                Some(longer) => longer,
                // The limit fell inside an escape.
                None if sampled >= rule.max_tokens => return Err(Stop::Spent),
                None => return Err(ModelError("engine ignored its grammar".into()).into()),
            };
        }
        Ok(draft.string)
    }
}

impl Draft {
    fn parse(json: &str, lead: &str) -> Option<Self> {
        let Some(body) = json.strip_prefix(lead) else { return lead.starts_with(json).then(Self::default) };
        let closed = format!("\"{body}\"");
        let mut strings = serde_json::Deserializer::from_str(&closed).into_iter::<String>();
        let string = strings.next()?.ok()?;
        Some(Self { string, is_closed: strings.byte_offset() < closed.len() })
    }
}
