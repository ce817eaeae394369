//! Looks for the near ties that lead to a claim, where no trail shows them. A result does not show how it was spaced
//! or divided into tokens, and a near tie there shifts all later odds.

use super::{
    comparison::NEAR_TIE,
    follower::{Follower, Halt},
    pen::{Pen, Written},
};
use crate::decode::{ModelError, ids};

/// What the chat route, which Mbongo's worker uses, allows before the JSON.
const FENCE: &str = "```json\n";
/// How much a near tie speaks against a path, and how much more for each unit of its gap.
const COST_OF_TIE: f32 = 1.0;
const COST_OF_GAP: f32 = 12.0;
/// How much each byte of the claim speaks for it: a little more than a true path pays for its ties.
const CREDIT_OF_BYTE: f32 = 0.012;

pub struct Searched {
    /// The whole claim, or the start of it that got furthest.
    pub written: Written,
    pub halt: Halt,
    /// False if the budget ran out with paths untried.
    pub is_complete: bool,
}

/// Takes the claim at each near tie, and on a dead end goes on from the likeliest other path.
pub async fn search(follower: &mut Follower<'_>, start: Written, budget: usize) -> Result<Searched, ModelError> {
    let may_open = start.tokens.is_empty();
    let (written, halt) = straight_on(follower, start).await?;
    let mut best = Searched { written, halt, is_complete: true };
    if matches!(best.halt, Halt::Whole) {
        return Ok(best);
    }
    let mut starts = if may_open { Vec::from_iter(chat_opening(follower.pen).await?) } else { Vec::new() };
    while let Some(mut written) = likeliest_start(follower, &mut starts, budget).await? {
        let halt = follower.agree(&mut written).await?;
        let fork = match &halt {
            Halt::Whole => return Ok(Searched { written, halt, is_complete: true }),
            Halt::Departs(own) => follower.fork(&written, own, own.ids.clone()),
            Halt::TooLong => None,
        };
        if fork.is_none() && substance(&written) > substance(&best.written) {
            (best.written, best.halt) = (written, halt);
        }
        follower.forks.extend(fork);
    }
    Ok(Searched { is_complete: follower.spent < budget, ..best })
}

async fn straight_on(follower: &mut Follower<'_>, mut written: Written) -> Result<(Written, Halt), ModelError> {
    loop {
        let halt = follower.agree(&mut written).await?;
        let Halt::Departs(own) = &halt else { return Ok((written, halt)) };
        match follower.near_tie(&written, own).await? {
            Some(turned) => written = turned,
            None => return Ok((written, halt)),
        }
    }
}

/// Turns forks into starts for as long as one may be likelier than any start. None when either runs out, or the budget.
async fn likeliest_start(
    follower: &mut Follower<'_>,
    starts: &mut Vec<Written>,
    budget: usize,
) -> Result<Option<Written>, ModelError> {
    starts.append(&mut follower.respaced);
    while follower.spent < budget {
        let fork = cheapest(follower.forks.iter().map(|fork| cost(&fork.written) + cost_of_tie(fork.gap)));
        match (fork, cheapest(starts.iter().map(cost))) {
            (Some((at, cost)), start) if start.is_none_or(|(_, other)| cost <= other) => {
                let fork = follower.forks.remove(at);
                starts.extend(follower.turn(fork).await?);
            }
            (_, start) => return Ok(start.map(|(at, _)| starts.remove(at))),
        }
    }
    Ok(None)
}

fn cost(written: &Written) -> f32 {
    written.gaps.iter().copied().map(cost_of_tie).sum::<f32>() - CREDIT_OF_BYTE * substance(written) as f32
}

fn cost_of_tie(gap: f32) -> f32 {
    COST_OF_TIE + COST_OF_GAP * gap
}

/// The index and the cost.
fn cheapest(costs: impl Iterator<Item = f32>) -> Option<(usize, f32)> {
    costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The fence or the space with which the model starts when it may.
async fn chat_opening(pen: &Pen<'_>) -> Result<Option<Written>, ModelError> {
    let first = pen.steps(&Written::default(), 1).await?.swap_remove(0);
    let is_space = |bytes: &[u8]| !bytes.is_empty() && bytes.trim_ascii().is_empty();
    let mut preferred = first.candidates.iter().filter(|candidate| candidate.odds() > first.logprob - NEAR_TIE);
    let tokens = match preferred.find(|candidate| candidate.bytes.starts_with(b"`") || is_space(&candidate.bytes)) {
        Some(space) if is_space(&space.bytes) => vec![space.id],
        Some(_) => ids(&pen.model.tokenize(FENCE).await?),
        None => return Ok(None),
    };
    Ok(Some(Written { tokens, ..Written::default() }))
}

fn substance(written: &Written) -> usize {
    written.text.iter().filter(|byte| !byte.is_ascii_whitespace()).count()
}
