//! What `submit` and `verify` print about a file or a task: a JSON line, a full account, or one row of a batch.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::{
    cli::output,
    client::{
        Checks, Outcome, Report,
        batch::{Batch, Item},
        manifest::Folder,
        sources::{Source, Unsent},
    },
    ids::{SpecDigest, TaskId},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Json,
    Full,
    Row,
}

#[derive(Serialize)]
pub struct Summary<'a> {
    file: Option<String>,
    task_id: Option<TaskId>,
    outcome: Outcome,
    cause: Option<&'a str>,
    failure_code: Option<&'a str>,
    profile: Option<String>,
    model: Option<&'a str>,
    model_sha256: Option<&'a str>,
    job_spec: Option<SpecDigest>,
    task_height: Option<u64>,
    receipt_height: Option<u64>,
    truncated: bool,
    descriptions_cut: usize,
    result_file: Option<String>,
    #[serde(flatten)]
    checks: Option<&'a Checks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
}

impl<'a> Summary<'a> {
    fn new(file: Option<&Path>, outcome: Outcome) -> Self {
        Self {
            file: file.map(shown),
            task_id: None,
            outcome,
            cause: None,
            failure_code: None,
            profile: None,
            model: None,
            model_sha256: None,
            job_spec: None,
            task_height: None,
            receipt_height: None,
            truncated: false,
            descriptions_cut: 0,
            result_file: None,
            checks: None,
            result: None,
        }
    }

    pub fn of_unsent(unsent: &'a Unsent) -> Self {
        Self { cause: Some(&unsent.cause), ..Self::new(Some(&unsent.path), unsent.outcome) }
    }

    pub fn of_report(report: &'a Report, show_result: bool) -> Self {
        let result = report.result.as_ref().filter(|_| show_result);
        let spec = report.spec.as_ref();
        Self {
            task_id: Some(report.task_id),
            profile: spec.map(|spec| spec.name()),
            model: spec.map(|spec| spec.model.name.as_str()),
            model_sha256: spec.map(|spec| spec.model.artifact_sha256.as_str()),
            job_spec: spec.map(|spec| spec.digest()),
            task_height: Some(report.task_height),
            receipt_height: report.receipt_height,
            checks: Some(&report.checks),
            result: result.and_then(|bytes| serde_json::from_slice(bytes).ok()),
            ..Self::new(None, report.outcome)
        }
    }

    pub fn of_item(item: &'a Item, folder: &Folder, show_result: bool) -> Self {
        let entry = &item.entry;
        let saved: Option<PathBuf> = Some(folder.result_path(entry)).filter(|path| path.exists());
        let is_shown = show_result && item.outcome() != Outcome::VerificationFailed;
        let result = saved.as_ref().filter(|_| is_shown).and_then(|path| std::fs::read(path).ok());
        Self {
            task_id: Some(entry.task_id),
            cause: entry.cause.as_deref(),
            failure_code: item
                .status
                .as_ref()
                .filter(|it| it.attempts_exhausted)
                .and_then(|it| it.failure_code.as_deref()),
            profile: entry.profile.clone(),
            model: entry.model.as_deref(),
            model_sha256: entry.model_sha256.as_deref(),
            job_spec: Some(entry.job_spec),
            task_height: entry.task_height,
            receipt_height: entry.receipt_height,
            truncated: entry.truncated,
            descriptions_cut: entry.descriptions_cut,
            result_file: saved.as_deref().map(shown),
            checks: item.report.as_ref().map(|report| &report.checks),
            result: result.and_then(|bytes| serde_json::from_slice(&bytes).ok()),
            ..Self::new(Some(&item.source.path), item.outcome())
        }
    }

    pub fn print(&self, style: Style) -> anyhow::Result<()> {
        let mut lines = match style {
            Style::Json => return output::json(self),
            Style::Full => self.full(),
            Style::Row => vec![self.row()],
        };
        lines.extend(self.result.as_ref().map(|result| format!("{result:#}")));
        if style == Style::Full {
            lines.push(format!("OUTCOME={}", self.outcome));
        }
        output::line(output::plain(&lines.join("\n")));
        Ok(())
    }

    fn full(&self) -> Vec<String> {
        let facts = [
            ("file", self.file_and_mark()),
            ("task_id", self.task_id.map(|id| id.to_string())),
            ("model", self.model.map(str::to_owned)),
            ("task_height", self.task_height.map(|height| height.to_string())),
            ("cause", self.cause.filter(|_| self.checks.is_none()).map(str::to_owned)),
            ("result_file", self.result_file.clone()),
        ];
        let checks = self.checks.into_iter().flat_map(Checks::named);
        let checks = checks.map(|(name, check)| (name, Some(format!("{:<13}{}", check.status, check.reason))));
        facts.into_iter().chain(checks).filter_map(|(name, value)| Some(format!("{name:<19}{}", value?))).collect()
    }

    fn row(&self) -> String {
        let task = self.task_id.map(|id| id.to_string());
        let (cause, model) = (self.cause.map(str::to_owned), self.model.map(str::to_owned));
        let cells = [self.file_and_mark(), task, cause, self.result_file.clone(), model];
        format!("{:<16} {}", self.outcome, cells.into_iter().flatten().collect::<Vec<_>>().join("  "))
    }

    fn file_and_mark(&self) -> Option<String> {
        Some(format!("{}{}", self.file.as_ref()?, if self.truncated { " (truncated)" } else { "" }))
    }
}

/// Says on stderr what is about to be done.
pub fn plan(batch: &Batch, items: &[Item]) {
    let spec = &batch.terms.spec;
    let job = output::plain(&format!("{} on {}", spec.name(), spec.model.name));
    let kept = items.iter().filter(|item| item.other_terms.is_some()).count();
    let manifest = batch.folder.manifest_path();
    match items {
        _ if kept > 0 => eprintln!(
            "The host serves {job}. Of {} files, {kept} keep a task of another job spec, host or key; \
             --redo sends those again. All are listed in {manifest:?}",
            items.len()
        ),
        [only] => eprintln!("Task {} for {job}", only.entry.task_id),
        all => eprintln!("{} tasks for {job}, listed in {manifest:?}", all.len()),
    }
    if let Some(limit) = batch.terms.max_unfinished.filter(|limit| items.len() > *limit) {
        eprintln!(
            "This host drops an input after an hour, so it gets the next file when fewer than {limit} are unfinished."
        );
    }
}

/// The text goes to stdout alone, so that it can be saved or compared.
pub fn dry_run(Source { path, input, .. }: &Source, style: Style) -> anyhow::Result<()> {
    let (file, bytes, commitment) = (shown(path), input.bytes().len(), input.commitment());
    if style == Style::Json {
        return output::json(&serde_json::json!({
            "file": file, "text": input.text, "input_bytes": bytes, "input_commitment": commitment, "truncated": input.truncated,
            "descriptions_cut": input.descriptions_cut,
        }));
    }
    let mark = if input.truncated { ", truncated" } else { "" };
    eprintln!("{}: {bytes} bytes{mark}, commitment {commitment}", output::plain(&file));
    output::line(output::plain(input.text.trim_end()));
    Ok(())
}

fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
