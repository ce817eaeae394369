//! A trail has one mark for each token of an answer, so that an audit can tell which of two equally good spellings
//! the provider's model wrote. The marks are hashes under a key made from the input, and say nothing without it.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

/// With two, a wrong token passes for the right one once in 4,096 near ties.
const MARK_LETTERS: usize = 2;

pub struct Trail<'t> {
    key: [u8; 32],
    marks: &'t str,
}

impl<'t> Trail<'t> {
    pub fn new(input: &str, marks: &'t str) -> Self {
        Self { key: blake3::derive_key("mbongo-worker:trail:v1", input.as_bytes()), marks }
    }

    /// A piece is the text of one token, or of the several that end with a whole character.
    pub fn write(input: &str, pieces: &[String]) -> String {
        let trail = Self::new(input, "");
        pieces.iter().enumerate().map(|(index, piece)| trail.mark(index, piece.as_bytes())).collect()
    }

    pub fn has(&self, index: usize, piece: &[u8]) -> bool {
        self.marks.get(index * MARK_LETTERS..(index + 1) * MARK_LETTERS) == Some(&self.mark(index, piece))
    }

    fn mark(&self, index: usize, piece: &[u8]) -> String {
        let hash = blake3::keyed_hash(&self.key, &[&(index as u32).to_le_bytes(), piece].concat());
        URL_SAFE_NO_PAD.encode(hash.as_bytes())[..MARK_LETTERS].to_owned()
    }
}
