//! Logs go to stderr, at a level that suits the command unless `RUST_LOG` says otherwise.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use tracing_subscriber::{EnvFilter, Layer, fmt, layer::SubscriberExt, util::SubscriberInitExt};

/// A command that runs until it is stopped.
pub const SERVICE: &str = "warn,ractor=off,rustls_platform_verifier=off,async_nats=error,mbongo_worker=info";
pub const ONE_SHOT: &str = "error,ractor=off,rustls_platform_verifier=off,mbongo_worker=info";
/// The demo tells of the failure that it causes in its own words.
pub const DEMO: &str = "error,ractor=off,mbongo_worker=info,mbongo_worker::actors=error";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// `copy` gets every line down to the debug level, whatever stderr gets.
pub fn start(format: Format, default_filter: &str, copy: Option<Arc<std::fs::File>>) {
    // A panic's message can quote the text that was being worked on, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panic")));
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_filter));
    let stderr = fmt::layer().with_writer(io::stderr).with_target(false).with_ansi(io::stderr().is_terminal());
    let stderr = match format {
        Format::Text if default_filter == SERVICE => stderr.boxed(),
        Format::Text => stderr.without_time().boxed(),
        Format::Json => stderr.json().boxed(),
    };
    let copy = copy.map(|file| fmt::layer().with_writer(file).with_ansi(false).with_filter(EnvFilter::new("debug")));
    tracing_subscriber::registry().with(stderr.with_filter(filter)).with(copy).init();
}
