use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Odds, machines};
use crate::{
    decode::{
        Candidate, Model, ModelError, Prompt, StringRule, Task, Token,
        audit::{Comparison, NEAR_TIE, audit_reading},
        decode,
        fake::{Fake, TEMPLATE},
    },
    profile::schema::{Schema, testing::career},
};

const CV: &str = "Ida Marlow\nLeeds\nWhere I have been\nSilver Lining\nNight Wrangler\n2019 - 2021\n\n\
                  Blue Door\nDay Keeper\n2015\n\nSkills: Pastry, Butchery\n";
const NOTES: &str = r#"{"type": "object", "required": ["city", "tags", "cut"], "properties": {
    "city": {"type": "string", "maxLength": 14},
    "tags": {"type": "array", "maxItems": 2, "items": {"type": "string", "maxLength": 40}},
    "cut": {"enum": ["no", "yes"]}}, "x-decoding": {"leftOut": "cut"}}"#;
const OWN_WORDS: [&str; 4] = [" oak", " elm", " aspen", "\""];

struct Hashed {
    odds: Odds,
    tokenizer: Fake,
    vocabulary: Vec<Token>,
    /// Whether a quote is always a token of its own, as `compose` below takes for granted.
    splits_quotes: bool,
}

impl Hashed {
    fn new(odds: Odds, pieces: &[&str]) -> Self {
        let tokenizer = Fake::default();
        let vocabulary = pieces.iter().flat_map(|piece| tokenizer.tokens(piece)).collect();
        Self { odds, tokenizer, vocabulary, splits_quotes: false }
    }

    fn of_own_words(odds: Odds) -> Self {
        Self { splits_quotes: true, ..Self::new(odds, &OWN_WORDS) }
    }

    fn of_cvs(odds: Odds) -> Self {
        let words =
            "Silver Lining Night Wrangler Blue Door Day Keeper Leeds job study other experience education skills";
        let spaced: Vec<_> = words.split(' ').flat_map(|word| [word.to_owned(), format!(" {word}")]).collect();
        let marks = [" \"", " \"\"", "\""];
        Self::new(odds, &spaced.iter().map(String::as_str).chain(marks).collect::<Vec<_>>())
    }

    fn after(&self, seen: &str) -> Vec<Candidate> {
        let candidate = |Token { id, bytes }: &Token| Candidate {
            id: *id,
            bytes: bytes.clone(),
            logprob: Some(self.odds.of((seen, bytes))),
        };
        let mut candidates: Vec<_> = self.vocabulary.iter().map(candidate).collect();
        candidates.sort_by(|a, b| b.odds().total_cmp(&a.odds()));
        candidates
    }

    async fn answer(&self, schema: &Schema, max_tokens: usize) -> Value {
        serde_json::from_str(&decode(self, schema, &task(max_tokens)).await.unwrap().text).unwrap()
    }

    async fn audit(&self, schema: &Schema, max_tokens: usize, claim: &Value) -> Comparison {
        audit_reading(self, schema, &task(max_tokens), claim).await.unwrap()
    }
}

#[async_trait]
impl Model for Hashed {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        let parted = if self.splits_quotes { text.replace('"', "\0\"\0") } else { text.into() };
        Ok(parted.split('\0').flat_map(|part| self.tokenizer.tokens(part)).collect())
    }

    async fn rank(&self, prompt: Prompt<'_>, _: usize) -> Result<Vec<Candidate>, ModelError> {
        Ok(self.after(&self.tokenizer.spell(prompt.tokens)))
    }

    async fn compose(&self, prompt: Prompt<'_>, rule: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        let (before, mut words) = (self.tokenizer.spell(prompt.tokens) + rule.lead, String::new());
        while !words.ends_with('"') && words.len() < rule.max_chars {
            words += str::from_utf8(&self.after(&format!("{before}{words}"))[0].bytes).unwrap();
        }
        if !words.ends_with('"') {
            words = format!("{}\"", &words[..rule.max_chars]);
        }
        Ok((1, format!("{}{words}", rule.lead)))
    }
}

fn task(max_tokens: usize) -> Task<'static> {
    Task {
        prefix: &TEMPLATE,
        text: CV,
        text_tokens: &[],
        suffix: &TEMPLATE,
        context: 4000,
        max_tokens,
        max_bytes: 8000,
    }
}

/// Audits another machine's answer for each of 60 models, and counts those that needed a near tie.
async fn count_rounded(model: impl Fn(Odds) -> Hashed, schema: &Schema, max_tokens: usize) -> usize {
    let mut rounded = 0;
    for seed in 0..60 {
        let (provider, auditor) = machines(seed);
        let claim = model(provider).answer(schema, max_tokens).await;
        let comparison = model(auditor).audit(schema, max_tokens, &claim).await;
        assert!(comparison.differences.is_empty() || comparison.is_unsettled, "seed {seed}: {comparison:?}");
        rounded += usize::from(!comparison.near_ties.is_empty());
    }
    rounded
}

#[tokio::test]
async fn no_other_machines_reading_is_accused_even_if_the_budget_cuts_it() {
    for max_tokens in [600, 70] {
        assert!(count_rounded(Hashed::of_cvs, &career(), max_tokens).await > 0);
    }
}

#[tokio::test]
async fn no_other_machines_own_words_are_accused() {
    assert!(count_rounded(Hashed::of_own_words, &Schema::parse(NOTES).unwrap(), 600).await > 5);
}

#[tokio::test]
async fn a_choice_that_the_model_rejects_is_named_with_its_gap_and_a_settled_value_without() {
    let mut with_gap = 0;
    for seed in 0..20 {
        let (model, schema) = (Hashed::of_cvs(machines(seed).0), career());
        let own = model.answer(&schema, 600).await;
        let Some(job) = own["experience"].get(0) else { continue };
        let mut claim = own.clone();
        claim["experience"][0]["start"] = "2009".into();
        let found = serde_json::to_value(model.audit(&schema, 600, &claim).await.differences).unwrap();
        assert_eq!(
            found,
            json!([{"field": "experience[0].start", "claimed": "2009", "own": job["start"], "gap": null}])
        );

        let mut claim = own.clone();
        claim["experience"][0]["title"] = job["organization"].clone();
        claim["experience"][0]["organization"] = job["title"].clone();
        let differences = model.audit(&schema, 600, &claim).await.differences;
        let title = differences.iter().find(|difference| difference.field == "experience[0].title");
        with_gap += usize::from(title.is_some_and(|title| title.gap > Some(NEAR_TIE)));
    }
    assert!(with_gap >= 3, "{with_gap}");
}
