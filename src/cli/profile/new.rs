//! `profile new`: a folder to start a profile from.

use std::{path::PathBuf, process::ExitCode};

use serde_json::json;

use crate::{
    cli::{Common, output},
    profile,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to create
    dir: PathBuf,
    /// The profile's name, without a version [default: the folder's name]
    #[arg(long)]
    id: Option<String>,
    /// Start from this JSON Schema, as Pydantic or Zod emits it [default: an example that sorts support messages]
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> anyhow::Result<ExitCode> {
    let folder = args.dir.file_name().unwrap_or_default().to_string_lossy();
    let id = args.id.as_deref().unwrap_or(folder.trim_end_matches("-v1"));
    let (profile, changes) = match &args.schema {
        Some(file) => profile::scaffold_from_schema(&args.dir, id, file)?,
        None => (profile::scaffold(&args.dir, id)?, Vec::new()),
    };
    if common.json {
        output::json(&json!({ "name": profile.name(), "digest": profile.job.digest, "changes": changes }))?;
    } else {
        changes.iter().for_each(|change| output::line(format_args!("changed {}", output::plain(change))));
        super::report("Wrote", &profile, common)?;
    }
    eprintln!("Edit its three files, then check it: mbongo-worker profile check --profile {}", args.dir.display());
    Ok(ExitCode::SUCCESS)
}
