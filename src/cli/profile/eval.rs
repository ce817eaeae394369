//! `profile eval`: scores profiles side by side on labelled inputs, by running them or from saved answers.

use std::{
    fs::File,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use crate::{
    cli::{Common, engine_flags::LocalFlags, output, run},
    engine::Runner,
    eval::{Answer, Case, Score, Scoring, Totals, score},
};

#[derive(clap::Args)]
pub struct Args {
    /// Labelled folders, or single inputs in them
    #[arg(required = true, value_name = "DIR|FILE")]
    inputs: Vec<PathBuf>,
    /// Write the answers to a new file as they come
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Score saved answers, or the output of `run --json`, and run no model; repeat the flag for several
    #[arg(long, value_name = "FILE", conflicts_with = "save")]
    answers: Vec<PathBuf>,
    /// The rules for every input [default: scoring.toml beside it or one folder up, else the rules for CVs]
    #[arg(long, value_name = "FILE")]
    scoring: Option<PathBuf>,
    /// Also show what each answer missed, got wrong, invented and leaked
    #[arg(long)]
    detail: bool,
    #[command(flatten)]
    engine: LocalFlags,
}

pub async fn run(args: Args, common: &Common) -> Result<ExitCode> {
    let scoring = args.scoring.as_deref().map(Scoring::load).transpose()?;
    let mut cases = Vec::new();
    for path in &args.inputs {
        cases.extend(Case::load_all(path, scoring.as_ref())?);
    }
    let answers = if args.answers.is_empty() {
        infer(&args, &cases).await?
    } else {
        args.answers.iter().map(|path| Answer::load_all(path)).collect::<Result<Vec<_>>>()?.concat()
    };
    let mut totals = IndexMap::new();
    for profile in answers.iter().map(|answer| answer.profile.as_str()).collect::<IndexSet<_>>() {
        let mut scored = Vec::new();
        for case in &cases {
            let answer = Answer::find(&answers, profile, &case.file)?;
            let score = score(case, answer.result.as_ref());
            if args.detail {
                print_detail(answer, &score, common)?;
            }
            scored.push((answer, score));
        }
        totals.insert(profile, Totals::of(&scored));
    }
    print_totals(&totals, common)?;
    Ok(ExitCode::SUCCESS)
}

async fn infer(args: &Args, cases: &[Case]) -> Result<Vec<Answer>> {
    let engine = args.engine.resolve().await?;
    let mut saved = args.save.as_deref().map(create_private).transpose()?;
    let mut runner = Runner::new(engine.clone(), engine.preset());
    let mut answers = Vec::new();
    for profile in engine.profiles() {
        for (done, case) in cases.iter().enumerate() {
            eprintln!("{} {}/{}", profile.name(), done + 1, cases.len());
            let line = run::answer(&mut runner, profile, &case.file, None).await?;
            let answer: Answer = serde_json::from_value(json!(line))?;
            if let Some(file) = &mut saved {
                writeln!(file, "{}", serde_json::to_string(&answer)?).context("cannot save an answer")?;
            }
            answers.push(answer);
        }
    }
    runner.stop().await;
    Ok(answers)
}

/// Answers take long to make, so earlier ones are never overwritten.
fn create_private(path: &Path) -> Result<File> {
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    file.with_context(|| format!("cannot create {}", path.display()))
}

fn print_detail(answer: &Answer, score: &Score, common: &Common) -> Result<()> {
    let Answer { profile, file, failure_code, cause, .. } = answer;
    if common.json {
        return output::json(
            &json!({ "profile": profile, "file": file, "failure_code": failure_code, "cause": cause, "score": score }),
        );
    }
    let shares = score.shares.named().into_iter().map(|(name, share)| format!("{name} {share}"));
    let mut lines = vec![format!("{profile} {}: {}", file.display(), shares.collect::<Vec<_>>().join(", "))];
    if let Some(code) = failure_code {
        let verdict = if answer.is_refusal() { "refused" } else { "failed" };
        lines.push(format!("{verdict} {code}: {}", cause.as_deref().unwrap_or("no cause was saved")));
    }
    lines.extend(score.missed.iter().map(|item| format!("missed {item}")));
    lines.extend(score.wrong.iter().map(|item| format!("wrong {item}")));
    lines.extend(score.invented.iter().map(|value| format!("invented {value}")));
    lines.extend(score.leaked.iter().map(|secret| format!("leaked {secret}")));
    output::line(output::plain(&lines.join("\n  ")));
    Ok(())
}

fn print_totals(totals: &IndexMap<&str, Totals>, common: &Common) -> Result<()> {
    if common.json {
        return totals
            .iter()
            .try_for_each(|(profile, totals)| output::json(&json!({ "profile": profile, "totals": totals })));
    }
    let seconds = |ms: u64| format!("{:.1}", ms as f64 / 1000.0);
    output::table(
        ["profile", "valid", "refused", "invented", "leaks", "tokens in", "tokens out", "seconds", "P95"],
        totals.iter().map(|(profile, totals)| {
            [
                profile.to_string(),
                totals.valid.to_string(),
                totals.refused.to_string(),
                totals.invented.to_string(),
                totals.leaks.to_string(),
                totals.input_tokens.to_string(),
                totals.output_tokens.to_string(),
                seconds(totals.inference_ms),
                seconds(totals.p95_ms),
            ]
        }),
    );
    output::line("");
    let mut by_measure = IndexMap::<String, Vec<[String; 3]>>::new();
    for (profile, totals) in totals {
        for (measure, share) in totals.shares.named() {
            let row = [measure.clone(), profile.to_string(), share.to_string()];
            by_measure.entry(measure).or_default().push(row);
        }
    }
    output::table(["measure", "profile", "share"], by_measure.into_values().flatten());
    Ok(())
}
