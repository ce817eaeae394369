//! `tune`: times every preset on this machine, and stores the best for `serve` and `run`.

use std::process::ExitCode;

use anyhow::ensure;

use super::{Common, engine_flags::LocalFlags, output};
use crate::engine::tune::{self, Depth, Trial};

#[derive(clap::Args)]
#[command(mut_arg("preset", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    engine: LocalFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    ensure!(args.engine.tuning.preset.is_none(), "`tune` tries every preset, so it takes no --preset");
    let engine = args.engine.resolve().await?;
    let tuning = tune::measure(&engine, Depth::Full, |trial| eprintln!("Timed {}", trial.preset)).await?;
    tune::store(&engine, &tuning)?;
    if common.json {
        output::json(&tuning)?;
    } else {
        output::table(["PRESET", "TIME", "KNOWN ANSWERS"], tuning.trials.iter().map(row));
        output::line(format!("Chose {} for this CPU, runtime and model.", tuning.preset));
        if tuning.preset.is_quantised() {
            output::line(format!("Where a profile has no policy, {} takes its place.", tuning.preset.unquantised()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn row(Trial { preset, ms, right, asked, failure }: &Trial) -> [String; 3] {
    match failure {
        Some(failure) => [preset.to_string(), "-".into(), failure.cause.clone()],
        None => [preset.to_string(), format!("{ms} ms"), format!("{right} of {asked}")],
    }
}
