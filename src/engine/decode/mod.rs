//! Writes an answer by walking its schema. The host feeds the JSON that the schema forces and asks the
//! model only for what is open, so it always knows where it stands and what has been spent.

mod copy;
#[cfg(test)]
mod fake;
mod fit;
mod layout;
mod pen;
mod read;
#[cfg(test)]
mod tests;
mod walk;

use async_trait::async_trait;

use serde_json::Value;

use self::{copy::Endings, pen::Pen, read::Reader, walk::Walker};
use super::{
    Fault,
    api::{Candidate, Token, TokenId, ids},
    document,
    schema::Schema,
};
use crate::contract::canonical;

/// What the decoder asks of a model.
#[async_trait]
pub trait Model: Sync {
    /// Never yields a control token.
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, Fault>;

    /// The likeliest next tokens.
    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, Fault>;

    /// The number of tokens spent, and their text. If they ran out, its end may be missing.
    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), Fault>;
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
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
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

pub async fn decode(model: &dyn Model, schema: &Schema, task: &Task<'_>) -> Result<Decoded, Fault> {
    let mut pen = Pen::new(model, task.context, task.max_tokens);
    pen.read(task.prefix).await?;
    let answer = if let Some(policy) = &schema.policy {
        let task = &Task { text: &document::reflow(task.text, policy), ..*task };
        let mut answer = Reader::new(pen, &schema.properties, policy, task).answer().await?;
        fit::trim(model, &mut answer, &schema.properties, policy, task).await?;
        answer
    } else {
        pen.read(&[&ids(task.text_tokens), task.suffix].concat()).await?;
        let mut walker = Walker::new(pen);
        walker.endings = Endings::new(task.text, task.text_tokens);
        match walker.root(&schema.properties).await {
            Ok(answer) => answer,
            Err(Stop::Spent) => return Ok(cut_off(task)),
            Err(Stop::Fault(fault)) => return Err(fault),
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
async fn measure(model: &dyn Model, answer: &Value) -> Result<(String, usize), Fault> {
    let text = canonical::write(answer);
    let tokens = model.tokenize(&text).await?.len();
    Ok((text, tokens))
}
