//! Starts `llama-server` on a private socket and waits until it has loaded its model.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::process::Command;

use super::{Activity, Awaited, Fault, api::Api, process::Process, stall::frozen};
use crate::scratch::ScratchDir;

/// Generous, since a cold disk is slow and a dead or frozen process is noticed at once anyway.
const LOAD_TIMEOUT: Duration = Duration::from_secs(600);
const READY_POLL: Duration = Duration::from_millis(10);

pub struct LlamaServer {
    pub process: Process,
    pub api: Api,
}

/// The command for `runtime` on `model`, with `flags` and an empty environment.
pub fn command(runtime: &Path, model: &Path, flags: &str) -> Command {
    // The process starts in a folder of its own.
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut command = Command::new(absolute(runtime));
    command.env_clear().arg("--model").arg(absolute(model)).args(flags.split_whitespace());
    command
}

/// Only its owner can enter the folder, which is all that guards the socket.
pub(super) fn socket_in(home: &ScratchDir) -> PathBuf {
    home.path().join("engine.sock")
}

impl LlamaServer {
    pub async fn start(mut command: Command) -> Result<Self, Fault> {
        let unstarted = |error| Fault::Engine(format!("cannot start the engine: {error}"));
        let home = ScratchDir::new().map_err(unstarted)?;
        let api = Api::new(&socket_in(&home))?;
        command.arg("--host").arg(socket_in(&home));
        let (process, log) = Process::spawn(command, home).await.map_err(unstarted)?;
        let ready = async {
            while !api.is_ready().await {
                tokio::time::sleep(READY_POLL).await;
            }
        };
        let loading = || Some(Activity { awaited: Awaited::Prompt, cpu_time: process.cpu_time()? });
        tokio::select! {
            loaded = tokio::time::timeout(LOAD_TIMEOUT, ready) => {
                loaded.map_err(|_| Fault::Engine(format!("engine not loaded after {} s", LOAD_TIMEOUT.as_secs())))?;
            }
            cause = frozen(loading) => return Err(Fault::Engine(format!("{cause} while loading"))),
            cause = process.exited() => {
                // It has seen no task, so its log is not private.
                let log = tokio::time::timeout(READY_POLL * 10, log).await.ok().and_then(Result::ok).unwrap_or_default();
                return Err(Fault::Engine(format!("{cause} while loading: {log}").trim_end_matches([':', ' ']).to_owned()));
            }
        }
        Ok(Self { process, api })
    }
}
