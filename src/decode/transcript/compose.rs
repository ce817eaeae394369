//! A string in the model's own words.

use serde_json::Value;

use super::{Transcript, draft::Draft, inexact, led::OpenString};
use crate::decode::{ModelError, Stop, StringRule};

impl Transcript<'_> {
    /// Returns the string, which is left for the caller to write.
    pub async fn compose(&mut self, max_chars: usize) -> Result<String, Stop> {
        self.guide.inspect(|guide| guide.begin(&self.sealed, self.read, &self.open));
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
            let own = self.model.compose(self.prompt(&tokens), &rule).await?;
            let (sampled, mut more) =
                self.led(&tokens, &OpenString { lead: &lead, json: &json, max_chars }, &own.1).await?.unwrap_or(own);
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
        self.guide.inspect(|guide| guide.end(Value::from(draft.string.as_str()).to_string(), true));
        Ok(draft.string)
    }
}
