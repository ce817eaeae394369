//! `profile`: the commands that list, import, write, check and score profiles.

mod check;
mod eval;
mod import;
mod list;
mod new;
mod show;

use std::process::ExitCode;

use serde_json::json;

use super::{Common, output};
use crate::profile::Profile;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the profiles that are known by name, with their pinned digests
    List,
    /// Print a profile's job spec, prompt and schema
    Show(show::Args),
    /// Take the prompts and schemas of Mbongo's profiles from a folder
    Import(import::Args),
    /// Write a working profile to start from
    New(new::Args),
    /// Check a profile's schema, context and token budget
    Check(check::Args),
    /// Score a profile on a labelled folder
    Eval(eval::Args),
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::List => list::run(common),
        Command::Show(args) => show::run(&args, common),
        Command::Import(args) => import::run(args, common).await,
        Command::New(args) => new::run(&args, common),
        Command::Check(args) => check::run(args, common).await,
        Command::Eval(args) => eval::run(args, common).await,
    }
}

fn report(verb: &str, profile: &Profile, common: &Common) -> anyhow::Result<()> {
    if common.json {
        return output::json(&json!({"name": profile.name(), "digest": profile.job.digest}));
    }
    output::line(format_args!("{verb} {} {}", profile.name(), profile.job.digest));
    Ok(())
}
