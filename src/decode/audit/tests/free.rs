use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Odds, machines};
use crate::decode::{
    Candidate, Model, ModelError, Prompt, StringRule, Task, Token, TokenId,
    audit::{Comparison, Grammar, NEAR_TIE, Step, Trail, audit_writing},
};

/// Words can be divided in several ways, and `é` is two tokens that it shares with `è`.
const VOCABULARY: [&[u8]; 20] = [
    b"{",
    b"}",
    b"\"",
    b"\":",
    b":",
    b" ",
    b" \"",
    b"\",",
    b",",
    b"a",
    b"b",
    b"oak",
    b"o",
    b"ak",
    b"k",
    b"elm",
    b"\xc3",
    b"\xa9",
    b"\xa8",
    b"```json\n",
];
const INPUT: &str = "a text";
const FENCE: TokenId = 19;
const VALUES: [&str; 5] = ["oak", "elm", "oaké", "oakè", "oakoak"];

/// Writes `{"a": VALUE, "b": VALUE}`, with or without each space.
struct Tiny {
    odds: Odds,
    language: Vec<String>,
}

impl Tiny {
    fn new(odds: Odds) -> Self {
        Self::with_commas(odds, &[","])
    }

    fn loose(odds: Odds) -> Self {
        Self::with_commas(odds, &[",", " ,"])
    }

    fn with_commas(odds: Odds, commas: &[&str]) -> Self {
        let mut language = vec![String::from("{\"a\":")];
        let values = VALUES.map(|value| format!("\"{value}\""));
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        for parts in [&["", " "][..], &values, commas, &["", " "], &["\"b\":"], &["", " "], &values, &["}"]] {
            language =
                language.iter().flat_map(|start| parts.iter().map(move |part| format!("{start}{part}"))).collect();
        }
        Self { odds, language }
    }

    fn candidates(&self, tokens: &[TokenId]) -> Vec<Candidate> {
        let candidate = |(id, bytes): (TokenId, &[u8])| Candidate {
            id,
            bytes: bytes.into(),
            logprob: Some(self.odds.of((tokens, id))),
        };
        let mut candidates: Vec<_> = (0..).zip(VOCABULARY).map(candidate).collect();
        candidates.sort_by(|a, b| b.odds().total_cmp(&a.odds()));
        candidates
    }

    async fn answer(&self, opening: &[TokenId]) -> Value {
        self.answer_with_trail(opening).await.0
    }

    async fn answer_with_trail(&self, opening: &[TokenId]) -> (Value, String) {
        let steps = self.write_on(opening, "", 99, &[]).await.unwrap();
        let pieces: Vec<_> = steps.into_iter().map(|step| String::from_utf8(step.bytes.unwrap()).unwrap()).collect();
        (serde_json::from_str(&pieces.concat()).unwrap(), Trail::write(INPUT, &pieces))
    }

    async fn audit(&self, claim: &Value) -> Comparison {
        self.audit_within(claim, None, 999).await
    }

    async fn audit_within(&self, claim: &Value, trail: Option<&str>, max_tokens: usize) -> Comparison {
        let task =
            Task { prefix: &[], text: INPUT, text_tokens: &[], suffix: &[], context: 999, max_tokens, max_bytes: 99 };
        audit_writing(self, self, &task, claim, trail).await.unwrap()
    }
}

#[async_trait]
impl Grammar for Tiny {
    fn prompt(&self) -> &[TokenId] {
        &[]
    }

    async fn write_on(
        &self,
        tokens: &[TokenId],
        text: &str,
        count: usize,
        bias: &[(TokenId, f32)],
    ) -> Result<Vec<Step>, ModelError> {
        let (mut tokens, mut text, mut steps) = (tokens.to_vec(), text.as_bytes().to_vec(), Vec::<Step>::new());
        let mut reported = text.len();
        for _ in 0..count {
            let candidates = self.candidates(&tokens);
            let is_allowed = |candidate: &&Candidate| {
                let longer = [&text[..], &candidate.bytes].concat();
                self.language.iter().any(|whole| whole.as_bytes().starts_with(&longer))
            };
            let bias_of = |id| bias.iter().filter(|(biased, _)| *biased == id).map(|(_, amount)| amount).sum::<f32>();
            let score = |candidate: &Candidate| candidate.odds() + bias_of(candidate.id);
            let allowed = candidates.iter().filter(is_allowed);
            let Some(best) = allowed.max_by(|a, b| score(a).total_cmp(&score(b))).cloned() else { break };
            tokens.push(best.id);
            text.extend(&best.bytes);
            let mut ids = steps.pop_if(|step| step.bytes.is_none()).map_or(Vec::new(), |unfinished| unfinished.ids);
            ids.push(best.id);
            let bytes = str::from_utf8(&text).is_ok().then(|| text[reported..].to_vec());
            reported += bytes.as_ref().map_or(0, Vec::len);
            steps.push(Step { ids, bytes, logprob: best.odds(), candidates });
        }
        Ok(steps)
    }
}

