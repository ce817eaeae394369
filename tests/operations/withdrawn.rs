//! A restore does not bring back what was cancelled or deleted after its export.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Stdio,
};

use mbongo_worker::{
    chain::Key,
    client::FrontClient,
    data_dir::DataDir,
    ids::TaskId,
    journal::{Event, OldFolder, Party, State, Withdrawals},
    protocol::{self, ErrorCode, Watch},
};
use serde_json::{Value, json};

use crate::{
    Eventful, command, run, shown,
    support::{Act, TestHost, eventually},
    with_keys_of,
};

/// A stopped host, and an export from before its clients changed their minds.
struct Aftermath {
    host: TestHost,
    export: PathBuf,
    /// Queued in the export, and left alone.
    kept: TaskId,
    /// Anchored before the export, and deleted after it.
    deleted: TaskId,
    /// Queued in the export, and cancelled after it.
    cancelled: TaskId,
    /// Running in the export, then anchored and deleted.
    finished: TaskId,
    /// Submitted and cancelled after the export.
    newcomer: TaskId,
}

impl Aftermath {
    async fn new() -> Self {
        let Eventful { mut host, retried: deleted, stuck: finished, queued: cancelled, .. } = Eventful::start().await;
        let kept = host.submit("kept").await;
        let order = async |host: &TestHost, id, event| host.journal().append(id, event).await.unwrap();
        let (cancel, delete) =
            (Event::Cancelled { by: Party::Submitter }, Event::ResultDeleted { by: Party::Submitter });
        let export = host.data_dir.path().with_file_name("backups").join("monday.jsonl");
        fs::create_dir(export.parent().unwrap()).unwrap();
        run(&host.data_dir, &format!("journal export {}", export.display())).await.ok();

        let newcomer = host.submit("newcomer").await;
        order(&host, newcomer, cancel.clone()).await;
        order(&host, cancelled, cancel).await;
        order(&host, deleted, delete.clone()).await;
        host.stop().await;
        host.engine.on_text(|_| Act::INSTANT);
        host.restart().await;
        host.until(finished, State::Anchored).await;
        host.until(kept, State::Anchored).await;
        order(&host, finished, delete).await;
        host.stop().await;
        Self { host, export, kept, deleted, cancelled, finished, newcomer }
    }

    fn old(&self) -> &DataDir {
        &self.host.data_dir
    }

    /// An empty folder with the keys, at this path from the old folder's parent.
    fn target(&self, name: &str) -> DataDir {
        with_keys_of(self.old(), &self.old().path().with_file_name(name))
    }

    async fn import(&self, target: &DataDir, flags: &str) -> Value {
        run(target, &format!("journal import --json {} {flags}", self.export.display())).await.json().remove(0)
    }

    async fn assert_withdrawn(&self, target: &DataDir, case: &str) {
        run(target, "journal check").await.ok();
        for id in [self.deleted, self.cancelled, self.finished, self.newcomer] {
            assert!(!has_file(target, id), "{case}");
        }
        assert!(has_file(target, self.kept), "{case}");
        assert_eq!(shown(target, self.cancelled).await["state"], "cancelled", "{case}");
    }
}

fn has_file(data_dir: &DataDir, id: TaskId) -> bool {
    ["input", "result"].iter().any(|kind| data_dir.vault().join(format!("{id}.{kind}")).exists())
}

fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_old_folder_is_found_and_left_alone_and_clients_are_told_what_they_were_told() {
    let mut after = Aftermath::new().await;
    let target = after.target("restored");
    fs::remove_file(after.old().vault_key()).unwrap();
    let before = contents(after.old().path());
    let said = after.import(&target, "").await;
    assert_eq!(json!([said["withdrawn"], said["presumed_withdrawn"]]), json!([4, 0]));
    assert_eq!(said["consulted"], json!([{ "path": after.old().path().canonicalize().unwrap(), "damaged": false }]));
    assert!(contents(after.old().path()) == before);
    after.assert_withdrawn(&target, "whole").await;

    let calls = after.host.engine.script().calls;
    after.host.data_dir = target;
    after.host.restart().await;
    after.host.until(after.kept, State::Anchored).await;
    let front = FrontClient::new(after.host.front_url(), Key::dev_funder(), Vec::new()).unwrap();
    for id in [after.deleted, after.finished] {
        assert_eq!(front.result(id).await.unwrap_err().code(), Some(ErrorCode::ResultExpired));
    }
    for id in [after.cancelled, after.newcomer] {
        assert_eq!(front.status(id, Watch::default()).await.unwrap().state, protocol::State::Cancelled);
    }
    assert_eq!(after.host.engine.script().calls, calls);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_export_is_found_even_if_it_is_damaged_and_other_places_can_be_named() {
    let after = Aftermath::new().await;
    let import = format!("journal import {}", after.export.display());
    let unaware = after.target("one/data");
    assert!(run(&unaware, &import).await.ok().contains("name it with --later"));
    assert!(has_file(&unaware, after.deleted));

    let target = after.target("two/data");
    let stranger = TestHost::start().await;
    let naming = |path: &Path| format!("{import} --later {}", path.display());
    run(&target, &naming(stranger.data_dir.path())).await.fails_with("no data folder of this vault.key");
    run(&target, &naming(&after.export.with_extension("absent"))).await.fails_with("cannot read later deletions");
    run(&target, &naming(after.old().path())).await.ok();
    after.assert_withdrawn(&target, "named").await;

    let later = after.export.with_file_name("tuesday.jsonl");
    run(after.old(), &format!("journal export {}", later.display())).await.ok();
    let whole = fs::read_to_string(&later).unwrap();
    let damaged = whole[..whole.len() - 20].replacen('\n', "\n{rot\n", 1);
    for (name, text) in [("whole", whole), ("damaged", damaged)] {
        fs::write(&later, text).unwrap();
        let target = after.target(&format!("{name}/data"));
        assert_eq!(after.import(&target, "").await["consulted"][0]["damaged"], name == "damaged");
        after.assert_withdrawn(&target, name).await;
    }
    assert_eq!(after.import(&after.target("three/data"), "--no-search").await["withdrawn"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_old_folder_still_tells() {
    let after = Aftermath::new().await;
    let (old, whole) = (after.old(), contents(after.old().path()));
    let log = old.journal().join("db");
    let spoil = |path: &Path, span: std::ops::Range<usize>| {
        let mut bytes = whole[path].clone();
        bytes[span].fill(0xaa);
        fs::write(path, bytes).unwrap();
    };
    // Each case, with whether the records of the withdrawals outlive it.
    let cases: [(&str, &dyn Fn(), bool); 7] = [
        ("the log's first bytes", &|| spoil(&log, 0..64), true),
        ("early in the log", &|| spoil(&log, 1500..1600), true),
        ("the settings", &|| spoil(&old.journal().join("conf"), 0..20), true),
        ("no lock", &|| fs::remove_file(old.journal_lock()).unwrap(), true),
        ("a cut log", &|| fs::write(&log, &whole[&log][..2000]).unwrap(), false),
        ("no journal", &|| fs::remove_dir_all(old.journal()).unwrap(), false),
        ("no vault", &|| fs::remove_dir_all(old.vault()).unwrap(), true),
    ];
    for (index, (case, damage, has_records)) in cases.into_iter().enumerate() {
        damage();
        let target = after.target(&format!("{index}/data"));
        let said = after.import(&target, &format!("--later {}", old.path().display())).await;
        let expected = if has_records { [4, 0] } else { [0, 3] };
        assert_eq!(json!([said["withdrawn"], said["presumed_withdrawn"]]), json!(expected), "{case}");
        after.assert_withdrawn(&target, case).await;
        for (path, bytes) in whole.iter().filter(|(path, _)| !path.starts_with(old.vault())) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn presumed_withdrawals_can_be_left_out_and_proven_ones_stay() {
    let after = Aftermath::new().await;
    fs::write(after.old().journal().join("conf"), [0xaa; 100]).unwrap();
    fs::remove_file(after.old().vault().join(format!("{}.result", after.kept))).unwrap();
    let presuming = after.target("one/data");
    let later = format!("--later {}", after.old().path().display());
    let said = run(&presuming, &format!("journal import {} {later}", after.export.display())).await.ok();
    assert!(said.contains("again with --proven-only") && !has_file(&presuming, after.kept), "{said}");

    let target = after.target("two/data");
    let said = after.import(&target, &format!("{later} --proven-only")).await;
    assert_eq!(json!([said["withdrawn"], said["presumed_withdrawn"]]), json!([4, 0]));
    after.assert_withdrawn(&target, "proven only").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_folder_that_cannot_be_copied_is_not_taken_for_a_damaged_one() {
    let mut host = TestHost::start().await;
    host.stop().await;
    let old = OldFolder { journal: host.data_dir.journal(), vault: host.data_dir.vault() };
    let (folder, no_folder) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    assert!(old.read_into(&mut Withdrawals::default(), 0, folder.path()).unwrap());
    old.read_into(&mut Withdrawals::default(), 0, no_folder.path()).unwrap_err();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_that_only_expired_or_whose_file_was_lost_is_restored() {
    let mut host = TestHost::start().await;
    let ids = host.submit_all(&Key::dev_funder(), &host.config.profiles[0], &["expires", "is lost"]).await;
    for id in &ids {
        host.until(*id, State::Anchored).await;
    }
    let export = host.data_dir.path().with_extension("jsonl");
    run(&host.data_dir, &format!("journal export {}", export.display())).await.ok();
    host.journal().append(ids[0], Event::ResultDeleted { by: Party::Retention }).await.unwrap();
    host.stop().await;
    fs::remove_file(host.data_dir.vault().join(format!("{}.result", ids[1]))).unwrap();
    let target = with_keys_of(&host.data_dir, &export.with_extension("restored"));
    assert!(run(&target, &format!("journal import {}", export.display())).await.ok().contains("also read"));
    assert!(ids.iter().all(|id| has_file(&target, *id)));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_is_killed_leaves_no_journal_and_can_be_run_again() {
    let after = Aftermath::new().await;
    let (target, whole) = (after.target("restored"), fs::read(&after.export).unwrap());
    // Without its last bytes, the import waits on the pipe.
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut import = command(&target, "journal import /dev/stdin").stdin(Stdio::from(reader)).spawn().unwrap();
    writer.write_all(&whole[..whole.len() - 20]).unwrap();
    let staged = DataDir::at(&target.path().join("import.partial"));
    eventually("the import to begin", async || staged.vault().exists().then_some(())).await;
    import.kill().await.unwrap();
    assert!(!target.has_journal());
    after.import(&target, "").await;
    after.assert_withdrawn(&target, "after a kill").await;
}
