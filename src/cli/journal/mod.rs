//! `journal`: the attempt history, the same whether the host is running or stopped.

mod backup;
mod filter;
mod read;

pub(super) use read::print_attempts;

use std::{path::PathBuf, process::ExitCode};

pub(super) use filter::{FilterFlags, ScopeFlags};

use super::{Common, name_flags::NameFlags};
use crate::{admin::LaterSources, data_dir::DataDir};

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
        #[command(flatten)]
        names: NameFlags,
    },
    /// Show a task's attempts, its timeline and what to do next
    Show {
        /// A task id, or enough of its first digits
        id: String,
        #[command(flatten)]
        names: NameFlags,
    },
    /// Print records as they are written, across restarts of the host
    Tail {
        /// How many recent records to print first
        #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(..=1000))]
        lines: u16,
    },
    /// Check every record, index and payload; exits with 1 on damage
    Check,
    /// Write the journal and the sealed payloads to one file, without the keys
    Export {
        /// The file to make
        file: PathBuf,
        /// Leave out damaged tasks and name them, rather than fail
        #[arg(long)]
        skip_damaged: bool,
    },
    /// Restore an export into a folder that holds only the keys and the config
    Import {
        /// A file made by `journal export`
        file: PathBuf,
        /// The old data folder or a later export, if it lies elsewhere; what it knows as cancelled or deleted stays so
        #[arg(long, value_name = "PATH")]
        later: Vec<PathBuf>,
        /// Look for no old folder beside the data folder, and for no later export beside this one
        #[arg(long)]
        no_search: bool,
        /// Keep a task withdrawn only if a record says so, and not because a damaged old folder lacks its files
        #[arg(long)]
        proven_only: bool,
    },
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let (data_dir, json) = (&DataDir::at(&common.data_dir), common.json);
    match args.command {
        Command::List { filter, limit, names } => {
            let names = names.names()?;
            read::list(data_dir, filter.resolve(data_dir, &names).await?, &names, limit, json).await
        }
        Command::Show { id, names } => read::show(data_dir, id, &names.names()?, json).await,
        Command::Tail { lines } => read::tail(data_dir, lines.into(), json).await,
        Command::Check => backup::check(data_dir, json).await,
        Command::Export { file, skip_damaged } => backup::export(data_dir, &file, skip_damaged, json).await,
        Command::Import { file, later, no_search, proven_only } => {
            let later = LaterSources { named: later, search: !no_search, proven_only };
            backup::import(data_dir, &file, later, json).await
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
