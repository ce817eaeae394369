//! The choices of one decision, and the ways in which one token narrows them.

use super::Candidate;

/// One way to go on. Its weight multiplies the model's probability. No choice may start another.
pub struct Choice {
    pub text: String,
    pub weight: f32,
}

/// One outcome of asking the model for its next token.
pub struct Way<'l> {
    /// None takes a choice whose next token is not among the ranked ones.
    pub token: Option<Candidate>,
    /// The logarithm of the token's probability times the weight of the heaviest choice that it leaves.
    pub score: f32,
    /// The indexes of the choices that it leaves.
    pub fitting: &'l [usize],
}

/// Of equal weights, the first.
pub fn heaviest(choices: &[Choice], live: &[usize]) -> usize {
    let by_weight = |a: &usize, b: &usize| choices[*a].weight.total_cmp(&choices[*b].weight).then(b.cmp(a));
    live.iter().copied().max_by(by_weight).unwrap_or_default()
}

/// The sorted choices in `live` that agree with `written` when each follows `open`.
pub fn fitting<'l>(written: &[u8], open: &[u8], choices: &[Choice], live: &'l [usize]) -> &'l [usize] {
    let Some(written) = written.strip_prefix(open) else {
        return if open.starts_with(written) { live } else { &[] };
    };
    let text = |at: &usize| choices[*at].text.as_bytes();
    let start = live.partition_point(|at| text(at) < written);
    // A token may run past the end of a choice, which then sorts just before it.
    if start > 0 && written.starts_with(text(&live[start - 1])) {
        return &live[start - 1..start];
    }
    &live[start..start + live[start..].partition_point(|at| text(at).starts_with(written))]
}
