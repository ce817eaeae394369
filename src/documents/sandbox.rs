//! Reads a PDF in a copy of this program, under limits. PDF is too rich to bound from inside: a small file
//! can unpack to gigabytes, loop or overflow the stack, and that must cost one file and not the batch.

use std::{
    io::{self, Write},
    process::{Command, ExitCode, Stdio},
};

use nix::sys::resource::{Resource, setrlimit};

use super::{DocumentError, MAX_FILE_BYTES, pdf, read_bounded};

const HELPER_ARGUMENT: &str = "--read-pdf-from-stdin";
const MAX_MEMORY_BYTES: u64 = 1 << 30;
const MAX_CPU_S: u64 = 20;

pub fn pdf_text(bytes: &[u8]) -> Result<String, DocumentError> {
    let mut command = Command::new("/proc/self/exe");
    // A panic's message can quote the document.
    command.arg(HELPER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut helper = command.spawn()?;
    // A helper that stops reading has died, which its missing answer shows.
    let _ = helper.stdin.take().map(|mut stdin| stdin.write_all(bytes));
    let answer = serde_json::from_slice(&helper.wait_with_output()?.stdout).unwrap_or_else(|_| {
        Err(format!("it is a damaged PDF, or needs over {MAX_CPU_S} s or {} MiB to read", MAX_MEMORY_BYTES >> 20))
    });
    answer.map_err(DocumentError::Unreadable)
}

/// Does the helper's work if this process was started as one. A program that reads PDFs calls it first.
pub fn serve_if_helper() -> Option<ExitCode> {
    let serve = || -> anyhow::Result<()> {
        use Resource::{RLIMIT_CORE, RLIMIT_CPU, RLIMIT_DATA};
        for (resource, limit) in [(RLIMIT_DATA, MAX_MEMORY_BYTES), (RLIMIT_CPU, MAX_CPU_S), (RLIMIT_CORE, 0)] {
            // This fails only under a limit that is tighter already.
            let _ = setrlimit(resource, limit, limit);
        }
        let answer = pdf::text(read_bounded(io::stdin(), MAX_FILE_BYTES)?).map_err(|fault| fault.to_string());
        Ok(serde_json::to_writer(io::stdout(), &answer)?)
    };
    (std::env::args_os().nth(1)? == HELPER_ARGUMENT).then(|| serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
