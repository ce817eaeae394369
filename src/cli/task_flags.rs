//! The flags that say from which block on tasks are taken, how often one is tried, and for how long it is kept.

use std::time::Duration;

use super::service::{positive_duration, spelled};
use crate::actors::Settings;

#[derive(clap::Args)]
pub struct TaskFlags {
    /// How many failed attempts park a task
    #[arg(long, env = "MBONGO_WORKER_MAX_ATTEMPTS", value_name = "N", default_value_t = Settings::default().max_attempts, value_parser = clap::value_parser!(u32).range(1..=100))]
    max_attempts: u32,
    /// How long an anchored result or a parked input is kept
    #[arg(long, env = "MBONGO_WORKER_RETENTION", value_name = "DURATION", default_value = spelled(Settings::default().retention), value_parser = positive_duration)]
    retention: Duration,
    /// How long the records of an ended task are kept after its last event
    #[arg(long, env = "MBONGO_WORKER_HISTORY", value_name = "DURATION", default_value = spelled(Settings::default().history), value_parser = positive_duration)]
    history: Duration,
    /// The oldest block whose tasks are taken, for a key that has moved here [default: 64 blocks before the first start]
    #[arg(long, env = "MBONGO_WORKER_START_HEIGHT", value_name = "HEIGHT")]
    start_height: Option<u64>,
}

impl TaskFlags {
    pub fn applied_to(&self, settings: &Settings) -> Settings {
        let Self { max_attempts, retention, history, start_height } = *self;
        Settings { max_attempts, retention, history, start_height, ..settings.clone() }
    }
}
