//! `profile`: not built yet.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &super::Common) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`profile` is not built yet")
}
