//! A model for the decoder's tests.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Mutex,
};

use super::*;

/// Tokens of several bytes. The others are the 256 single bytes.
const MERGES: [&str; 12] = ["\"\\", "\",\"", "\"\",", "\"},", "\",", "\"]", "\":", " [\"", " [],", " \"", "er", "20"];

/// Its whims follow from its seed. An eager one never ends a list if it can go on.
#[derive(Default)]
pub struct Fake {
    pub seed: u64,
    pub eager: bool,
    /// It ranks no more tokens than it is asked for, so that at times none of them is allowed.
    pub narrow: bool,
    /// In place of whims, the whole answer that it wants to write.
    pub script: Option<&'static str>,
    pub prompts: Mutex<Vec<Vec<TokenId>>>,
    /// How many tokens it has picked.
    pub steps: Mutex<usize>,
}

fn piece(id: TokenId) -> Vec<u8> {
    u8::try_from(id).map_or_else(|_| MERGES[id as usize - 256].into(), |byte| vec![byte])
}

pub fn tokens(text: &str) -> Vec<Token> {
    let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
    while let Some(byte) = rest.first() {
        let merged = MERGES.iter().position(|merge| rest.starts_with(merge.as_bytes()));
        let id = merged.map_or(TokenId::from(*byte), |at| 256 + at as TokenId);
        tokens.push(Token { id, bytes: piece(id) });
        rest = &rest[piece(id).len()..];
    }
    tokens
}

impl Fake {
    fn rng(&self, state: impl Hash) -> fastrand::Rng {
        let mut hasher = DefaultHasher::new();
        (self.seed, state).hash(&mut hasher);
        fastrand::Rng::with_seed(hasher.finish())
    }

    /// The answer so far.
    fn see(&self, prompt: Prompt<'_>) -> String {
        self.prompts.lock().unwrap().push(prompt.tokens.to_vec());
        String::from_utf8_lossy(&prompt.tokens[prompt.read..].iter().flat_map(|id| piece(*id)).collect::<Vec<_>>())
            .into()
    }

    fn rest_of_script(&self, answer: &str) -> Option<&'static str> {
        self.script.map(|script| script.strip_prefix(answer).unwrap_or_else(|| panic!("it was shown {answer}")))
    }

    /// The rest of the open string, which is the same however often the model is paused in it.
    fn rest_of_string(&self, answer: &str, rule: &StringRule<'_>) -> String {
        let answer = format!("{answer}{}", rule.lead);
        let opening = answer.replace("\\\"", "__").rfind('"').unwrap() + 1;
        let written = serde_json::from_str::<String>(&format!("\"{}\"", &answer[opening..])).unwrap();
        let mut rng = self.rng(&answer[..opening]);
        let words = (0..8).map(|_| ["oak ", "elm ", "aspen ", "\"ash\" ", "松 "][rng.usize(..5)]).collect::<String>();
        let rest = Value::from(words[written.len()..].chars().take(rule.max_chars).collect::<String>());
        let closer = if self.eager { rule.closers.len() - 1 } else { rng.usize(..rule.closers.len()) };
        format!("{}{}{}", rule.lead, &rest.to_string()[1..], rule.closers[closer])
    }
}

#[async_trait]
impl Model for Fake {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        Ok(tokens(text))
    }

    async fn rank(&self, prompt: Prompt<'_>, width: usize) -> Result<Vec<Candidate>, ModelError> {
        *self.steps.lock().unwrap() += 1;
        if let Some(rest) = self.rest_of_script(&self.see(prompt)) {
            let Token { id, bytes } = tokens(rest).remove(0);
            return Ok(vec![Candidate { id, bytes, logprob: Some(0.0) }]);
        }
        let mut all: Vec<_> = (0..256 + MERGES.len() as TokenId).collect();
        self.rng(prompt.tokens).shuffle(&mut all);
        let shuns = |id: &TokenId| self.eager && piece(*id).iter().any(|byte| b"]\n".contains(byte));
        all.sort_by_key(shuns);
        let logprob = |rank: usize, id| -0.01 * rank as f32 - if shuns(&id) { 50.0 } else { 0.0 };
        let width = if self.narrow { width } else { all.len() };
        let ranked = all.into_iter().enumerate().take(width);
        Ok(ranked.map(|(rank, id)| Candidate { id, bytes: piece(id), logprob: Some(logprob(rank, id)) }).collect())
    }

    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        let answer = self.see(prompt);
        let wanted = self.rest_of_script(&answer).map_or_else(|| self.rest_of_string(&answer, rule), str::to_owned);
        let (mut bytes, mut count) = (Vec::new(), 0);
        let whole = |bytes: &[u8]| bytes.utf8_chunks().map(|chunk| chunk.valid()).collect::<String>();
        for token in tokens(&wanted).into_iter().take(rule.max_tokens) {
            bytes.extend(token.bytes);
            count += 1;
            if rule.stops.iter().any(|stop| whole(&bytes).contains(stop)) {
                break;
            }
        }
        *self.steps.lock().unwrap() += count;
        Ok((count, whole(&bytes)))
    }
}
