//! An answer under a policy. The outline proposes, the model decides, and the host writes the JSON around what was
//! decided, so it always knows where it stands and what has been spent. No I/O: the model is a trait.

#[cfg(test)]
mod fake;
mod fit;
mod read;
#[cfg(test)]
mod tests;
mod token;
mod transcript;
mod walk;

use async_trait::async_trait;

use self::read::Reader;
pub use self::token::{Candidate, Token, TokenId, ids};
use crate::{
    outline::{self, Page},
    profile::schema::Schema,
};

/// Counts the changes to this module and to `outline` that can change an answer under the same job spec.
pub const READER_REVISION: u32 = 2;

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

/// The model writes `lead`, which ends with the opening quote if the prompt does not, then the string and its
/// closing quote. It is stopped after each token that holds a quote.
pub struct StringRule<'a> {
    pub lead: &'a str,
    pub max_chars: usize,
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
    let policy = &schema.policy;
    let text = outline::reflow(task.text, policy);
    let page = Page::new(&text, &schema.properties, policy);
    let draft = Reader::new(model, page, task).answer().await?;
    fit::within_budget(model, draft, &schema.properties, policy, task).await
}
