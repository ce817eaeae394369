//! Audits an answer without a policy, all of whose tokens the engine chose.

use serde_json::Value;

use super::{
    comparison::Comparison,
    explain::explain,
    follower::{Follower, Halt},
    pen::{Grammar, Pen, Spacing, Step, Written},
    search::{Searched, search},
    trail::Trail,
};
use crate::decode::{Model, ModelError, Task};

/// The tokens that an audit may ask for before it gives up its search, as a multiple of the answer's budget.
const SEARCH_BUDGETS: usize = 3;

pub async fn audit_writing(
    model: &dyn Model,
    grammar: &dyn Grammar,
    task: &Task<'_>,
    claim: &Value,
    trail: Option<&str>,
) -> Result<Comparison, ModelError> {
    // Another spacing of an honest answer may take more tokens than the budget.
    let max_tokens = (2 * task.max_tokens).min(task.context.saturating_sub(grammar.prompt().len()));
    let pen = Pen { model, grammar };
    let start = match trail {
        Some(trail) => along_trail(Follower::new(&pen, claim, max_tokens, Some(Trail::new(task.text, trail)))).await?,
        None => Written::default(),
    };
    let ties_on_trail = start.gaps.len();
    let mut follower = Follower::new(&pen, claim, max_tokens, None);
    let Searched { written, halt, is_complete } =
        search(&mut follower, start, SEARCH_BUDGETS * task.max_tokens).await?;
    // A model that needed no near tie to get here has hardly taken another path on the provider's machine.
    let is_unsettled = !is_complete && written.gaps.len() > ties_on_trail;
    let near_ties = written.gaps.clone();
    Ok(Comparison { near_ties, differences: explain(&mut follower, written, halt).await, is_unsettled })
}

/// As much of the answer as the claim, the trail and the model agree on.
async fn along_trail(mut follower: Follower<'_>) -> Result<Written, ModelError> {
    let mut written = Written { spacing: Spacing::Loose, ..Written::default() };
    while let Halt::Departs(own) = follower.agree(&mut written).await? {
        match turn_to_trail(&mut follower, &written, &own).await? {
            Some(turned) => written = turned,
            None => break,
        }
    }
    let spacing = if written.hidden_space.is_empty() { Spacing::Open } else { Spacing::Loose };
    Ok(Written { spacing, ..written })
}

/// By a near tie, or by the step that the other kind of build takes.
async fn turn_to_trail(
    follower: &mut Follower<'_>,
    written: &Written,
    own: &Step,
) -> Result<Option<Written>, ModelError> {
    if let Some(turned) = follower.near_tie(written, own).await? {
        return Ok(Some(turned));
    }
    let spacer = follower.spacer();
    let loose = spacer.loose_steps(written, own).find(|step| follower.takes(written, step));
    let other = match loose {
        Some(loose) => loose,
        None => match spacer.tight_step(written, own).await? {
            Some(tight) => tight,
            None => return Ok(None),
        },
    };
    if !follower.takes(written, &other) {
        return follower.near_tie(written, &other).await;
    }
    let mut turned = written.clone();
    spacer.push(&mut turned, &other);
    Ok(Some(turned))
}
