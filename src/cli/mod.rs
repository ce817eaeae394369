//! The command line. Each command has a file that parses, calls and prints; results go to stdout,
//! progress and logs to stderr.

mod account;
mod audit;
mod bench;
mod chain_flags;
mod commands;
mod common;
mod completions;
mod demo;
mod devnet;
mod doctor;
mod drain;
mod encoding_flag;
mod engine_flags;
mod exit;
mod export;
mod forget;
mod front_flags;
mod gateway;
mod init;
mod init_certificate;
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
mod signals;
mod status;
mod submit;
mod task;
mod task_flags;
mod tune;
mod usage;
mod verify;
mod verify_flags;

use std::process::ExitCode;

use self::{
    commands::{Cli, Command},
    common::Common,
    exit::Exit,
    signals::stop_signal,
};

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
            Command::Serve(_) | Command::Node(_) | Command::Devnet(_) | Command::Gateway(_) => {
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
