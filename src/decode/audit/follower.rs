//! Lets the model write for as long as it agrees with a claim, and turns it at a near tie.

use serde_json::Value;

use super::{
    comparison::NEAR_TIE,
    pen::{Bias, Pen, Spacing, Step, Written},
    spacing::Spacer,
    spelling::{Fit, fit},
    trail::Trail,
};
use crate::decode::{Candidate, ModelError, TokenId};

/// Tokens asked for at once. Those after a departure are wasted, so a run starts short and doubles.
const SHORTEST_RUN: usize = 2;
const LONGEST_RUN: usize = 8;
/// How many unranked tokens are passed over in search of one that fits.
const MAX_RUNNERS_UP: usize = 12;

pub struct Follower<'f> {
    pub pen: &'f Pen<'f>,
    pub claim: &'f Value,
    /// The most tokens that an answer may have.
    max_tokens: usize,
    /// With one, no token fits that is not the trail's.
    trail: Option<Trail<'f>>,
    /// The places where another token was nearly as likely and might have spelled the claim too.
    pub forks: Vec<Fork>,
    /// Starts from which another build would have gone on otherwise.
    pub respaced: Vec<Written>,
    /// How many tokens have been asked for.
    pub spent: usize,
}

pub struct Fork {
    pub written: Written,
    own: Step,
    tried: Vec<TokenId>,
    /// The least gap that the next token to try can have.
    pub gap: f32,
}

pub enum Halt {
    Whole,
    /// The model's next token leaves the claim.
    Departs(Step),
    TooLong,
}

impl<'f> Follower<'f> {
    pub fn new(pen: &'f Pen<'f>, claim: &'f Value, max_tokens: usize, trail: Option<Trail<'f>>) -> Self {
        Self { pen, claim, max_tokens, trail, forks: Vec::new(), respaced: Vec::new(), spent: 0 }
    }

