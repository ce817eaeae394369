//! What a data folder goes through. Each scenario arms the trap for its own part, and leaves every task anchored.

use std::{fs, time::Duration};

use mbongo_worker::{
    admin::{Client, Request},
    clock::now_ms,
    data_dir::DataDir,
    files,
    ids::TaskId,
    journal::{Change, Findings, HostEvent, Record},
    protocol::State,
    vault::{Kind, Payload},
};

use super::trial::{Trial, new_text};

const EXPORT: &str = "export.jsonl";
/// Host records that together fill more than one of sled's segments.
const LONG_PAST: Past = Past { records: 300, bytes_each: 2_000 };
/// Host records so large that sled keeps their nodes in side files.
const BULKY_PAST: Past = Past { records: 20, bytes_each: 16_000 };
/// With [`LONG_PAST`], so many checks make more accesses than sled is given for one opening.
const CHECKS_TO_REOPEN: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Scenario {
    FirstStart,
    Restart,
    TaskLife,
    Reopening,
    Janitor,
    SideFiles,
    Export,
    Import,
}

struct Past {
    records: usize,
    bytes_each: usize,
}

impl Scenario {
    /// A call without which the scenario has not done what it is for.
    pub fn landmark(self) -> &'static str {
        match self {
            Self::FirstStart => "rename /data/vault.key",
            Self::Restart | Self::Reopening => "rename /data/journal/snap.*",
            Self::TaskLife => "remove /data/vault/*.input",
            Self::Janitor => "remove /data/vault/*.result",
            Self::SideFiles => "write /data/journal/blobs/*",
            Self::Export => "rename /export.jsonl",
            Self::Import => "rename /data/journal",
        }
    }

    pub async fn play(self, trial: &mut Trial) {
        match self {
            Self::FirstStart => first_start(trial).await,
            Self::Restart => restart(trial).await,
            Self::TaskLife => task_life(trial).await,
            Self::Reopening => reopening(trial).await,
            Self::Janitor => janitor(trial, LONG_PAST).await,
            Self::SideFiles => janitor(trial, BULKY_PAST).await,
            Self::Export => export(trial).await,
            Self::Import => import(trial).await,
        }
    }
}

async fn first_start(trial: &mut Trial) {
    trial.trap.arm();
    trial.serve().await;
    trial.disarm().await;
    trial.run_task().await;
}

/// From a kill in mid-attempt that left half a payload, through the retry, to a clean stop.
async fn restart(trial: &mut Trial) {
    let interrupted = leave_unfinished(trial).await;
    let torn = Payload { task: interrupted, kind: Kind::Result };
    fs::write(trial.data_dir.vault().join(torn.to_string()), "half").unwrap();
    trial.trap.arm();
    trial.reach(interrupted, State::Completed).await;
    trial.stop().await;
    trial.disarm().await;
}

async fn task_life(trial: &mut Trial) {
    trial.terms().await;
    trial.trap.arm();
    trial.run_task().await;
    trial.disarm().await;
}

async fn reopening(trial: &mut Trial) {
    give_past(trial, LONG_PAST).await;
    trial.terms().await;
    trial.trap.arm();
    for _ in 0..CHECKS_TO_REOPEN {
        let data_dir = &trial.data_dir.clone();
        let check = |_| async move {
            let client = Client::running(data_dir).await.ok()??;
            client.ask::<Findings>(Request::Check).await.ok()?.one().await.ok()
        };
        assert_eq!(trial.until(check).await.problems, Vec::<String>::new());
    }
    let id = trial.submit(&new_text()).await;
    trial.disarm().await;
    trial.reach(id, State::Completed).await;
}

/// A result expires and the host's old records go, in a commit that rewrites much of sled's log.
async fn janitor(trial: &mut Trial, past: Past) {
    give_past(trial, past).await;
    let expiring = trial.submit_unjudged(&new_text()).await;
    trial.reach(expiring, State::Completed).await;
    trial.stop().await;
    // The shortest retention. Without the wait the janitor would come back only after five seconds.
    tokio::time::sleep(Duration::from_secs(1)).await;

    trial.flags = &["--retention", "1s", "--history", "1h"];
    trial.trap.arm_after("bind /data/admin.sock");
    trial.await_vault_of("nothing").await;
    trial.stop().await;
    trial.disarm().await;
    trial.flags = &[];
    trial.run_task().await;
}

async fn export(trial: &mut Trial) {
    let unfinished = leave_unfinished(trial).await;
    trial.trap.arm();
    let reported = trial.run(&["journal", "export", EXPORT]).await;
    trial.disarm().await;
    if !reported && !trial.root.join(EXPORT).exists() {
        assert!(trial.run(&["journal", "export", EXPORT]).await);
    }
    assert!(trial.run(&["journal", "check"]).await);
    keep_only_keys(trial);
    assert!(trial.run(&["journal", "import", EXPORT]).await);
    trial.reach(unfinished, State::Completed).await;
}

async fn import(trial: &mut Trial) {
    give_past(trial, LONG_PAST).await;
    let unfinished = leave_unfinished(trial).await;
    assert!(trial.run(&["journal", "export", EXPORT]).await);
    keep_only_keys(trial);
    trial.trap.arm();
    let reported = trial.run(&["journal", "import", EXPORT]).await;
    trial.disarm().await;
    // Once the folder shows a journal, `serve` must find the whole of it.
    if !reported && !trial.data_dir.has_journal() {
        assert!(trial.run(&["journal", "import", EXPORT]).await);
    }
    trial.reach(unfinished, State::Completed).await;
}

/// Kills a host that has one task anchored and one running, and gives the running one.
async fn leave_unfinished(trial: &mut Trial) -> TaskId {
    trial.run_task().await;
    let text = new_text();
    trial.engine.hanging.lock().unwrap().insert(text.clone());
    let id = trial.submit(&text).await;
    trial.reach(id, State::Executing).await;
    trial.kill().await;
    trial.engine.hanging.lock().unwrap().remove(&text);
    id
}

/// Starts the journal with host records of a day ago.
async fn give_past(trial: &Trial, past: Past) {
    let journal = DataDir::create(trial.data_dir.path()).unwrap().open_journal().await.unwrap();
    let at_ms = now_ms() - 24 * 3_600_000;
    let record = Record { at_ms, event: HostEvent::Paused { reason: "x".repeat(past.bytes_each) } };
    journal.write((0..past.records).map(|_| Change::RestoreHost(record.clone())).collect()).await.unwrap();
}

/// As an operator prepares a folder for an import, long enough before it for that to be on disk.
fn keep_only_keys(trial: &Trial) {
    let data_dir = &trial.data_dir;
    for folder in [data_dir.journal(), data_dir.vault(), data_dir.replays()] {
        fs::remove_dir_all(folder).unwrap();
    }
    fs::remove_file(data_dir.journal_lock()).unwrap();
    files::sync_dir(data_dir.path()).unwrap();
}
