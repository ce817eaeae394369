//! What `audit` prints about each result, and about a batch.

use serde::Serialize;
use serde_json::Value;

use super::subject::Subject;
use crate::{
    audit::{
        Finding, Verdict,
        sample::{DOUBT, ruled_out},
    },
    cli::output,
    client::Outcome,
    decode::audit::Difference,
};

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(flatten)]
    finding: &'a Finding,
}

pub fn finding(subject: &Subject, finding: &Finding, json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(&Line { subject, finding });
    }
    let model = finding.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let head = format!("{:<13}{}  {}{model}", finding.verdict, subject.file, finding.reason);
    let lines: Vec<_> = [head].into_iter().chain(finding.differences.iter().map(difference)).collect();
    output::line(output::plain(&lines.join("\n")));
    Ok(())
}

fn difference(Difference { field, claimed, own, gap }: &Difference) -> String {
    let shown = |value: &Option<Value>| value.as_ref().map_or("nothing".into(), Value::to_string);
    let gap = gap.map_or("no choice of the model's leads there".into(), |gap| format!("a gap of {gap:.1}"));
    let field = if field.is_empty() { "the whole" } else { field };
    format!("  {field}: the result has {} and the model {}; {gap}", shown(claimed), shown(own))
}

#[derive(Default)]
pub struct Tally {
    consistent: usize,
    inconsistent: usize,
    not_audited: usize,
    /// The tasks of the batch that have no result, and so could not be drawn.
    pub without_result: usize,
    pub exit_status: u8,
}

impl Tally {
    pub fn add(&mut self, subject: &Subject, finding: &Finding) {
        *match finding.verdict {
            Verdict::Consistent => &mut self.consistent,
            Verdict::Inconsistent => &mut self.inconsistent,
            Verdict::CannotAudit => &mut self.not_audited,
        } += 1;
        let verified = subject.outcome.map_or(0, Outcome::exit_status);
        self.exit_status = self.exit_status.max(finding.verdict.exit_status()).max(verified);
    }

    /// With `json`, stdout has only a line for each result.
    pub fn print(&self, population: usize, json: bool) {
        let Self { consistent, inconsistent, not_audited, .. } = *self;
        let size = consistent + inconsistent + not_audited;
        let counts =
            format!("{consistent} consistent, {inconsistent} inconsistent, {not_audited} could not be audited");
        let mut summary = format!("Audited {size} of {population} results: {counts}. {}", self.conclusion(population));
        if self.without_result > 0 {
            summary += &format!(" Tasks without a result, which this leaves out: {}.", self.without_result);
        }
        if json { eprintln!("{summary}") } else { output::line(summary) }
    }

    fn conclusion(&self, population: usize) -> String {
        if self.inconsistent > 0 {
            return "The model did not write all of this batch.".into();
        }
        if self.not_audited > 0 {
            return "A sample with such gaps rules out nothing.".into();
        }
        if self.consistent == population {
            return "That is all of them, which rules out any share of bad results above 0%.".into();
        }
        let bad = ruled_out(population, self.consistent);
        let (confidence, share) = (100.0 * (1.0 - DOUBT), 100.0 * bad as f64 / population as f64);
        format!("With {confidence:.0}% confidence, this rules out that at least {bad} of them ({share:.1}%) are bad.")
    }
}
