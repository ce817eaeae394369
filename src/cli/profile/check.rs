//! `profile check`: prints what a profile's largest answer costs, and whether the profile is sound.

use std::process::ExitCode;

use serde_json::json;

use crate::{
    cli::{Common, engine_flags::LocalFlags, output},
    engine::Runner,
    eval::check::{Report, SCRIPTS, Tokens, check},
    profile::Profile,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    engine: LocalFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let engine = args.engine.resolve().await?;
    let mut runner = Runner::new(engine.clone(), engine.preset());
    let mut status = ExitCode::SUCCESS;
    for profile in engine.profiles() {
        let report = check(runner.session().await?, profile).await?;
        let passed = report.problems.is_empty();
        if !passed {
            status = ExitCode::FAILURE;
        }
        if common.json {
            let scripts = SCRIPTS.map(|(name, _)| name);
            output::json(&json!({ "name": profile.name(), "passed": passed, "scripts": scripts, "report": report }))?;
        } else {
            print(profile, &report);
        }
    }
    runner.stop().await;
    Ok(status)
}

fn print(profile: &Profile, report: &Report) {
    let (spec, verdict) = (&profile.job.spec, if report.problems.is_empty() { "passes" } else { "FAILS" });
    output::line(format_args!(
        "{} {verdict} on {}, with a budget of {} tokens",
        spec.name(),
        spec.model.name,
        spec.generation.max_tokens
    ));
    let row = |name: &str, tokens: Tokens| {
        std::array::from_fn(|column| if column == 0 { name.to_owned() } else { tokens[column - 1].to_string() })
    };
    let header: [_; SCRIPTS.len() + 1] =
        std::array::from_fn(|column| if column == 0 { "tokens" } else { SCRIPTS[column - 1].0 });
    let fields = report.fields.iter().map(|(name, tokens)| row(&format!("  {name}"), *tokens));
    let answer = report.largest_answer.map(|tokens| row("largest answer", tokens));
    output::table(header, answer.into_iter().chain(fields).chain([row("largest input", report.largest_input)]));
    for (kind, findings) in [("problem", &report.problems), ("note", &report.notes)] {
        for finding in findings {
            output::line(format_args!("{kind}: {}", output::plain(finding)));
        }
    }
}
