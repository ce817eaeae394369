//! The command line. Each command has a file that parses, calls and prints; results go to stdout,
//! progress and logs to stderr.

mod account;
mod bench;
mod chain_flags;
mod completions;
mod demo;
mod devnet;
mod doctor;
mod drain;
mod encoding_flag;
mod engine_flags;
mod front_flags;
mod init;
mod journal;
mod logging;
mod name_flags;
mod node;
mod output;
mod profile;
mod pull;
mod reload;
mod reloader;
mod result;
mod run;
mod serve;
mod service;
mod settings;
mod status;
mod submit;
mod task;
mod task_flags;
mod tune;
mod usage;
mod verify;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

/// Runs private inference tasks that are committed on the Mbongo chain, and submits them.
#[derive(Parser)]
#[command(name = "mbongo-worker", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

/// The flags of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// The folder for keys, config, journal and vault
    #[arg(long, global = true, env = "MBONGO_WORKER_DATA_DIR", value_name = "DIR", default_value_os_t = settings::default_data_dir())]
    data_dir: PathBuf,
    /// The settings file [default: config.toml in the data folder]
    #[arg(long, global = true, env = "MBONGO_WORKER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    /// The form of log lines; RUST_LOG chooses their level
    #[arg(long, global = true, env = "MBONGO_WORKER_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: logging::Format,
    #[arg(skip)]
    in_force: settings::InForce,
}

macro_rules! commands {
    ($($(#[$doc:meta])* $variant:ident => $module:ident,)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($(#[$doc])* $variant(Box<$module::Args>),)*
        }

        impl Command {
            async fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => $module::run(*args, common).await,)*
                }
            }
        }
    };
}

commands! {
    /// Show a task surviving the death of its engine, on an embedded chain
    Demo => demo,
    /// Run inference on files, with no chain
    Run => run,
    /// Write a key and a commented config into the data folder
    Init => init,
    /// Download the runtime, the model and the profiles' assets
    Pull => pull,
    /// Check the set-up and name a remedy for each fault
    Doctor => doctor,
    /// Show or fund an account
    Account => account,
    /// Run the provider host
    Serve => serve,
    /// Run an inference node of a fleet
    Node => node,
    /// Run a single-node development chain
    Devnet => devnet,
    /// Submit files as tasks
    Submit => submit,
    /// Show the state of a submitted task
    Status => status,
    /// Fetch the result of a submitted task
    Result => result,
    /// Check a task's receipt, result and schema
    Verify => verify,
    /// Read, check, export and import the attempt history
    Journal => journal,
    /// Sum tasks and tokens for each submitter and profile
    Usage => usage,
    /// Retry or cancel tasks
    Task => task,
    /// Apply the settings file to the running host
    Reload => reload,
    /// Close registration, finish the queue and stop the host
    Drain => drain,
    /// List, import, write, check and score profiles
    Profile => profile,
    /// Find the fastest engine settings for this machine
    Tune => tune,
    /// Time Mbongo's engine settings against ours
    Bench => bench,
    /// Print a shell's completion script
    Completions => completions,
}

/// An error that ends the program with a status of its own, rather than 1.
#[derive(Debug, thiserror::Error)]
#[error("{error:#}")]
struct Exit {
    status: u8,
    error: anyhow::Error,
}

pub fn main() -> ExitCode {
    if let Err(error) = crate::core_dumps::forbid() {
        eprintln!("error: cannot turn core dumps off: {error}");
        return ExitCode::FAILURE;
    }
    if let Some(status) = crate::documents::serve_if_helper() {
        return status;
    }
    crate::memory::keep_small();
    let mut log_format = logging::Format::Text;
    let outcome = settings::parse().and_then(|Cli { command, common }| {
        match command {
            // It keeps a copy of its log, to search.
            Command::Demo(_) => {}
            Command::Serve(_) | Command::Node(_) | Command::Devnet(_) => {
                logging::start(common.log_format, logging::SERVICE, None)
            }
            _ => logging::start(common.log_format, logging::ONE_SHOT, None),
        }
        log_format = common.log_format;
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(command.run(&common));
        // A model that is still being hashed must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        match log_format {
            logging::Format::Text => eprintln!("error: {}", output::plain(&format!("{error:#}"))),
            logging::Format::Json => tracing::error!("{error:#}"),
        }
        ExitCode::from(error.downcast_ref::<Exit>().map_or(1, |exit| exit.status))
    })
}

/// Resolves at SIGTERM or SIGINT. Both are caught from the call on, not from the first poll.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
