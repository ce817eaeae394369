//! Runs the other programs that provisioning needs, each with a time limit.

use std::{
    ffi::{OsStr, OsString},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use tokio::process::Command;

/// For a program that only describes itself.
pub const SHORT: Duration = Duration::from_secs(30);
/// For an installer or a quantiser.
pub const LONG: Duration = Duration::from_secs(3600);
const QUOTED_LINES: usize = 5;

/// A llama.cpp program, started as the engine is: no variable or working folder can add a library.
pub fn bare(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir("/");
    command
}

/// An installer needs the user's `variables`, such as a proxy. It gets none of this program's, which may hold secrets.
pub fn installer(program: impl AsRef<OsStr>, variables: impl Iterator<Item = (OsString, OsString)>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(variables.filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"MBONGO_")));
    command
}

/// The exit status, and stdout followed by stderr.
pub async fn run(command: &mut Command, limit: Duration) -> anyhow::Result<(ExitStatus, String)> {
    let output = tokio::time::timeout(limit, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let program = command.as_std().get_program().display();
    let output = output.with_context(|| format!("{program} did not finish in {} s", limit.as_secs()))?;
    let output = output.with_context(|| format!("cannot run {program}"))?;
    Ok((output.status, String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()))
}

/// As [`run`], but a failure is an error that quotes the program's last lines.
pub async fn succeed(command: &mut Command, limit: Duration) -> anyhow::Result<String> {
    let (status, text) = run(command, limit).await?;
    let lines: Vec<_> = text.trim().lines().collect();
    let last = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
    ensure!(status.success(), "{} failed ({status}): {last}", command.as_std().get_program().display());
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_installer_gets_every_variable_but_ours() {
        let names = ["MBONGO_WORKER_NODE_TOKEN", "https_proxy", "MBONGO_WORKER_NATS_URL"];
        let mut command = installer("/usr/bin/env", names.into_iter().map(|name| (name.into(), "value".into())));
        assert_eq!(command.output().await.unwrap().stdout, b"https_proxy=value\n");
    }
}
