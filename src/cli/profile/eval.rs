//! `profile eval`: not built yet.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &crate::cli::Common) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`profile eval` is not built yet")
}
