//! `serve`: not built yet.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &super::Common) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`serve` is not built yet")
}
