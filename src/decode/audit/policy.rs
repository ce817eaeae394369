//! Audits an answer under a policy. A result does not show every decision: a heading is sorted out of sight, and an
//! item may be given up for the budget. So the reader runs as it always does, and then again with one more detour at
//! a time, for as long as that brings its answer closer to the claim.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::{
    comparison::{Comparison, Difference, NEAR_TIE},
    diff::{diff, distance},
    memo::Memo,
};
use crate::{
    decode::{
        Model, ModelError, Task, fit,
        guide::{Decision, Detour, Guide, Log},
        read,
    },
    json::leaves,
    profile::schema::Schema,
};

/// Bounds the time of an audit. An honest answer needs a run or two for each near tie.
const MAX_RUNS_FOR_NEAR_TIES: usize = 200;
/// These runs cannot change the verdict. They only find the gaps that it reports.
const MAX_RUNS_FOR_GAPS: usize = 8;

pub async fn audit_reading(
    model: &dyn Model,
    schema: &Schema,
    task: &Task<'_>,
    claim: &Value,
) -> Result<Comparison, ModelError> {
    let model = Memo::new(model);
    let mut search =
        Search { model: &model, schema, task, claim, max_gap: NEAR_TIE, runs_left: MAX_RUNS_FOR_NEAR_TIES };
    let mut run = search.run(Vec::new()).await?.expect("a run without detours is not given up");
    while let Some(closer) = search.closer_than(&run).await? {
        run = closer;
    }
    let near_ties = run.log.gaps.iter().map(|(_, gap)| *gap).collect();
    let mut differences = run.differences.clone();
    // Own words that were cut off or withheld show only there, and no detour is known that leads to them.
    let hides_words = run.log.decisions.iter().any(|decision| decision.is_own_words)
        && differences.iter().all(|difference| difference.field.split('[').next() == Some(&schema.policy.left_out));
    let is_unsettled = hides_words || search.runs_left == 0;

    (search.max_gap, search.runs_left) = (f32::INFINITY, MAX_RUNS_FOR_GAPS);
    // No claim escapes its verdict by what it makes the engine do afterwards.
    while let Ok(Some(closer)) = search.closer_than(&run).await {
        let mended = differences.iter_mut().filter(|difference| difference.gap.is_none() && !closer.has(difference));
        mended.for_each(|difference| difference.gap = closer.gap_since(&run));
        run = closer;
    }
    Ok(Comparison { near_ties, differences, is_unsettled })
}

struct Search<'s> {
    model: &'s dyn Model,
    schema: &'s Schema,
    task: &'s Task<'s>,
    claim: &'s Value,
    max_gap: f32,
    runs_left: usize,
}

/// One answer of the reader.
struct Run {
    detours: Vec<Detour>,
    log: Log,
    differences: Vec<Difference>,
    /// How many of the claim's values it lacked before it was fitted to the budget. A right detour lowers this even
    /// when it makes the budget cut elsewhere.
    lacking: usize,
}

impl Run {
    fn distance(&self) -> (usize, usize) {
        (self.lacking, distance(&self.differences))
    }

    fn has(&self, earlier: &Difference) -> bool {
        self.differences.iter().any(|difference| match earlier.claimed {
            Some(_) => difference.field == earlier.field && difference.claimed.is_some(),
            None => difference.own == earlier.own,
        })
    }

    /// The widest gap on the detours that were added to an `earlier` run.
    fn gap_since(&self, earlier: &Self) -> Option<f32> {
        let added = self.log.gaps.iter().filter(|(detour, _)| *detour >= earlier.detours.len());
        added.map(|(_, gap)| *gap).reduce(f32::max)
    }
}

