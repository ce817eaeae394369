//! `run`: answers files through the host's own engine path, with no chain.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::ensure;
use serde::Serialize;
use serde_json::Value;

use super::{Common, encoding_flag::EncodingFlag, engine_flags::LocalFlags, output};
use crate::{
    contract::{Code, Failure},
    decode::READER_REVISION,
    documents::{self, Encoding},
    engine::{Fault, Outcome, Runner},
    ids::Commitment,
    profile::Profile,
};

#[derive(clap::Args)]
pub struct Args {
    /// Documents to answer; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    engine: LocalFlags,
}

/// What became of one file.
#[derive(Serialize)]
pub(super) struct Line {
    file: String,
    profile: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reader_revision: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    output_commitment: Option<Commitment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trail: Option<String>,
    input_tokens: u32,
    output_tokens: u32,
    inference_ms: u64,
    prefill_ms: u64,
    decode_ms: u64,
}

impl Line {
    pub fn new(file: &Path, profile: String, outcome: &Outcome, elapsed: Duration) -> Self {
        let (result, usage) = (outcome.result.as_ref().ok(), outcome.usage.unwrap_or_default());
        let failure = outcome.result.as_ref().err().cloned().map(Failure::from);
        Self {
            file: file.display().to_string(),
            profile,
            reader_revision: None,
            result: result.and_then(|result| serde_json::from_str(result.as_str()).ok()),
            failure_code: failure.as_ref().map(|failure| failure.code),
            cause: failure.map(|failure| failure.cause),
            output_commitment: result.map(|result| result.commitment()),
            trail: result.and(outcome.trail.clone()),
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            inference_ms: elapsed.as_millis() as u64,
            prefill_ms: usage.prefill_ms,
            decode_ms: usage.decode_ms,
        }
    }

    fn print(&self) -> anyhow::Result<()> {
        let Self { input_tokens, output_tokens, .. } = self;
        let (file, seconds) = (output::plain(&self.file), self.inference_ms as f64 / 1000.0);
        if let Some((code, cause)) = self.failure_code.zip(self.cause.as_deref()) {
            eprintln!("{file}: {code}: {}", output::plain(cause));
        } else {
            eprintln!("{file}: {input_tokens} tokens in, {output_tokens} out, {seconds:.1} s");
            output::line(output::plain(&serde_json::to_string_pretty(&self.result)?));
        }
        Ok(())
    }
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    ensure!(args.engine.setup.profiles.len() <= 1, "`run` takes one profile; choose it with --profile");
    // A mistyped name should not wait for a model to download.
    if let Some(missing) = args.files.iter().find(|file| !file.exists() && file.as_os_str() != "-") {
        anyhow::bail!("there is no file {}", missing.display());
    }
    let engine = args.engine.resolve().await?;
    let (profile, mut runner) = (&engine.profiles()[0], Runner::new(engine.clone(), engine.preset()));
    let mut status = ExitCode::SUCCESS;
    for file in &args.files {
        let line = answer(&mut runner, profile, file, args.text.encoding).await?;
        if line.failure_code.is_some() {
            status = ExitCode::FAILURE;
        }
        if common.json { output::json(&line) } else { line.print() }?;
    }
    runner.stop().await;
    Ok(status)
}

/// The text as a client would send it under this profile.
pub(super) fn fitted(profile: &Profile, file: &Path, text: &str) -> Result<String, Failure> {
    let fitted = documents::fit_to(profile, text);
    Runner::check(profile, &fitted.text)?;
    output::note_shortening(file, fitted.descriptions_cut);
    Ok(fitted.text)
}

/// The engine's start belongs to no one file, so it is left out of the time. A restart is not.
pub(super) async fn answer(
    runner: &mut Runner,
    profile: &Profile,
    file: &Path,
    encoding: Option<&'static Encoding>,
) -> anyhow::Result<Line> {
    let started = Instant::now();
    let text = documents::read(file, encoding).map_err(Failure::from).and_then(|text| fitted(profile, file, &text));
    let reading = started.elapsed();
    if text.is_ok() {
        runner.warm().await?;
    }
    let started = Instant::now();
    let outcome = match text {
        Ok(text) => runner.run(profile, &text).await,
        Err(failure) => Fault::Task(failure).into(),
    };
    let line = Line::new(file, profile.name(), &outcome, reading + started.elapsed());
    Ok(Line { reader_revision: profile.has_policy.then_some(READER_REVISION), ..line })
}
