//! Names the fields in which an answer without a policy is not the model's, once it is known that there is one.

use serde_json::Value;

use super::{
    comparison::{Difference, NEAR_TIE},
    follower::{Follower, Halt},
    pen::{Bias, Pen, Step, Written},
    spelling::{Departure, Fit, fit, needs_comma},
};
use crate::decode::{Candidate, ModelError, Token, TokenId};

/// Each further field costs time and cannot change the verdict.
const MAX_DIFFERENCES: usize = 5;
/// The model's own value is shown up to this length.
const OWN_VALUE_TOKENS: usize = 48;
const OWN_VALUE_RUN: usize = 6;

/// Takes the claim at each departure, and notes the first one in each field that is no near tie.
/// An error only ends this early, so that no claim escapes its verdict by what it makes the engine do.
pub async fn explain(follower: &mut Follower<'_>, mut written: Written, mut halt: Halt) -> Vec<Difference> {
    let mut differences = Vec::<Difference>::new();
    while let Halt::Departs(own) = halt {
        let claimed = claimed_token(follower, &written, &own).await.unwrap_or_default();
        let gap = claimed.as_ref().map(|claimed| own.logprob - claimed.logprob);
        let departure = departure(follower.claim, &written, &own);
        let is_new = differences.iter().all(|noted| noted.field != departure.field);
        if differences.is_empty() || (is_new && gap.is_none_or(|gap| gap > NEAR_TIE)) {
            let Departure { field, claimed, own_start } = departure;
            let own = match own_start {
                Some(start) => Some(own_value(follower.pen, &written, &own, start).await),
                None => None,
            };
            differences.push(Difference { field, claimed: claimed.cloned(), own, gap });
        }
        let Some(claimed) = claimed.filter(|_| differences.len() < MAX_DIFFERENCES) else { return differences };
        if needs_comma(follower.claim, &written.text) {
            written.trim();
        }
        follower.spacer().push(&mut written, &claimed);
        let Ok(next) = follower.agree(&mut written).await else { return differences };
        halt = next;
    }
    if matches!(halt, Halt::TooLong) && differences.is_empty() {
        let own = Some("an answer within the budget of tokens".into());
        differences.push(Difference { field: String::new(), claimed: Some(follower.claim.clone()), own, gap: None });
    }
    differences
}

fn departure<'c>(claim: &'c Value, written: &Written, own: &Step) -> Departure<'c> {
    // No JSON holds a zero byte, which stands in for a token whose bytes are not known.
    let text = [&written.text[..], own.bytes.as_deref().unwrap_or(&[0])].concat();
    if let Fit::Departs(departure) = fit(claim, &text) { departure } else { Departure::default() }
}

/// The likeliest token that goes on with the claim. None if the grammar allows none.
async fn claimed_token(follower: &Follower<'_>, written: &Written, own: &Step) -> Result<Option<Step>, ModelError> {
    let is_at_comma = needs_comma(follower.claim, &written.text);
    let fits = |candidate: &&Candidate| follower.fits(written, candidate);
    let ranked = own.candidates.iter().filter(fits).filter(|candidate| !is_at_comma || candidate.bytes[0] == b',');
    let mut fitting: Vec<_> = ranked.map(|candidate| candidate.id).collect();
    let mut plain_starts = Vec::new();
    if let Fit::Start(sequels) = fit(follower.claim, &written.text) {
        for sequel in sequels.iter().filter_map(|sequel| str::from_utf8(sequel).ok()) {
            plain_starts.push(first_characters(follower.pen.model.tokenize(sequel).await?));
        }
    }
    fitting.extend(plain_starts.iter().filter_map(|(ids, _)| ids.first()));
    // After a space, a tight grammar would not let a list go on.
    let mut shown = written.clone();
    if is_at_comma {
        shown.trim();
    }
    let mut step = follower.pen.token(&shown, Bias::For(&fitting)).await?;
    if let Some((ids, bytes)) = plain_starts.into_iter().find(|(ids, _)| ids.starts_with(&step.ids)) {
        (step.ids, step.bytes) = (ids, Some(bytes));
    }
    Ok(Some(step).filter(|step| follower.takes(written, step)))
}

/// The fewest of these tokens that end with a whole character, and their text.
fn first_characters(tokens: Vec<Token>) -> (Vec<TokenId>, Vec<u8>) {
    let (mut ids, mut text) = (Vec::new(), Vec::new());
    for token in tokens {
        ids.push(token.id);
        text.extend(token.bytes);
        if str::from_utf8(&text).is_ok() {
            break;
        }
    }
    (ids, text)
}

/// Lets the model finish the value that starts at `start`. Of a long one, its start is given as a string.
async fn own_value(pen: &Pen<'_>, written: &Written, own: &Step, start: usize) -> Value {
    let (mut written, limit) = (written.clone(), written.tokens.len() + OWN_VALUE_TOKENS);
    let mut steps = vec![own.clone()];
    while steps[0].bytes.is_some() && written.tokens.len() < limit {
        steps.iter().filter(|step| step.bytes.is_some()).for_each(|step| written.push(step));
        let text = &written.text[start..];
        let mut values = serde_json::Deserializer::from_slice(text).into_iter::<Value>();
        // A number at the very end may go on.
        if let Some(Ok(value)) = values.next()
            && (!value.is_number() || values.byte_offset() < text.len())
        {
            return value;
        }
        let Ok(more) = pen.steps(&written, OWN_VALUE_RUN).await else { break };
        steps = more;
    }
    let begun = String::from_utf8_lossy(written.text.get(start..).unwrap_or_default());
    format!("{}…", begun.trim_start().trim_start_matches('"')).into()
}
