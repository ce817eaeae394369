//! What can still be read while the disk is slow, full or failing.

use std::{
    fs::{self, File},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use mbongo_worker::{
    chain::Key,
    client::FrontClient,
    clock::now_ms,
    data_dir::DataDir,
    http,
    ids::{TaskId, random},
    journal::{Batch, Change, HostEvent, Order, SledStore, State, Store},
    protocol::{Credentials, Paging, Request, Watch},
};
use nix::{sys::stat::Mode, unistd::mkfifo};

use crate::{
    loop_disk::LoopDisk,
    support::{Config, PATIENCE, TestHost, eventually, note_profile},
};

/// Holds the next commit between its write and its fsync, and fails it on drop. The commit opens every side file
/// of sled's to sync it: a pipe among them opens only once it has a writer, and cannot be synced.
struct StalledSync {
    journal: PathBuf,
}

impl StalledSync {
    fn new(journal: &Path) -> Self {
        mkfifo(&journal.join("blobs/pipe"), Mode::S_IRWXU).unwrap();
        Self { journal: journal.to_owned() }
    }

    /// Returns once sled has written this word, whose commit therefore is stalled.
    async fn holds(&self, word: &str) {
        let is_written = || String::from_utf8_lossy(&fs::read(self.journal.join("db")).unwrap()).contains(word);
        eventually("sled's write", async || is_written().then_some(())).await;
    }
}

impl Drop for StalledSync {
    fn drop(&mut self) {
        let pipe = self.journal.join("blobs/pipe");
        File::options().write(true).open(&pipe).unwrap();
        fs::remove_file(pipe).unwrap();
    }
}

fn batch(pairs: &[(&str, Option<&str>)]) -> Batch {
    pairs.iter().map(|(key, value)| (key.as_bytes().to_vec(), value.map(|value| value.as_bytes().to_vec()))).collect()
}

fn pairs(store: &SledStore, order: Order, limit: usize) -> Vec<String> {
    let mut found = Vec::new();
    let mut visit = |key: &[u8], value: &[u8]| {
        found.push(String::from_utf8([key, b"=", value].concat()).unwrap());
        if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    store.scan(b"a".to_vec()..b"z".to_vec(), order, &mut visit).unwrap();
    found
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_get_the_last_durable_state_during_an_fsync_and_after_its_failure() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path().join("journal");
    let store = Arc::new(SledStore::open(dir.clone()).unwrap());
    store.commit(batch(&["a", "c", "d", "f"].map(|key| (key, Some("old"))))).await.unwrap();
    let assert_old = || {
        assert_eq!(["a", "b"].map(|key| store.get(key.as_bytes()).unwrap()), [Some(b"old".to_vec()), None]);
        for limit in 1..=4 {
            assert_eq!(pairs(&store, Order::Ascending, limit), ["a=old", "c=old", "d=old", "f=old"][..limit]);
            assert_eq!(pairs(&store, Order::Descending, limit), ["f=old", "d=old", "c=old", "a=old"][..limit]);
        }
    };

    let (stall, writer) = (StalledSync::new(&dir), store.clone());
    let changes = batch(&[("a", None), ("b", Some("added")), ("d", Some("changed")), ("f", None)]);
    let commit = tokio::spawn(async move { writer.commit(changes).await });
    stall.holds("changed").await;
    assert_old();
    drop(stall);
    assert!(commit.await.unwrap().is_err());
    assert_old();
    assert!(store.commit(Batch::new()).await.is_err(), "nothing is built on a write that may not last");

    store.reopen().await.unwrap();
    assert_eq!(store.get(b"a").unwrap(), None);
    assert_eq!(pairs(&store, Order::Ascending, 9), ["b=added", "c=old", "d=changed"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn while_sled_reopens_recent_values_are_read_and_other_reads_hold_up_no_task() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path().join("journal");
    let store = Arc::new(SledStore::open(dir.clone()).unwrap());
    store.commit(batch(&[("a", Some("recent"))])).await.unwrap();

    let (stall, reopener, reader) = (StalledSync::new(&dir), store.clone(), store.clone());
    tokio::spawn(async move { reopener.reopen().await });
    let is_snapshot = |file: fs::DirEntry| file.file_name().to_string_lossy().starts_with("snap.");
    eventually("the reopening", async || fs::read_dir(&dir).unwrap().flatten().any(is_snapshot).then_some(())).await;
    assert_eq!(store.get(b"a").unwrap().unwrap(), b"recent");

    let (begins, has_begun) = tokio::sync::oneshot::channel();
    let waiting = tokio::spawn(async move {
        begins.send(()).unwrap();
        reader.get(b"unknown")
    });
    has_begun.await.unwrap();
    tokio::time::timeout(PATIENCE, tokio::spawn(async {})).await.unwrap().unwrap();
    assert!(!waiting.is_finished());
    drop(stall);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_side_file_that_cannot_be_written_hangs_nothing_and_asks_for_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let dir = folder.path().join("journal");
    let store = SledStore::open(dir.clone()).unwrap();
    fs::remove_dir(dir.join("blobs")).unwrap();
    assert!(store.commit(batch(&[("a", Some(&"x".repeat(200_000)))])).await.is_err());
    assert!(store.reopen().await.unwrap_err().to_string().contains("restart the host"));
    drop(store);
}

async fn assert_serves(front: &FrontClient, anchored: TaskId) {
    assert!(front.status(anchored, Watch::default()).await.unwrap().result_available);
    assert_eq!(front.tasks(Paging::default()).await.unwrap().tasks.len(), 1);
    assert!(!front.result(anchored).await.unwrap().is_empty());
}

/// On one thread, so that a single read which waited for the commit would stop every route.
#[tokio::test]
async fn every_route_answers_while_a_commit_waits_for_its_fsync() {
    let host = TestHost::start().await;
    let anchored = host.until(host.submit("first").await, State::Anchored).await.id;
    let (key, input) = (Key::dev_funder(), note_profile().job.input.envelope("second"));
    let seen = host.task_for(&key, &note_profile(), "second");
    host.commit(&key, std::slice::from_ref(&seen)).await;
    host.until(seen.id(), State::Seen).await;
    let front = FrontClient::new(host.front_url(), key, Vec::new()).unwrap();

    let (stall, journal) = (StalledSync::new(&host.data_dir.journal()), host.journal());
    let log = || fs::read(host.data_dir.journal().join("db")).unwrap();
    let log_before = log();
    let write = journal.write(vec![Change::Host(HostEvent::Resumed)]);
    let meanwhile = async {
        eventually("sled's write", async || (log() != log_before).then_some(())).await;
        // A registration reads the task twice before it stores the input and joins the next commit.
        let register = journal.register(seen.id(), input.as_bytes(), Default::default(), 0);
        let is_stored = || fs::read_dir(host.data_dir.vault()).unwrap().count() == 2;
        tokio::select! {
            _ = register => panic!("a registration was acknowledged before the commit ahead of it"),
            () = eventually("the input", async || is_stored().then_some(())) => {}
        }
        assert_serves(&front, anchored).await;
        drop(stall);
    };
    let (written, ()) = tokio::time::timeout(PATIENCE, async { tokio::join!(write, meanwhile) }).await.unwrap();
    assert!(written.is_err());
    assert_serves(&front, anchored).await;
}

/// Sends one signed request for a result twice, and gives both statuses.
async fn fetch_and_replay(host: &TestHost, id: TaskId) -> [u16; 2] {
    let path = format!("/v1/tasks/{id}/result");
    let request = Request { method: "GET", path: &path, body: &[] };
    let headers = Credentials::sign(&Key::dev_funder(), request, now_ms() / 1000, random()).headers();
    let (client, url) = (http::direct().build().unwrap(), format!("{}{path}", host.front_url()));
    let send = async || client.get(&url).headers(headers.clone()).send().await.unwrap().status().as_u16();
    [send().await, send().await]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root and a loop device"]
async fn a_full_disk_serves_anchored_results_and_the_host_goes_on_once_it_is_freed() {
    let Some(disk) = LoopDisk::or_skip("the test of a full disk") else { return };
    let mut host = TestHost::stopped(Config::default()).await;
    let on_disk = DataDir::create(&disk.path().join("data")).unwrap();
    fs::copy(host.data_dir.executor_key(), on_disk.executor_key()).unwrap();
    host.data_dir = on_disk;
    host.restart().await;
    let anchored = host.until(host.submit("first").await, State::Anchored).await.id;
    host.restart().await;

    let filler = disk.fill();
    let refused = host.journal().write(vec![Change::Host(HostEvent::Resumed)]).await.unwrap_err();
    assert!(refused.to_string().contains("No space left"), "{refused}");
    assert_serves(&FrontClient::new(host.front_url(), Key::dev_funder(), Vec::new()).unwrap(), anchored).await;
    assert_eq!(fetch_and_replay(&host, anchored).await, [200, 401]);

    drop(filler);
    eventually("the disk to work again", async || host.journal().fault().is_none().then_some(())).await;
    host.until(host.submit("second").await, State::Anchored).await;

    // A command on the stopped host blames the disk, and leaves a folder that opens.
    host.stop().await;
    disk.settle().await;
    let filler = disk.fill();
    let refusal = format!("{:#}", host.try_restart().await.unwrap_err());
    assert!(refusal.contains("No space left") && !refusal.contains("backup"), "{refusal}");
    drop(filler);
    host.restart().await;
    host.until(anchored, State::Anchored).await;
    host.stop().await;
}
