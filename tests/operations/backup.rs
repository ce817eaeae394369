//! `journal check`, `export` and `import`.

use std::{fs, ops::ControlFlow, path::PathBuf};

use mbongo_worker::{
    chain::Key,
    data_dir::DataDir,
    files,
    journal::{Batch, Export, Order, State, Withdrawals},
    vault::{Kind, SealKey},
};

use crate::{
    Eventful, PRIVATE, listed, run, shown,
    support::{Act, TestHost},
    with_keys_of,
};

async fn export(data_dir: &DataDir) -> PathBuf {
    let file = data_dir.path().with_extension("jsonl");
    run(data_dir, &format!("journal export {}", file.display())).await.ok();
    file
}

async fn import_beside(data_dir: &DataDir, file: PathBuf) -> DataDir {
    let restored = with_keys_of(data_dir, &data_dir.path().with_extension("restored"));
    run(&restored, &format!("journal import {}", file.display())).await.ok();
    restored
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_brings_back_every_task_and_the_host_finishes_them() {
    let Eventful { mut host, retried, stuck, queued, .. } = Eventful::start().await;
    let file = export(&host.data_dir).await;
    assert!(!fs::read_to_string(&file).unwrap().contains(PRIVATE));
    run(&host.data_dir, &format!("journal export {}", file.display())).await.fails_with("already exists");
    run(&host.data_dir, &format!("journal import {}", file.display())).await.fails_with("already holds a journal");

    let restored = import_beside(&host.data_dir, file).await;
    assert_eq!(run(&restored, "journal list --json").await.ok(), run(&host.data_dir, "journal list --json").await.ok());
    assert_eq!(shown(&restored, retried).await, shown(&host.data_dir, retried).await);
    assert!(run(&restored, "journal check").await.ok().contains("tasks: 5, sound payloads: 4, problems: 0"));

    host.stop().await;
    host.data_dir = restored;
    host.engine.on_text(|_| Act::INSTANT);
    host.restart().await;
    host.until(stuck, State::Anchored).await;
    host.until(queued, State::Anchored).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stale_backup_neither_runs_an_anchored_task_again_nor_keeps_bytes_that_contradict_its_receipt() {
    // With no account the executor anchors nothing, so a result waits in the first backup.
    let mut host = TestHost::stopped(Default::default()).await;
    host.executor = Key::from_seed([9; 32]);
    files::write_atomic(&host.data_dir.executor_key(), "09".repeat(32).as_bytes()).unwrap();
    host.engine.on_text(|_| Act::Stall);
    host.restart().await;
    let id = host.until(host.submit("note").await, State::Running).await.id;
    host.stop().await;
    let (original, before_result) = (host.data_dir.clone(), export(&host.data_dir).await);

    host.data_dir = import_beside(&original, before_result.clone()).await;
    host.engine.on_text(|_| Act::Say(r#"{"echo":"never anchored"}"#.into()));
    host.restart().await;
    host.until_task(id, |task| task.has_result).await;
    host.stop().await;
    let with_other_result = host.data_dir.path().with_extension("other");
    run(&host.data_dir, &format!("journal export {}", with_other_result.display())).await.ok();

    // Far more blocks than the Watcher takes in one read lie between the backups and the receipt.
    (0..2000).for_each(|_| _ = host.devnet.produce_block().unwrap());
    host.fund(&host.executor).await;
    host.data_dir = original.clone();
    host.engine.on_text(|_| Act::INSTANT);
    host.restart().await;
    let anchor = host.until(id, State::Anchored).await.anchor.unwrap();
    let calls = host.engine.script().calls;

    for (backup, attempts) in [(before_result, 1), (with_other_result, 2)] {
        host.stop().await;
        fs::remove_dir_all(original.path().with_extension("restored")).unwrap();
        host.data_dir = import_beside(&original, backup).await;
        host.restart().await;
        let task = host.until(id, State::Anchored).await;
        assert_eq!((task.anchor.unwrap().commitment, task.attempts.len()), (anchor.commitment, attempts));
        assert_eq!(host.engine.script().calls, calls);
        assert!(host.journal().read(&task, Kind::Result).await.is_err());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cut_or_edited_export_is_refused_and_leaves_nothing_behind() {
    let Eventful { host, .. } = Eventful::start().await;
    let file = export(&host.data_dir).await;
    let (whole, import) = (fs::read_to_string(&file).unwrap(), format!("journal import {}", file.display()));
    let lines: Vec<_> = whole.lines().collect();
    let without = |index: usize| [&lines[..index], &lines[index + 1..]].concat().join("\n");
    let target = with_keys_of(&host.data_dir, &file.with_extension("target"));
    for (text, message) in [
        (String::new(), "empty"),
        (format!("{PRIVATE}, a CV\n"), "not made by `journal export`"),
        (whole.replacen("export\":1", "export\":2", 1), "install a newer version"),
        (whole[..whole.len() - 10].to_owned(), "cut short"),
        (without(lines.len() - 1), "the seal, is missing"),
        (without(3), "seal does not match"),
        (whole.replacen("signal 9", "signal 6", 1), "seal does not match"),
        (whole.repeat(2), "follows its seal"),
        ("x".repeat(9 << 20), "is over"),
    ] {
        fs::write(&file, text).unwrap();
        run(&target, &import).await.fails_with(message);
        assert_eq!(fs::read_dir(target.path()).unwrap().count(), 2, "{message}");
    }

    fs::write(&file, format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n"))).unwrap();
    let stranger = DataDir::at(&file.with_extension("stranger"));
    run(&stranger, &import).await.fails_with("vault.key is missing");
    run(&stranger, "init").await.ok();
    run(&stranger, &import).await.fails_with("another vault.key");
    run(&target, &import).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_with_any_one_byte_changed_is_refused() {
    let Eventful { host, .. } = Eventful::start().await;
    let whole = fs::read(export(&host.data_dir).await).unwrap();
    let target = with_keys_of(&host.data_dir, &host.data_dir.path().with_extension("target"));
    let journal = target.open_journal().await.unwrap();
    let key = SealKey::new(files::read_key(&target.vault_key()).unwrap());
    let import = async |bytes: &[u8]| journal.import(Export::open(bytes, &key)?, Withdrawals::default()).await;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (mut changed, index) = (whole.clone(), random.usize(..whole.len() - 1));
        changed[index] ^= random.u8(1..);
        assert!(import(&changed).await.is_err(), "byte {index}");
    }
    assert_eq!(import(&whole).await.unwrap().tasks, 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn check_and_export_find_no_damage_in_a_host_at_work() {
    let host = TestHost::start().await;
    let texts: Vec<_> = (0..150).map(|n| format!("note {n}")).collect();
    let work = async {
        for id in host.submit_all(&Key::dev_funder(), &host.config.profiles[0], &texts).await {
            host.until(id, State::Anchored).await;
        }
    };
    let look = async {
        loop {
            run(&host.data_dir, "journal check").await.ok();
            fs::remove_file(export(&host.data_dir).await).unwrap();
        }
    };
    tokio::select! {
        () = work => {}
        () = look => {}
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_payload_is_named_and_the_rest_can_be_saved() {
    let Eventful { host, retried, parked, .. } = Eventful::start().await;
    fs::write(host.data_dir.vault().join(format!("{retried}.result")), "rot").unwrap();
    fs::remove_file(host.data_dir.vault().join(format!("{parked}.input"))).unwrap();
    let found = run(&host.data_dir, "journal check").await.fails_with("problems: 2");
    assert!(
        found.contains(&format!("{retried}: the stored result"))
            && found.contains(&format!("{parked}: the stored input"))
    );

    let file = host.data_dir.path().with_extension("jsonl");
    run(&host.data_dir, &format!("journal export {}", file.display())).await.fails_with("--skip-damaged");
    assert!(!file.exists());
    let said = run(&host.data_dir, &format!("journal export --skip-damaged {}", file.display())).await.ok();
    assert!(said.contains(&format!("left out: task {retried}")));
    assert_eq!(listed(&import_beside(&host.data_dir, file).await, "").await.len(), 5, "their records are kept");
}

#[tokio::test(flavor = "multi_thread")]
async fn check_finds_damage_to_records_indexes_and_the_tally() {
    let Eventful { mut host, retried, .. } = Eventful::start().await;
    host.stop().await;
    let mut stored = Batch::new();
    let mut keep = |key: &[u8], value: &[u8]| {
        stored.insert(key.to_vec(), Some(value.to_vec()));
        ControlFlow::Continue(())
    };
    host.data_dir.parts().unwrap().store.scan(vec![1]..vec![255], Order::Ascending, &mut keep).unwrap();
    let key = |start: &[u8], end: &[u8]| {
        stored.keys().find(|key| key.starts_with(start) && key.ends_with(end)).unwrap().clone()
    };
    let mut records = stored[&key(b"t", &retried.0)].clone().unwrap();
    records[2] ^= 1;
    let mut stray = key(b"iu", &retried.0);
    stray[2] ^= 1;
    for (key, value, message) in [
        (key(b"t", &retried.0), Some(records), "hash chain"),
        (key(b"t", &retried.0), None, "an index entry does not match"),
        (key(b"iu", &retried.0), None, "an index lacks it"),
        (stray, Some(vec![]), "an index entry does not match"),
        (key(b"mtally", b""), Some(br#"{"anchored":7}"#.to_vec()), "tally"),
        (key(b"mcursor", b""), Some(b"?".to_vec()), "cursor is unreadable"),
        (key(b"h", b""), Some(vec![]), "host record"),
    ] {
        let write =
            async |value| host.data_dir.parts().unwrap().store.commit([(key.clone(), value)].into()).await.unwrap();
        write(value).await;
        run(&host.data_dir, "journal check").await.fails_with(message);
        assert!(listed(&host.data_dir, "").await.len() >= 4, "damage to one task must not hide the others");
        write(stored.get(&key).cloned().flatten()).await;
    }
    run(&host.data_dir, "journal check").await.ok();
}
