//! The flags that come with any command.

use std::path::PathBuf;

use super::{logging, settings};

/// The flags of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Common {
    /// The folder for keys, config, journal and vault
    #[arg(long, global = true, env = "MBONGO_WORKER_DATA_DIR", value_name = "DIR", default_value_os_t = settings::default_data_dir())]
    pub(super) data_dir: PathBuf,
    /// The settings file [default: config.toml in the data folder]
    #[arg(long, global = true, env = "MBONGO_WORKER_CONFIG", value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// The form of log lines; RUST_LOG chooses their level
    #[arg(long, global = true, env = "MBONGO_WORKER_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub(super) log_format: logging::Format,
    #[arg(skip)]
    pub(super) in_force: settings::InForce,
}
