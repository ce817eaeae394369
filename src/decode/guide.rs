//! Leads one run of the reader off the model's own choices, for an audit. It records what each detour cost, and
//! which others the run passed.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{
    ModelError, TokenId,
    choice::{Choice, Way, heaviest},
};

/// Names a place in a run by all that the model has seen there, so it names the same place in another run.
pub type Place = u64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Detour {
    /// Takes this token at one step, or with none the heaviest choice.
    Token { step: Place, token: Option<TokenId> },
    /// Takes this choice, by the likeliest tokens that lead to it.
    Choice { decision: Place, text: String },
    /// Starts a string of the model's own words with this JSON, which follows the opening quote.
    Words { decision: Place, json: String },
}

/// A detour that a run passed, and the gap at its first step.
pub struct Turning {
    pub detour: Detour,
    pub gap: f32,
}

pub struct Decision {
    pub place: Place,
    /// The same for all decisions on one excerpt.
    pub question: Place,
    /// What was written.
    pub text: String,
    pub is_own_words: bool,
    pub turnings: Vec<Turning>,
}

#[derive(Default)]
pub struct Log {
    pub decisions: Vec<Decision>,
    /// For each step that left the model's own choice: the index of the detour, and the gap.
    pub gaps: Vec<(usize, f32)>,
    /// The run was ended, since a detour could not be taken within the limit.
    pub gave_up: bool,
}

pub struct Guide<'d> {
    /// A later one overrules an earlier one.
    detours: &'d [Detour],
    max_gap: f32,
    log: Mutex<Log>,
}

impl<'d> Guide<'d> {
    pub fn new(detours: &'d [Detour], max_gap: f32) -> Self {
        Self { detours, max_gap, log: Mutex::default() }
    }

    pub fn into_log(self) -> Log {
        self.log.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Opens a decision. The first `read` of the tokens are the question.
    pub fn begin(&self, tokens: &[TokenId], read: usize, open: &str) {
        let (place, question) = (place((tokens, open)), place(&tokens[..read]));
        let decision = Decision { place, question, text: String::new(), is_own_words: false, turnings: Vec::new() };
        self.log().decisions.push(decision);
    }

    pub fn end(&self, text: String, is_own_words: bool) {
        if let Some(decision) = self.log().decisions.last_mut() {
            (decision.text, decision.is_own_words) = (text, is_own_words);
        }
    }

    fn open_decision(&self) -> Place {
        self.log().decisions.last().map_or(0, |decision| decision.place)
    }

    /// The index of the way to take after `tokens`. The model's own is `own`.
    pub fn pick(
        &self,
        tokens: &[TokenId],
        choices: &[Choice],
        live: &[usize],
        ways: &[Way],
        own: usize,
    ) -> Result<usize, ModelError> {
        let decision = self.open_decision();
        let step = Crossing { decision, place: place((decision, tokens, live)), choices, live, ways, own };
        let detour = self.detours.iter().enumerate().rev().find_map(|(index, detour)| Some((index, step.way(detour)?)));
        let taken = detour.map_or(own, |(_, way)| way);
        if let Some((index, _)) = detour.filter(|_| taken != own) {
            self.charge(index, step.gap(taken))?;
        }
        if let Some(decision) = self.log().decisions.last_mut() {
            decision.turnings.extend(step.turnings(taken));
        }
        Ok(taken)
    }

    /// The index and the JSON of the detour for the string that is being written.
    pub fn wanted_words(&self) -> Option<(usize, &'d str)> {
        let open = self.open_decision();
        self.detours.iter().enumerate().rev().find_map(|(index, detour)| match detour {
            Detour::Words { decision, json } if *decision == open => Some((index, json.as_str())),
            _ => None,
        })
    }

    /// Records the gap of a step on a detour. Fails, to end the run, if it is too wide.
    pub fn charge(&self, detour: usize, gap: f32) -> Result<(), ModelError> {
        let mut log = self.log();
        if !gap.is_finite() || gap > self.max_gap {
            log.gave_up = true;
            return Err(ModelError("the model does not go this way".into()));
        }
        log.gaps.push((detour, gap));
        Ok(())
    }
}

/// One question to the model within a decision.
struct Crossing<'s> {
    decision: Place,
    place: Place,
    choices: &'s [Choice],
    live: &'s [usize],
    ways: &'s [Way<'s>],
    own: usize,
}

impl Crossing<'_> {
    fn gap(&self, way: usize) -> f32 {
        self.ways[self.own].score - self.ways[way].score
    }

    /// None if the detour is not taken here.
    fn way(&self, detour: &Detour) -> Option<usize> {
        match detour {
            Detour::Token { step, token } if *step == self.place => {
                self.model_ways().find(|way| self.token(*way) == *token)
            }
            Detour::Choice { decision, text } if *decision == self.decision => {
                self.best_way_to(*self.live.iter().find(|at| self.choices[**at].text == *text)?)
            }
            _ => None,
        }
    }

    fn token(&self, way: usize) -> Option<TokenId> {
        self.ways[way].token.as_ref().map(|token| token.id)
    }

    /// The ways that a model's own run can take.
    fn model_ways(&self) -> impl Iterator<Item = usize> {
        let heaviest = heaviest(self.choices, self.live);
        (0..self.ways.len()).filter(move |way| self.token(*way).is_some() || self.ways[*way].fitting == [heaviest])
    }

    fn best_way_to(&self, choice: usize) -> Option<usize> {
        let leads_there = |way: &usize| self.ways[*way].fitting.contains(&choice);
        let others = (0..self.ways.len()).filter(leads_there);
        let best = || others.max_by(|a, b| self.ways[*a].score.total_cmp(&self.ways[*b].score));
        Some(self.own).filter(leads_there).or_else(best)
    }

    /// Each other token, and each choice that `taken` rules out.
    fn turnings(&self, taken: usize) -> Vec<Turning> {
        let to_token =
            |way| Turning { detour: Detour::Token { step: self.place, token: self.token(way) }, gap: self.gap(way) };
        let to_choice = |choice: &usize| {
            let detour = Detour::Choice { decision: self.decision, text: self.choices[*choice].text.clone() };
            Some(Turning { detour, gap: self.gap(self.best_way_to(*choice)?) })
        };
        let tokens = self.model_ways().filter(|way| *way != taken).map(to_token);
        let ruled_out = self.live.iter().filter(|choice| !self.ways[taken].fitting.contains(choice));
        tokens.chain(ruled_out.filter_map(to_choice)).filter(|turning| turning.gap.is_finite()).collect()
    }
}

fn place(seen: impl Hash) -> Place {
    let mut hasher = DefaultHasher::new();
    seen.hash(&mut hasher);
    hasher.finish()
}
