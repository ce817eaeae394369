//! `profile new`: a folder to start a profile from.

use std::{path::PathBuf, process::ExitCode};

use crate::{cli::Common, profile};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to create
    dir: PathBuf,
    /// The profile's name, without a version [default: the folder's name]
    #[arg(long)]
    id: Option<String>,
}

pub fn run(args: &Args, common: &Common) -> anyhow::Result<ExitCode> {
    let folder = args.dir.file_name().unwrap_or_default().to_string_lossy();
    let id = args.id.as_deref().unwrap_or(folder.trim_end_matches("-v1"));
    super::report("Wrote", &profile::scaffold(&args.dir, id)?, common)?;
    eprintln!("Edit its three files, then try it: mbongo-worker run --profile {} FILE", args.dir.display());
    Ok(ExitCode::SUCCESS)
}
