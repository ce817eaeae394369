//! `tune`: not built yet.

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: &super::Common) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("`tune` is not built yet")
}