    pub fn spacer(&self) -> Spacer<'f> {
        Spacer { pen: self.pen, claim: self.claim }
    }

    /// Adds the model's own tokens to `written` while they spell the claim.
    pub async fn agree(&mut self, written: &mut Written) -> Result<Halt, ModelError> {
        let mut count = SHORTEST_RUN;
        while fit(self.claim, &written.text) != Fit::Whole {
            if written.tokens.len() >= self.max_tokens {
                return Ok(Halt::TooLong);
            }
            self.spent += count;
            for engines in self.pen.steps(written, count).await? {
                let step = self.settle(written, &engines).await?;
                if !self.takes(written, &step) {
                    return Ok(Halt::Departs(step));
                }
                if step.is_one_known_token() {
                    self.forks.extend(self.fork(written, &step, step.ids.clone()));
                }
                self.spacer().push(written, &step);
                let rest_of_run_holds = step.ids == engines.ids && written.hidden_space.is_empty();
                if !rest_of_run_holds || fit(self.claim, &written.text) == Fit::Whole {
                    break;
                }
            }
            count = (2 * count).min(LONGEST_RUN);
        }
        Ok(Halt::Whole)
    }

    /// The model's own step, in the spacing that `written` follows. One that does not fit is cut down to one token.
    async fn settle(&mut self, written: &mut Written, engines: &Step) -> Result<Step, ModelError> {
        if !engines.is_one_known_token() && !self.takes(written, engines) {
            return self.pen.first_token(written, engines.clone()).await;
        }
        if written.spacing == Spacing::Own || self.trail.is_some() {
            return Ok(engines.clone());
        }
        match self.spacer().other_step(written, engines).await? {
            Some((spacing, _)) if written.spacing == Spacing::Open => {
                self.respaced.push(Written { spacing, ..written.clone() });
                written.spacing = Spacing::Own;
                Ok(engines.clone())
            }
            Some((_, other)) => Ok(other),
            None => Ok(engines.clone()),
        }
    }

    /// None if it is plain that no token but the `tried` ones fits and is nearly as likely as the model's `own`.
    pub fn fork(&self, written: &Written, own: &Step, tried: Vec<TokenId>) -> Option<Fork> {
        let ranked_gap = self.runner_up(written, own, &tried).map(|close| own.logprob - close.odds());
        let unranked_gap = Some((own.logprob - own.floor()).max(0.0)).filter(|gap| *gap <= NEAR_TIE);
        Some(Fork { gap: ranked_gap.or(unranked_gap)?, written: written.clone(), own: own.clone(), tried })
    }

    /// A candidate that is likelier than the model's own was refused by the grammar.
    fn runner_up<'s>(&self, written: &Written, own: &'s Step, tried: &[TokenId]) -> Option<&'s Candidate> {
        let untried = own.candidates.iter().filter(|candidate| !tried.contains(&candidate.id));
        let mut close = untried.filter(|candidate| (0.0..=NEAR_TIE).contains(&(own.logprob - candidate.odds())));
        close.find(|candidate| self.fits(written, candidate))
    }

    /// The answer so far with a token that fits in place of the model's `own`, if that is a near tie.
    pub async fn near_tie(&mut self, written: &Written, own: &Step) -> Result<Option<Written>, ModelError> {
        match self.fork(written, own, own.ids.clone()) {
            Some(fork) => self.turn(fork).await,
            None => Ok(None),
        }
    }

    /// The answer so far with the fork's next token that fits, if that is a near tie.
    pub async fn turn(&mut self, fork: Fork) -> Result<Option<Written>, ModelError> {
        let Fork { mut written, own, mut tried, .. } = fork;
        let runner_up = self.runner_up(&written, &own, &tried);
        let loose = runner_up
            .filter(|close| written.spacing != Spacing::Own && self.spacer().needs_loose_build(&written, close));
        let step = match loose {
            Some(loose) => Some(own.replaced_by(loose)),
            None => self.next_that_fits(&written, &own, &mut tried).await?,
        };
        let Some(step) = step else { return Ok(None) };
        tried.extend(&step.ids);
        self.forks.extend(self.fork(&written, &own, tried));
        if loose.is_some() {
            written.spacing = Spacing::Loose;
        }
        self.spacer().push(&mut written, &step);
        written.gaps.push((own.logprob - step.logprob).max(0.0));
        Ok(Some(written))
    }

    /// Asks the engine, which alone knows what its grammar allows.
    async fn next_that_fits(
        &mut self,
        written: &Written,
        own: &Step,
        tried: &mut Vec<TokenId>,
    ) -> Result<Option<Step>, ModelError> {
        let passed = |candidate: &&Candidate| candidate.odds() > own.logprob || !self.fits(written, candidate);
        tried.extend(own.candidates.iter().filter(passed).map(|candidate| candidate.id));
        for _ in 0..MAX_RUNNERS_UP {
            self.spent += 1;
            let step = self.pen.token(written, Bias::Against(tried)).await?;
            if tried.contains(&step.ids[0]) || own.logprob - step.logprob > NEAR_TIE {
                break;
            }
            if self.takes(written, &step) {
                return Ok(Some(step));
            }
            tried.extend(step.ids);
        }
        Ok(None)
    }

    pub fn takes(&self, written: &Written, step: &Step) -> bool {
        step.bytes.as_ref().is_some_and(|bytes| self.spells_claim(written, bytes))
    }

    /// A control token has no text, and so says nothing about the claim.
    pub fn fits(&self, written: &Written, candidate: &Candidate) -> bool {
        !candidate.bytes.is_empty() && self.spells_claim(written, &candidate.bytes)
    }

    fn spells_claim(&self, written: &Written, bytes: &[u8]) -> bool {
        let piece = written.piece_ended_by(bytes);
        let is_on_trail = self.trail.as_ref().zip(piece).is_none_or(|(trail, piece)| trail.has(written.pieces, &piece));
        is_on_trail && !matches!(fit(self.claim, &[&written.text, bytes].concat()), Fit::Departs(_))
    }
}
