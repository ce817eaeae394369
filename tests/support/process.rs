//! A real child process whose output the test can wait on, and which it can signal.

use std::{
    process::{ExitStatus, Stdio},
    sync::{Arc, Mutex},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::{Child, Command},
    task::JoinSet,
};

use super::{PATIENCE, eventually};

/// The output of one or more processes, in the order of its arrival.
#[derive(Clone, Default)]
pub struct Log {
    text: Arc<Mutex<String>>,
    quiet: bool,
}

impl Log {
    /// One that is not also printed.
    pub fn quiet() -> Self {
        Self { quiet: true, ..Self::default() }
    }

    pub fn text(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    /// A place from which to look for later lines.
    pub fn mark(&self) -> usize {
        self.text.lock().unwrap().len()
    }

    pub fn find(&self, mark: usize, words: &str) -> Option<String> {
        self.text.lock().unwrap()[mark..].lines().find(|line| line.contains(words)).map(str::to_owned)
    }

    pub async fn wait(&self, mark: usize, words: &str) -> String {
        eventually(words, async || self.find(mark, words)).await
    }

    async fn absorb(self, output: impl AsyncRead + Unpin) {
        let mut lines = BufReader::new(output).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if !self.quiet {
                // The test harness shows this if the test fails.
                println!("{line}");
            }
            self.text.lock().unwrap().extend([&line, "\n"]);
        }
    }
}

/// Killed on drop.
pub struct Process {
    child: Child,
    pub pid: u32,
    readers: JoinSet<()>,
}

impl Process {
    pub fn spawn(command: &mut Command, log: &Log) -> Self {
        let command = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut readers = JoinSet::new();
        readers.spawn(log.clone().absorb(child.stdout.take().unwrap()));
        readers.spawn(log.clone().absorb(child.stderr.take().unwrap()));
        Self { pid: child.id().unwrap(), child, readers }
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub async fn exit(mut self) -> ExitStatus {
        let status = tokio::time::timeout(PATIENCE, self.child.wait()).await.expect("the process ends").unwrap();
        self.readers.join_all().await;
        status
    }

    pub async fn end(self, with: Signal) -> ExitStatus {
        signal(self.pid, with);
        self.exit().await
    }

    /// Its `llama-server` children, from the moment they are executed.
    pub fn engines(&self) -> Vec<u32> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        let children: String =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
        children.split_whitespace().map(|pid| pid.parse().unwrap()).filter(|pid| is_engine(*pid)).collect()
    }

    pub async fn engine(&self) -> u32 {
        eventually("an engine", async || self.engines().pop()).await
    }
}

/// False once it has died, even before it is reaped, and for the calls that only identify the runtime.
pub fn is_engine(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.contains("engine.sock"))
}

/// Says whether the process was there to get it.
pub fn signal(pid: u32, signal: Signal) -> bool {
    kill(Pid::from_raw(pid.try_into().unwrap()), signal).is_ok()
}
