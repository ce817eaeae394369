//! `doctor`: checks a provider's or a client's set-up, and names a remedy for each fault. It downloads
//! nothing and sends no transaction.

mod as_client;
mod client;
mod machine;
mod node;
mod provider;
mod readiness;
mod report;

use std::process::ExitCode;

use self::report::{Report, Verdict};
use super::Common;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    role: Option<Role>,
    #[command(flatten)]
    provider: super::serve::Args,
    #[command(flatten)]
    as_client: as_client::AsClientFlags,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Check a client's set-up instead
    #[command(long_flag = "client")]
    Client(super::submit::flags::ClientFlags),
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let mut report = Report::new(common.json);
    // A file that cannot be used has already ended the program, with its own message.
    let config = super::init::config_path(common);
    let found = if config.exists() { config.display().to_string() } else { "no file; the defaults apply".into() };
    report.add("config", Verdict::Ok, found);
    match args.role {
        Some(Role::Client(flags)) => client::examine(&flags, &common.data_dir, &mut report).await,
        None => provider::examine(&args.provider, &args.as_client, &common.data_dir, &mut report).await,
    }
    report.conclude()?;
    Ok(ExitCode::SUCCESS)
}
