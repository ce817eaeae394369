//! Scores one answer against its labels, and adds scores up. An input without a valid result
//! finds nothing, so failing never improves a share of what was asked for.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::{
    Answer, Case, ListRule, Share, fields,
    pairing::{ListScore, Pairs, SameText, score_list},
    text::{self, Terms},
};

/// Every share that the rules ask for.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Shares {
    /// Of the main list's items that are asked for, those that were reported.
    pub found: Share,
    /// Of the main list's reported items, those that match a label.
    pub right: Share,
    /// `NAME found` and `NAME right` for each further list, and each list's `equal_name`.
    pub measures: IndexMap<String, Share>,
    pub recalled: IndexMap<String, Share>,
}

impl Shares {
    /// Those that counted anything, under the names that people see.
    pub fn named(&self) -> Vec<(String, Share)> {
        let mut named = vec![("found".to_owned(), self.found), ("right".to_owned(), self.right)];
        named.extend(self.measures.clone());
        named.extend(self.recalled.iter().map(|(path, share)| (format!("{path} recalled"), *share)));
        named.retain(|(_, share)| share.of > 0);
        named
    }

    fn add(&mut self, other: &Self) {
        self.found += other.found;
        self.right += other.right;
        for (sums, shares) in [(&mut self.measures, &other.measures), (&mut self.recalled, &other.recalled)] {
            for (name, share) in shares {
                *sums.entry(name.clone()).or_default() += *share;
            }
        }
    }
}

/// How one answer compares with its labels. Mistakes are written as `field: value`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Score {
    #[serde(flatten)]
    pub shares: Shares,
    pub missed: Vec<String>,
    pub wrong: Vec<String>,
    /// Values of quoted fields that the input does not hold.
    pub invented: Vec<String>,
    /// Forbidden strings that the result holds.
    pub leaked: Vec<String>,
}

/// Scores a result, or the lack of one.
pub fn score(case: &Case, result: Option<&Value>) -> Score {
    let (rules, result) = (&case.scoring, result.unwrap_or(&Value::Null));
    let mut score = Score { invented: invented(case, result), leaked: leaked(case, result), ..Score::default() };
    let is_labelled = |rule: &ListRule| fields::has(&case.labels.expected, &rule.field);
    if let Some(rule) = rules.list.as_ref().filter(|rule| is_labelled(rule)) {
        let list = score_list(rule, &case.labels, result);
        (score.shares.found, score.shares.right) = (list.found, list.right);
        score.note_list(rule, &list);
    }
    for (name, rule) in rules.lists.iter().filter(|(_, rule)| is_labelled(rule)) {
        let list = score_list(rule, &case.labels, result);
        score.shares.measures.extend([(format!("{name} found"), list.found), (format!("{name} right"), list.right)]);
        score.note_list(rule, &list);
    }
    for (paths, same) in [(&rules.recalled, text::similar as SameText), (&rules.exact, text::equal)] {
        paths.iter().for_each(|path| score.recall(case, result, path, same));
    }
    score
}

impl Score {
    fn note_list(&mut self, rule: &ListRule, list: &ListScore) {
        self.shares.measures.extend(rule.equal_name.clone().map(|name| (name, list.equal)));
        self.missed.extend(list.missed.iter().map(|item| format!("{}: {item}", rule.field)));
        self.wrong.extend(list.wrong.iter().map(|item| format!("{}: {item}", rule.field)));
    }

    fn recall(&mut self, case: &Case, result: &Value, path: &str, same: SameText) {
        let (labels, given) = (fields::leaves_at(&case.labels.expected, path), fields::leaves_at(result, path));
        let mut pairs = Pairs::new(&labels, &given);
        let equal = pairs.pair(|label, value| text::equal(label, value));
        let count = equal + pairs.pair(|label, value| same(label, value));
        self.shares.recalled.insert(path.to_owned(), Share { count, of: labels.len() });

        // A list's mistakes are already named, item by item.
        let mut lists = case.scoring.list.iter().chain(case.scoring.lists.values());
        if lists.any(|list| path == list.field || path.starts_with(&format!("{}.", list.field))) {
            return;
        }
        let describe = |value: &&String| format!("{path}: {}", Value::from(value.as_str()));
        self.missed.extend(pairs.missed(labels.len()).iter().map(describe));
        if fields::has(&case.labels.expected, path) {
            self.wrong.extend(pairs.unpaired.iter().map(describe));
        }
    }
}

fn invented(case: &Case, result: &Value) -> Vec<String> {
    let input = Terms::of(&case.text);
    let mut invented = Vec::new();
    for path in &case.scoring.quoted {
        let values = fields::at(result, path).into_iter().filter_map(Value::as_str);
        invented.extend(values.filter(|value| !input.holds(value)).map(|value| format!("{path}: {value}")));
    }
    invented
}

fn leaked(case: &Case, result: &Value) -> Vec<String> {
    let values = fields::leaves(result);
    let is_leaked = |secret: &&String| values.iter().any(|value| text::mentions(value, secret));
    case.labels.forbidden.iter().filter(is_leaked).cloned().collect()
}

/// One profile's scores over a set of inputs. Shares are pooled: each item weighs the same.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Totals {
    pub valid: Share,
    /// Inputs that never reached the model.
    pub refused: usize,
    #[serde(flatten)]
    pub shares: Shares,
    pub invented: usize,
    /// Results that hold at least one forbidden string.
    pub leaks: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub inference_ms: u64,
    /// By nearest rank, so the slowest of fewer than 20 inputs.
    pub p95_ms: u64,
}

impl Totals {
    pub fn of(scored: &[(&Answer, Score)]) -> Self {
        let mut totals =
            Self { valid: scored.iter().map(|(answer, _)| answer.result.is_some()).collect(), ..Self::default() };
        for (answer, score) in scored {
            totals.refused += usize::from(answer.is_refusal());
            totals.shares.add(&score.shares);
            totals.invented += score.invented.len();
            totals.leaks += usize::from(!score.leaked.is_empty());
            totals.input_tokens += u64::from(answer.input_tokens.unwrap_or(0));
            totals.output_tokens += u64::from(answer.output_tokens.unwrap_or(0));
            totals.inference_ms = totals.inference_ms.saturating_add(answer.inference_ms);
        }
        let mut times_ms: Vec<_> = scored.iter().map(|(answer, _)| answer.inference_ms).collect();
        times_ms.sort_unstable();
        totals.p95_ms = times_ms.into_iter().take((scored.len() * 95).div_ceil(100)).next_back().unwrap_or(0);
        totals
    }
}

#[cfg(test)]
mod tests;
