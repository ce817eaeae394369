//! Tasks on chain as subjects of an audit. Each is first verified, as `verify` does it.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};

use super::subject::Subject;
use crate::{
    audit::Case,
    cli::{Common, verify_flags::VerifyFlags},
    client::{
        Outcome, Result, Verdict,
        manifest::{Entry, Folder},
        verification::Verification,
    },
    id_prefix::Prefix,
};

pub async fn by_id(id: Prefix, flags: &VerifyFlags, common: &Common) -> Result<Subject> {
    let file =
        flags.input.as_ref().ok_or_else(|| anyhow!("an audit needs the submitted file; name it with --input"))?;
    Ok(subject(file, flags.verify(id, common).await?))
}

/// The tasks whose receipts are anchored, so that the provider is bound before the sample is drawn, and the number of
/// the others. Those of one job spec stand together, since they share an engine.
pub fn with_results(folder: &Folder, flags: &VerifyFlags) -> anyhow::Result<(Vec<Entry>, usize)> {
    ensure!(flags.input.is_none() && flags.result.is_none(), "--input and --result go with a task id, not a folder");
    let was_judged = |entry: &Entry| {
        entry.has_verified() || matches!(entry.outcome, Some(Outcome::VerificationFailed | Outcome::SchemaFailed))
    };
    let (mut judged, others): (Vec<_>, Vec<_>) = folder.entries()?.into_values().partition(was_judged);
    ensure!(!judged.is_empty(), "{} has no result; `submit --wait --out` saves those", folder.path().display());
    judged.sort_by_key(|entry| entry.job_spec.0);
    Ok((judged, others.len()))
}

/// An error spoils only this task, so that the verdicts on the others stand.
pub async fn of_entry(entry: &Entry, folder: &Folder, flags: &VerifyFlags, common: &Common) -> Subject {
    let file = Path::new(&entry.path);
    let mut flags = flags.clone();
    (flags.input, flags.result) = (Some(file.into()), Some(folder.result_path(entry)));
    match flags.verify(Prefix::whole_of(entry.task_id.0), common).await {
        Ok(verification) => subject(file, verification),
        Err(error) => {
            let (file, task_id) = (entry.path.clone(), Some(entry.task_id));
            Subject { file, task_id, outcome: entry.outcome, case: Err(error.to_string()) }
        }
    }
}

fn subject(file: &Path, verification: Verification) -> Subject {
    let (task_id, outcome) = (Some(verification.report.task_id), Some(verification.report.outcome));
    let case = case(verification).map_err(|error| error.to_string());
    Subject { file: file.display().to_string(), task_id, outcome, case }
}

fn case(Verification { report, profile, text, reader_revision, trail }: Verification) -> anyhow::Result<Case> {
    if !matches!(report.outcome, Outcome::Verified | Outcome::ContentFlagged) {
        let with = |status| report.checks.named().into_iter().find(|(_, check)| check.status == status);
        let reason = with(Verdict::Failed).or_else(|| with(Verdict::NotFound)).map(|(_, check)| &check.reason);
        anyhow::bail!("the task does not verify: {}", reason.cloned().unwrap_or_else(|| report.outcome.to_string()));
    }
    let text = text.context("the file is read into another text than was sent, and that text is not at hand")?;
    let (profile, result) = profile.zip(report.result).context("the job spec or the result is not at hand")?;
    Ok(Case { profile, text, result: serde_json::from_slice(&result)?, reader_revision, trail })
}
