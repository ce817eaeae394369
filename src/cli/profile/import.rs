//! `profile import`: Mbongo's assets from a folder, for a machine that cannot download them.

use std::{path::PathBuf, process::ExitCode};

use crate::{cli::Common, provision::Provisioner};

#[derive(clap::Args)]
pub struct Args {
    /// One of Mbongo's profile folders, or the folder that holds them
    dir: PathBuf,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    for profile in Provisioner::for_user(None)?.import(&args.dir).await? {
        super::report("Imported", &profile, common)?;
    }
    Ok(ExitCode::SUCCESS)
}
