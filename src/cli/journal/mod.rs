//! `journal`: the attempt history, the same whether the host is running or stopped.

mod filter;
mod read;

use std::process::ExitCode;

pub(super) use filter::FilterFlags;

use super::Common;
use crate::data_dir::DataDir;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List tasks, newest first
    List {
        #[command(flatten)]
        filter: FilterFlags,
        /// The most tasks to list
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show a task's attempts, its timeline and what to do next
    Show {
        /// A task id, or enough of its first digits
        id: String,
    },
    /// Print records as they are written, across restarts of the host
    Tail {
        /// How many recent records to print first
        #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(..=1000))]
        lines: u16,
    },
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let (data_dir, json) = (&DataDir::at(&common.data_dir), common.json);
    match args.command {
        Command::List { filter, limit } => read::list(data_dir, filter.into(), limit, json).await,
        Command::Show { id } => read::show(data_dir, id, json).await,
        Command::Tail { lines } => read::tail(data_dir, lines.into(), json).await,
    }?;
    Ok(ExitCode::SUCCESS)
}
