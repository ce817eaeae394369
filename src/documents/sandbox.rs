//! Reads a document in a copy of this program, under limits. The formats are too rich to bound from inside: a small
//! file can unpack to gigabytes, loop or overflow the stack, and that must cost one file and not the batch.

use std::{
    io::{self, Write},
    process::{Command, ExitCode, Stdio},
};

use encoding_rs::Encoding;
use nix::sys::resource::{Resource, setrlimit};
use serde::{Deserialize, Serialize};

use super::{
    error::{DocumentError, read_bounded},
    format::extract_unconfined,
};

const HELPER_ARGUMENT: &str = "--read-document-from-stdin";
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const MAX_CPU_S: u64 = 20;

#[derive(Serialize, Deserialize)]
enum Answer {
    Text(String),
    TooLarge,
    Unreadable(String),
}

pub fn extract(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String, DocumentError> {
    let mut command = without_variables("/proc/self/exe");
    command.arg(HELPER_ARGUMENT).args(encoding.map(Encoding::name));
    // A panic's message can quote the document.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut helper = command.spawn()?;
    // A helper that stops reading has died, which its missing answer shows.
    let _ = helper.stdin.take().map(|mut stdin| stdin.write_all(bytes));
    match serde_json::from_slice(&helper.wait_with_output()?.stdout) {
        Ok(Answer::Text(text)) => Ok(text),
        Ok(Answer::TooLarge) => Err(DocumentError::TooLarge),
        Ok(Answer::Unreadable(cause)) => Err(DocumentError::Unreadable(cause)),
        Err(_) => Err(DocumentError::Unreadable(format!(
            "it is damaged, or needs over {MAX_CPU_S} s or {} MiB to read",
            MAX_MEMORY_BYTES >> 20
        ))),
    }
}

/// They may hold secrets, which a process that reads strangers' files must not have.
fn without_variables(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    command
}

/// Does the helper's work if this process was started as one. A program that reads documents calls it first.
pub fn serve_if_helper() -> Option<ExitCode> {
    (std::env::args_os().nth(1)? == HELPER_ARGUMENT).then(|| serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn serve() -> anyhow::Result<()> {
    use Resource::{RLIMIT_CPU, RLIMIT_DATA};
    for (resource, limit) in [(RLIMIT_DATA, MAX_MEMORY_BYTES), (RLIMIT_CPU, MAX_CPU_S)] {
        // This fails only under a limit that is tighter already.
        let _ = setrlimit(resource, limit, limit);
    }
    let encoding = std::env::args().nth(2).and_then(|name| Encoding::for_label(name.as_bytes()));
    let answer = match extract_unconfined(&read_bounded(io::stdin())?, encoding) {
        Ok(text) => Answer::Text(text),
        Err(DocumentError::TooLarge) => Answer::TooLarge,
        Err(error) => Answer::Unreadable(error.to_string()),
    };
    Ok(serde_json::to_writer(io::stdout(), &answer)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_helper_inherits_no_variable() {
        assert!(super::without_variables("/usr/bin/env").output().unwrap().stdout.is_empty());
    }
}