impl Search<'_> {
    /// None if a detour's gap is too wide.
    async fn run(&self, detours: Vec<Detour>) -> Result<Option<Run>, ModelError> {
        let guide = Guide::new(&detours, self.max_gap);
        let draft = read::draft(self.model, self.schema, self.task, Some(&guide)).await;
        let log = guide.into_log();
        if log.gave_up {
            return Ok(None);
        }
        let draft = draft?;
        let before_budget = diff(self.claim, &draft.values.clone().into());
        let lacking = before_budget.iter().flat_map(|difference| &difference.claimed).flat_map(leaves).count();
        let answer = fit::within_budget(self.model, draft, self.schema, self.task).await?;
        let differences = diff(self.claim, &serde_json::from_str(&answer.text).unwrap_or_default());
        Ok(Some(Run { detours, log, differences, lacking }))
    }

    /// Tries each detour alone, and then with each that only its own run passes, and so on.
    async fn closer_than(&mut self, run: &Run) -> Result<Option<Run>, ModelError> {
        if run.differences.is_empty() {
            return Ok(None);
        }
        let (mut plans, mut planned) = (VecDeque::new(), HashSet::new());
        let mut plan_after = |run: &Run, plans: &mut VecDeque<Vec<Detour>>, detours: Vec<Detour>| {
            let new = detours.into_iter().filter(|detour| planned.insert(detour.clone()));
            plans.extend(new.map(|detour| [&run.detours[..], &[detour]].concat()));
        };
        plan_after(run, &mut plans, self.detours_worth_trying(run));
        while let Some(plan) = plans.pop_front().filter(|_| self.runs_left > 0) {
            self.runs_left -= 1;
            let Some(tried) = self.run(plan).await? else { continue };
            if tried.differences.is_empty() || tried.distance() < run.distance() {
                return Ok(Some(tried));
            }
            plan_after(&tried, &mut plans, self.detours_worth_trying(&tried));
        }
        Ok(None)
    }

    /// The most promising first.
    fn detours_worth_trying(&self, run: &Run) -> Vec<Detour> {
        let clues = Clues::new(self.claim, run);
        let mut found = Vec::new();
        for decision in run.log.decisions.iter().filter(|decision| !clues.confirm(&decision.text)) {
            for turning in decision.turnings.iter().filter(|turning| turning.gap <= self.max_gap) {
                let promise = match &turning.detour {
                    Detour::Token { .. } if self.max_gap <= NEAR_TIE => Some(Promise::Unknown),
                    Detour::Choice { text, .. } => clues.promise_of(text, decision),
                    _ => None,
                };
                found.extend(promise.map(|promise| (promise, turning.gap, turning.detour.clone())));
            }
            if decision.is_own_words {
                found.extend(clues.words_for(decision).map(|detour| (Promise::Adds, 0.0, detour)));
            }
        }
        for decision in run.log.decisions.iter().filter(|decision| decision.is_own_words) {
            found.extend(clues.endings_for(decision).map(|detour| (Promise::Unknown, 0.0, detour)));
        }
        found.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        found.into_iter().map(|(.., detour)| detour).filter(|detour| !run.detours.contains(detour)).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Promise {
    /// It writes a value that only the claim has.
    Adds,
    /// It may avoid a value that only the run has.
    Removes,
    /// It may change something out of sight.
    Unknown,
}

/// What the claim says about a run's decisions. Strings are in JSON, as a choice ends with them.
struct Clues {
    claimed: Vec<String>,
    only_claimed: Vec<String>,
    only_own: Vec<String>,
    /// The questions that gave a string of `only_own`.
    doubted: HashSet<u64>,
}

impl Clues {
    fn new(claim: &Value, run: &Run) -> Self {
        let only_claimed = strings(run.differences.iter().flat_map(|difference| &difference.claimed));
        let only_own = strings(run.differences.iter().flat_map(|difference| &difference.own));
        let doubtful = run.log.decisions.iter().filter(|decision| quotes_any(&decision.text, &only_own));
        let doubted = doubtful.map(|decision| decision.question).collect();
        Self { claimed: strings([claim]), only_claimed, only_own, doubted }
    }

    /// Whether the claim has what a decision wrote. Many fields are empty, so an empty string confirms nothing.
    fn confirm(&self, text: &str) -> bool {
        let is_disputed = quotes_any(text, &self.only_own) || quotes_any(text, &self.only_claimed);
        quotes_any(text, &self.claimed) && !is_disputed && !text.ends_with("\"\"")
    }

    fn promise_of(&self, choice: &str, decision: &Decision) -> Option<Promise> {
        if quotes_any(choice, &self.only_claimed) {
            return Some(Promise::Adds);
        }
        let writes_nothing_new = !choice.ends_with('"') || quotes_any(choice, &self.claimed);
        (writes_nothing_new && self.doubted.contains(&decision.question)).then_some(Promise::Removes)
    }

    /// Each missing string, whole and then without its closing quote, since a bound may have cut the model short.
    /// Then a blank and each repetition, which a list drops.
    fn words_for(&self, decision: &Decision) -> impl Iterator<Item = Detour> {
        let bodies = self.only_claimed.iter().flat_map(|json| [&json[1..], &json[1..json.len() - 1]]);
        let dropped = ["\""].into_iter().chain(self.claimed.iter().map(|json| &json[1..]));
        bodies.chain(dropped).map(|json| Detour::Words { decision: decision.place, json: json.to_owned() })
    }

    /// A bound cuts a string back to whole words, so the model may have stopped where the claim does, or gone on.
    fn endings_for(&self, decision: &Decision) -> impl Iterator<Item = Detour> {
        let open = self.claimed.iter().map(|json| &json[..json.len() - 1]);
        let begun = open.filter(|open| open.len() > 1 && decision.text.starts_with(open));
        let endings = begun.flat_map(|open| ['"', ' '].map(|ending| format!("{}{ending}", &open[1..])));
        endings.map(|json| Detour::Words { decision: decision.place, json })
    }
}

fn strings<'v>(values: impl IntoIterator<Item = &'v Value>) -> Vec<String> {
    values.into_iter().flat_map(leaves).filter(|leaf| leaf.is_string()).map(Value::to_string).collect()
}

fn quotes_any(text: &str, strings: &[String]) -> bool {
    strings.iter().any(|string| text.ends_with(string))
}
