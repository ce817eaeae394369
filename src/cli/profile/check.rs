//! `profile check`: not built yet.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &crate::cli::Common) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`profile check` is not built yet")
}
