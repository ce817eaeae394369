//! What a kill or a full disk leaves half done in a data folder, and that the folder opens all the same.

use std::{fs, path::Path, process::Output};

use mbongo_worker::{
    data_dir::DataDir,
    files,
    ids::TaskId,
    journal::{Batch, SledStore, State, Store},
};
use tokio::process::Command;

use crate::support::TestHost;

async fn journal(data_dir: &DataDir, words: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    command.current_dir(data_dir.path().parent().unwrap()).arg("--data-dir").arg(data_dir.path());
    command.arg("journal").args(words).output().await.unwrap()
}

async fn succeeds(data_dir: &DataDir, words: &[&str]) -> String {
    let output = journal(data_dir, words).await;
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

async fn host_with_one_task() -> (TestHost, TaskId) {
    let mut host = TestHost::start().await;
    let id = host.until(host.submit("first").await, State::Anchored).await.id;
    host.restart().await;
    host.stop().await;
    (host, id)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_that_sled_never_finished_stops_no_command() {
    let (mut host, id) = host_with_one_task().await;
    let unfinished = host.data_dir.journal().join("snap.00000000000FFFFF.generating");
    for (bytes, export) in [("", "first.jsonl"), ("the first half of a snapshot", "second.jsonl")] {
        for words in [&["check"][..], &["export", export]] {
            fs::write(&unfinished, bytes).unwrap();
            succeeds(&host.data_dir, words).await;
        }
        fs::write(&unfinished, bytes).unwrap();
        host.restart().await;
        host.until(id, State::Anchored).await;
        host.stop().await;
    }
}

/// Opens the store, commits, and finds that commit after another opening.
async fn assert_works(dir: &Path) {
    let store = SledStore::open(dir.to_owned()).unwrap();
    store.commit(Batch::from([(b"key".to_vec(), Some(b"value".to_vec()))])).await.unwrap();
    drop(store);
    assert_eq!(SledStore::open(dir.to_owned()).unwrap().get(b"key").unwrap().unwrap(), b"value");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_first_start_that_was_cut_short_inside_a_write_starts_again() {
    let folder = tempfile::tempdir().unwrap();
    let whole = folder.path().join("whole");
    drop(SledStore::open(whole.clone()).unwrap());
    let [conf, log] = ["conf", "db"].map(|name| fs::read(whole.join(name)).unwrap());
    let zeroed = vec![0; conf.len()];

    // Every third length, and the one that lacks only the last byte.
    let cuts = |bytes: &[u8]| (0..bytes.len()).rev().step_by(3);
    let torn_confs = cuts(&conf).map(|length| (&conf[..length], &log[..0])).chain([(&zeroed[..], &log[..])]);
    let torn_logs = cuts(&log).map(|length| (&conf[..], &log[..length]));
    for (index, (conf, log)) in torn_confs.chain(torn_logs).enumerate() {
        println!("{} bytes of settings and {} of log", conf.len(), log.len());
        let dir = folder.path().join(index.to_string());
        fs::create_dir(&dir).unwrap();
        fs::write(dir.join("conf"), conf).unwrap();
        fs::write(dir.join("db"), log).unwrap();
        assert_works(&dir).await;
    }
}

/// Puts a whole folder back as an import leaves it that is killed after so many steps of its move.
fn cut_import_short(data_dir: &DataDir, steps_done: usize) {
    let staging = DataDir::create(&data_dir.path().join("import.partial")).unwrap();
    fs::hard_link(data_dir.journal_lock(), staging.journal_lock()).unwrap();
    fs::rename(data_dir.journal(), staging.journal()).unwrap();
    if steps_done < 2 {
        fs::rename(data_dir.vault(), staging.vault()).unwrap();
    }
    if steps_done < 1 {
        fs::remove_file(data_dir.journal_lock()).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_was_cut_short_is_finished_by_any_command_or_run_again() {
    let (host, _) = host_with_one_task().await;
    let data_dir = &host.data_dir;
    succeeds(data_dir, &["export", "export.jsonl"]).await;
    for (steps_done, imports_again) in [(0, true), (1, true), (1, false), (2, true), (2, false)] {
        cut_import_short(data_dir, steps_done);
        if imports_again {
            succeeds(data_dir, &["import", "export.jsonl"]).await;
        }
        assert!(succeeds(data_dir, &["check"]).await.contains("tasks: 1, sound payloads: 1, problems: 0"));
        assert!(!data_dir.path().join("import.partial").exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_staged_file_is_swept_only_once_its_writer_is_gone() {
    let (host, _) = host_with_one_task().await;
    let folders = [host.data_dir.path(), host.data_dir.path().parent().unwrap()];
    let abandoned = folders.map(|folder| folder.join(".mbongo-partial-old"));
    let in_use = folders.map(|folder| files::stage_in(folder).unwrap());
    abandoned.iter().for_each(|path| fs::write(path, "half").unwrap());
    succeeds(&host.data_dir, &["export", "export.jsonl"]).await;
    assert!(abandoned.iter().all(|path| !path.exists()));
    assert!(in_use.iter().all(|file| file.path().exists()));
}
