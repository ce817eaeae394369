//! The operator's commands, run as the real binary against a host with a scripted engine.

mod actions;
mod backup;
mod fixture;
mod node_access;
mod provider;
mod readiness;
mod reading;
mod reload;
mod runbook;
mod setup;
mod start_height;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod usage;
mod withdrawn;

use std::{fs, path::Path, process::Stdio};

use mbongo_worker::{data_dir::DataDir, ids::TaskId, journal::State};
use serde_json::Value;
use support::{Act, PATIENCE, TestHost};
use tokio::process::Command;

/// Part of every input, and so of every result.
const PRIVATE: &str = "quince-canary";

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    fn json(self) -> Vec<Value> {
        json_lines(&self.ok())
    }

    #[track_caller]
    fn fails_with(self, message: &str) -> String {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.status != 0 && said.contains(message), "status {}: {said}", self.status);
        self.stdout
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The binary, with none of this machine's settings or downloads. `words` is split at spaces.
fn command(data_dir: &DataDir, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    command
        .env_clear()
        .env("MBONGO_WORKER_DATA_DIR", data_dir.path())
        .env("XDG_CACHE_HOME", data_dir.path().with_extension("cache"));
    command.args(words.split_whitespace()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn run(data_dir: &DataDir, words: &str) -> Ran {
    let output = tokio::time::timeout(PATIENCE, command(data_dir, words).output()).await.unwrap().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!stdout.contains(PRIVATE) && !stderr.contains(PRIVATE), "`{words}` printed private text");
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

/// A new folder that holds the keys of `from`.
fn with_keys_of(from: &DataDir, path: &Path) -> DataDir {
    let folder = DataDir::create(path).unwrap();
    for key in [DataDir::executor_key, DataDir::vault_key] {
        fs::copy(key(from), key(&folder)).unwrap();
    }
    folder
}

/// A running host with a task of each kind. Its engine hangs on `stuck`, so `queued` waits behind that.
struct Eventful {
    host: TestHost,
    /// Anchored at the second attempt.
    retried: TaskId,
    parked: TaskId,
    cancelled: TaskId,
    stuck: TaskId,
    queued: TaskId,
}

impl Eventful {
    async fn start() -> Self {
        let host = TestHost::start().await;
        let mut died = false;
        host.engine.on_text(move |text| match text.split(' ').next() {
            Some("dies") if !std::mem::replace(&mut died, true) => Act::Die,
            Some("long") => Act::CutOff,
            Some("hangs") => Act::Stall,
            _ => Act::INSTANT,
        });
        let reach =
            async |word: &str, state| host.until(host.submit(&format!("{word} {PRIVATE}")).await, state).await.id;
        let (retried, parked) = (reach("dies", State::Anchored).await, reach("long", State::Parked).await);
        let (stuck, cancelled) = (reach("hangs", State::Running).await, reach("unwanted", State::Queued).await);
        run(&host.data_dir, &format!("task cancel {cancelled}")).await.ok();
        let queued = reach("waits", State::Queued).await;
        Self { host, retried, parked, cancelled, stuck, queued }
    }
}

/// The ids that `journal list` prints under these flags.
async fn listed(data_dir: &DataDir, flags: &str) -> Vec<TaskId> {
    let tasks = run(data_dir, &format!("journal list --json {flags}")).await.json();
    tasks.iter().map(|task| task["task_id"].as_str().unwrap().parse().unwrap()).collect()
}

async fn shown(data_dir: &DataDir, id: TaskId) -> Value {
    run(data_dir, &format!("journal show --json {id}")).await.json().remove(0)
}

fn events(shown: &Value) -> Vec<&str> {
    shown["timeline"].as_array().unwrap().iter().map(|moment| moment["event"].as_str().unwrap()).collect()
}