#[async_trait]
impl Model for Tiny {
    async fn tokenize(&self, text: &str) -> Result<Vec<Token>, ModelError> {
        let starts = (0..).zip(VOCABULARY).filter(|(_, bytes)| text.as_bytes().starts_with(bytes));
        Ok(starts.map(|(id, bytes)| Token { id, bytes: bytes.into() }).take(1).collect())
    }

    async fn rank(&self, prompt: Prompt<'_>, _: usize) -> Result<Vec<Candidate>, ModelError> {
        Ok(self.candidates(prompt.tokens))
    }

    async fn compose(&self, _: Prompt<'_>, _: &StringRule<'_>) -> Result<(usize, String), ModelError> {
        unreachable!("only a policy composes")
    }
}

#[tokio::test]
async fn no_other_machines_answer_is_accused_however_it_was_spaced_or_divided() {
    let mut rounded = 0;
    for seed in 0..300 {
        let (provider, auditor) = machines(seed);
        let comparison = Tiny::new(auditor).audit(&Tiny::new(provider).answer(&[]).await).await;
        assert_eq!(comparison.differences, [], "seed {seed}");
        rounded += usize::from(!comparison.near_ties.is_empty());
    }
    assert!(rounded > 20, "{rounded}");
}

#[tokio::test]
async fn a_trail_settles_what_a_short_search_cannot_on_either_kind_of_build() {
    const TOKENS: usize = 14;
    let mut unsettled_without = 0;
    for seed in 0..400 {
        let (provider, auditor) = machines(seed);
        let build = |is_loose, odds| if is_loose { Tiny::loose(odds) } else { Tiny::new(odds) };
        let (provider, auditor) = (build(seed & 1 == 0, provider), build(seed & 2 == 0, auditor));
        let (claim, trail) = provider.answer_with_trail(&[]).await;
        assert_eq!(auditor.audit_within(&claim, Some(&trail), TOKENS).await.differences, [], "seed {seed}");
        let without = auditor.audit_within(&claim, None, TOKENS).await;
        unsettled_without += usize::from(!without.differences.is_empty() && without.is_unsettled);
    }
    assert!(unsettled_without > 0);
}

#[tokio::test]
async fn a_wrong_trail_neither_accuses_a_true_answer_nor_excuses_a_false_one() {
    let model = Tiny::new(Odds { spread: 1000.0, ..machines(1).0 });
    let (mut claim, trail) = model.answer_with_trail(&[]).await;
    assert_eq!(model.audit_within(&claim, Some("nonsense"), 99).await.differences, []);
    claim["b"] = VALUES.into_iter().find(|value| claim["b"] != *value).into();
    for trail in [&*trail, "nonsense"] {
        let comparison = model.audit_within(&claim, Some(trail), 99).await;
        assert_eq!((&*comparison.differences[0].field, comparison.is_unsettled), ("b", false));
    }
}

#[tokio::test]
async fn a_build_that_differs_on_space_before_a_comma_is_not_accused() {
    for seed in 0..200 {
        let odds = Odds { spread: 100.0, ..machines(seed).0 };
        let (tight, loose) = (Tiny::new(odds), Tiny::loose(odds));
        assert_eq!(tight.audit(&loose.answer(&[]).await).await.differences, [], "seed {seed}");
        assert_eq!(loose.audit(&tight.answer(&[]).await).await.differences, [], "seed {seed}");
    }
}

#[tokio::test]
async fn an_answer_that_the_chat_route_began_with_a_fence_is_not_accused() {
    let fenced = (0..300).map(|seed| Tiny::new(machines(seed).0)).filter(|model| model.candidates(&[])[0].id == FENCE);
    let models: Vec<_> = fenced.collect();
    assert!(models.len() > 5);
    for model in models {
        assert_eq!(model.audit(&model.answer(&[FENCE]).await).await.differences, []);
    }
}

#[tokio::test]
async fn a_changed_value_is_mostly_caught_and_comes_with_the_models_own() {
    let mut caught = 0;
    for seed in 0..100 {
        let model = Tiny::new(Odds { spread: 100.0, ..machines(seed).0 });
        let own = model.answer(&[]).await;
        let other = VALUES.into_iter().find(|value| own["b"] != *value).unwrap();
        let differences = model.audit(&json!({"a": own["a"], "b": other})).await.differences;
        let Some(found) = differences.first() else { continue };
        assert_eq!((differences.len(), &*found.field, &found.claimed), (1, "b", &Some(json!(other))), "seed {seed}");
        assert!(found.own.as_ref().is_some_and(|own| *own != other && VALUES.iter().any(|value| own == value)));
        assert!(found.gap > Some(NEAR_TIE), "seed {seed}: {found:?}");
        caught += 1;
    }
    assert!(caught > 80, "{caught}");
}

#[tokio::test]
async fn a_claim_that_the_grammar_forbids_has_no_gap() {
    let model = Tiny::new(machines(1).0);
    let claim = json!({"a": "ba", "b": "oak"});
    let found = model.audit(&claim).await.differences;
    assert_eq!((&*found[0].field, found[0].gap), ("a", None));
}
