//! Writes an answer by walking its schema. The host feeds the JSON that the schema forces and asks the
//! model only for what is open, so it always knows where it stands and what has been spent.

mod copy;
#[cfg(test)]
mod fake;
mod fit;
mod layout;
mod read;
#[cfg(test)]
mod tests;
mod token;
mod transcript;
mod walk;

use async_trait::async_trait;

use serde_json::Value;

pub use self::token::{Candidate, Token, TokenId, ids};
use self::{copy::Endings, read::Reader, transcript::Transcript, walk::Walker};
use crate::{contract::canonical, outline, profile::schema::Schema};

/// The model could not be asked. The cause holds no private text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(pub String);

/// What the decoder asks of a model.
#[async_trait]
pub trait Model: Sync {
    /// Never yields a control token.
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError>;

    /// The likeliest next tokens.
    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, ModelError>;

    /// The number of tokens spent, and their text. If they ran out, its end may be missing.
    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError>;
}

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub tokens: &'a [TokenId],
    /// How many of them are template and input. The others are answer.
    pub read: usize,
}

/// The model writes `lead`, which ends with the opening quote if the prompt does not, then the string,
/// its closing quote and one of `closers`. It is stopped after the token that completes one of `stops`.
pub struct StringRule<'a> {
    pub lead: &'a str,
    pub max_chars: usize,
    pub closers: &'a [String],
    pub stops: &'a [&'a str],
    pub max_tokens: usize,
}

enum Stop {
    /// The allowance of tokens, or the context, is used up.
    Spent,
    Failed(ModelError),
}

impl From<ModelError> for Stop {
    fn from(fault: ModelError) -> Self {
        Self::Failed(fault)
    }
}

/// One input, between the two parts of the chat template. Together with the budget they fit the context.
pub struct Task<'a> {
    pub prefix: &'a [TokenId],
    pub text: &'a str,
    pub text_tokens: &'a [Token],
    pub suffix: &'a [TokenId],
    pub context: usize,
    pub max_tokens: usize,
    pub max_bytes: usize,
}

pub struct Decoded {
    pub text: String,
    pub tokens: usize,
    pub cut_off: bool,
}

pub async fn decode(model: &dyn Model, schema: &Schema, task: &Task<'_>) -> Result<Decoded, ModelError> {
    let mut transcript = Transcript::new(model, task.context, task.max_tokens);
    transcript.read(task.prefix).await?;
    let answer = if let Some(policy) = &schema.policy {
        let task = &Task { text: &outline::reflow(task.text, policy), ..*task };
        let mut answer = Reader::new(transcript, &schema.properties, policy, task).answer().await?;
        fit::trim(model, &mut answer, &schema.properties, policy, task).await?;
        answer
    } else {
        transcript.read(&[&ids(task.text_tokens), task.suffix].concat()).await?;
        let mut walker = Walker::new(transcript);
        walker.endings = Endings::new(task.text, task.text_tokens);
        match walker.root(&schema.properties).await {
            Ok(answer) => answer,
            Err(Stop::Spent) => return Ok(cut_off(task)),
            Err(Stop::Failed(fault)) => return Err(fault),
        }
    };
    let (text, tokens) = measure(model, &answer).await?;
    Ok(if tokens > task.max_tokens { cut_off(task) } else { Decoded { text, tokens, cut_off: false } })
}

/// An answer that the budget ended is no JSON, and none of it is kept.
fn cut_off(task: &Task<'_>) -> Decoded {
    Decoded { text: String::new(), tokens: task.max_tokens, cut_off: true }
}

/// The budget is charged for the answer as it is delivered, without the spaces that the model saw.
async fn measure(model: &dyn Model, answer: &Value) -> Result<(String, usize), ModelError> {
    let text = canonical::write(answer);
    let tokens = model.tokenize(&text).await?.len();
    Ok((text, tokens))
}
