//! `reload`: has the running host apply its settings file, and says what came of it.

use std::process::ExitCode;

use super::{Common, output};
use crate::{
    admin::{Client, ReloadMode, Reloaded, Request},
    data_dir::DataDir,
};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let client = Client::open(&DataDir::at(&common.data_dir)).await?;
    let reloaded: Reloaded = client.ask(Request::Reload(ReloadMode::Apply)).await?.one().await?;
    if common.json {
        output::json(&reloaded)?;
        return Ok(ExitCode::SUCCESS);
    }
    let changes = reloaded.changes();
    let outcome = if changes.is_empty() { "nothing has changed".into() } else { changes.join(", ") };
    output::line(output::plain(&format!("reloaded {}: {outcome}", reloaded.file.display())));
    for (caveat, keys) in [
        ("not applied until the host is restarted", &reloaded.needs_restart),
        ("not applied, since the host has a flag or variable that wins", &reloaded.overridden),
    ] {
        if !keys.is_empty() {
            output::line(format_args!("{caveat}: {}", keys.join(", ")));
        }
    }
    Ok(ExitCode::SUCCESS)
}
