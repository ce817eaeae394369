//! What the decoder is given, and what it gives back.

use super::{Token, TokenId};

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
