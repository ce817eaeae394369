//! `verify`: checks a task's input, receipt, result and schema against the chain. With a saved result it needs
//! neither the host nor a key.

use std::process::ExitCode;

use super::{
    Common,
    submit::{
        flags,
        print::{Style, Summary},
    },
    verify_flags::VerifyFlags,
};
use crate::{client::Result, id_prefix::Prefix};

#[derive(clap::Args)]
pub struct Args {
    /// A task id, or enough of its first digits
    #[arg(value_name = "ID")]
    id: Prefix,
    /// Print the result too
    #[arg(long)]
    show_result: bool,
    #[command(flatten)]
    task: VerifyFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    flags::exit(verify(args, common).await)
}

async fn verify(args: Args, common: &Common) -> Result<u8> {
    let report = args.task.verify(args.id, common).await?.report;
    Summary::of_report(&report, args.show_result).print(if common.json { Style::Json } else { Style::Full })?;
    Ok(report.outcome.exit_status())
}
