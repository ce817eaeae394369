//! The model as the decoder sees it.

use async_trait::async_trait;

use super::{Candidate, Token, TokenId};

/// How many of the likeliest tokens are read. Any other counts as no likelier than the last of these.
pub const RANKED_TOKENS: usize = 64;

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

pub(super) enum Stop {
    /// The allowance of tokens, or the context, is used up.
    Spent,
    Failed(ModelError),
}

impl From<ModelError> for Stop {
    fn from(fault: ModelError) -> Self {
        Self::Failed(fault)
    }
}
