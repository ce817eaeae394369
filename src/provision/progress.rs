//! Progress on stderr: a log line for each long step, and on a terminal a bar beneath it.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar that counts bytes, and clears itself when dropped.
pub fn bytes(step: String) -> ProgressBar {
    start(step, "  {wide_bar} {bytes}/{total_bytes} {bytes_per_sec} {eta}")
}

/// For a step of unknown length.
pub fn spinner(step: String) -> ProgressBar {
    start(step, "  {spinner} {elapsed}")
}

fn start(step: String, template: &str) -> ProgressBar {
    tracing::info!("{step}");
    let style = ProgressStyle::with_template(template).expect("both templates are well formed");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}
