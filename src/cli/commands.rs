//! The table of commands.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::Common;

/// Runs private inference tasks that are committed on the Mbongo chain, and submits them.
#[derive(Parser)]
#[command(name = "mbongo-worker", version)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) common: Common,
}

macro_rules! commands {
    ($($(#[$doc:meta])* $variant:ident => $module:ident,)*) => {
        #[derive(Subcommand)]
        pub(super) enum Command {
            $($(#[$doc])* $variant(Box<super::$module::Args>),)*
        }

        impl Command {
            pub(super) async fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => super::$module::run(*args, common).await,)*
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
    /// Serve the client over HTTP on loopback, for programs in any language
    Gateway => gateway,
    /// Show the state of a submitted task
    Status => status,
    /// Fetch the result of a submitted task
    Result => result,
    /// Check a task's receipt, result and schema
    Verify => verify,
    /// Run tasks again, to check that their results are the model's
    Audit => audit,
    /// Write a batch's results as one CSV or JSON Lines file
    Export => export,
    /// Remove a file's tasks from the host and from here, and never send it again
    Forget => forget,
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
