//! `profile check`: prints what a profile's largest answer costs, and whether the profile is sound.

use std::{path::Path, process::ExitCode};

use serde_json::json;

use crate::{
    cli::{
        Common,
        engine_flags::{self, LocalFlags},
        output,
    },
    client::PREFERRED_PROFILE,
    contract::JobSpec,
    engine::Runner,
    eval::check::{Report, SCRIPTS, Tokens, check},
    profile::{
        self,
        lint::{self, Lint},
    },
    provision::PINNED_MODEL,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: LocalFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let provisioner = args.engine.setup.provisioner()?;
    let choice = args.engine.setup.choice(PINNED_MODEL, &[PREFERRED_PROFILE]);
    let (mut profiles, mut all_passed) = (Vec::new(), true);
    for name in &choice.profiles {
        match provisioner.profile(name).await {
            Ok(profile) => profiles.push(profile),
            Err(error) => all_passed &= print(name, None, &unloadable(Path::new(name), error)?, common)?,
        }
    }
    // Faults are plain without a tokenizer, and should not wait for a model to download.
    let any_can_work = profiles.iter().any(|profile| lint::admit(profile).is_ok());
    if any_can_work || (!profiles.is_empty() && provisioner.find_model(&choice.model).await?.is_some()) {
        let engine = args.engine.engine(provisioner.setup_unchecked(&choice, profiles).await?, 1);
        engine_flags::announce(&engine.setup().runtime).await;
        let mut runner = Runner::new(engine.clone(), engine.preset());
        for profile in engine.profiles() {
            let report = check(runner.session().await?, profile).await?;
            all_passed &= print(&profile.name(), Some(&profile.job.spec), &report, common)?;
        }
        runner.stop().await;
    } else {
        for profile in &profiles {
            all_passed &= print(&profile.name(), None, &Report::of(&Lint::of(profile)), common)?;
        }
    }
    Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Why a folder does not load, and all else that is wrong with its schema.
fn unloadable(folder: &Path, error: anyhow::Error) -> anyhow::Result<Report> {
    let Ok(schema) = profile::read_schema(folder) else { return Err(error) };
    let mut report = Report::of(&Lint::of_schema(&schema));
    report.problems.insert(0, format!("{error:#}"));
    Ok(report)
}

/// Returns whether the profile passed. `counted_on` is its job spec, if tokens were counted.
fn print(name: &str, counted_on: Option<&JobSpec>, report: &Report, common: &Common) -> anyhow::Result<bool> {
    let passed = report.problems.is_empty();
    if common.json {
        let scripts = SCRIPTS.map(|(name, _)| name);
        output::json(&json!({ "name": name, "passed": passed, "scripts": scripts, "report": report }))?;
        return Ok(passed);
    }
    let verdict = format!("{} {}", output::plain(name), if passed { "passes" } else { "FAILS" });
    if let Some(JobSpec { model, generation, .. }) = counted_on {
        output::line(format_args!("{verdict} on {}, with a budget of {} tokens", model.name, generation.max_tokens));
        print_tokens(report);
    } else {
        output::line(format_args!("{verdict} before any token is counted"));
    }
    for (kind, findings) in [("problem", &report.problems), ("note", &report.notes)] {
        for finding in findings {
            output::line(format_args!("{kind}: {}", output::plain(finding)));
        }
    }
    Ok(passed)
}

fn print_tokens(report: &Report) {
    let row = |name: &str, tokens: Tokens| {
        std::array::from_fn(|column| if column == 0 { name.to_owned() } else { tokens[column - 1].to_string() })
    };
    let header: [_; SCRIPTS.len() + 1] =
        std::array::from_fn(|column| if column == 0 { "tokens" } else { SCRIPTS[column - 1].0 });
    let fields = report.fields.iter().map(|(name, tokens)| row(&format!("  {name}"), *tokens));
    let answer = report.largest_answer.map(|tokens| row("largest answer", tokens));
    let input = report.largest_input.map(|tokens| row("largest input", tokens));
    output::table(header, answer.into_iter().chain(fields).chain(input));
}
