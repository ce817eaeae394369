//! A model's tokens, as the decoder sees them.

use serde::Deserialize;

pub type TokenId = u32;

#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Token {
    pub id: TokenId,
    /// Not always whole characters.
    #[serde(rename = "piece", deserialize_with = "text_or_bytes")]
    pub bytes: Vec<u8>,
}

/// A token that the model could write next.
#[derive(Clone, Deserialize)]
pub struct Candidate {
    pub id: TokenId,
    pub bytes: Vec<u8>,
    /// Null stands for minus infinity.
    pub logprob: Option<f32>,
}

impl Candidate {
    /// The logarithm of its probability.
    pub fn odds(&self) -> f32 {
        self.logprob.unwrap_or(f32::NEG_INFINITY)
    }
}

pub fn ids(tokens: &[Token]) -> Vec<TokenId> {
    tokens.iter().map(|token| token.id).collect()
}

fn text_or_bytes<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Piece {
        Text(String),
        Bytes(Vec<u8>),
    }
    Ok(match Piece::deserialize(input)? {
        Piece::Text(text) => text.into_bytes(),
        Piece::Bytes(bytes) => bytes,
    })
}
