//! `forget`: what is gone afterwards, what is said, and that the file stays unsent.

use std::fs;

use mbongo_worker::{
    client::manifest::{Entry, Folder},
    journal::State,
};
use walkdir::WalkDir;

use crate::{
    mbongo::{RESULT, offering},
    support::{Act, TestHost, eventually},
    user::{NOWHERE, User, finish, tasks_on},
};

const COLLECT: &str = "submit --dev --wait --json --out out cvs";

async fn world() -> (TestHost, User) {
    let host = TestHost::start().await;
    let user = User::of(&host);
    user.write("cvs/zoe.txt", "Zoe Quill\n");
    user.write("cvs/other.txt", "Someone else\n");
    (host, user)
}

fn tasks_of(user: &User, folder: &str, name: &str) -> Vec<Entry> {
    let entries = Folder::at(user.path(folder)).entries().unwrap().into_values();
    entries.filter(|entry| entry.path.ends_with(name)).collect()
}

/// Whether any name or content in the user's data and result folders has these words.
fn is_anywhere(user: &User, words: &str) -> bool {
    let mut files = ["data", "out"].into_iter().flat_map(|folder| WalkDir::new(user.path(folder))).flatten();
    files.any(|file| {
        let content = fs::read_to_string(file.path()).unwrap_or_default();
        file.file_name().to_string_lossy().contains(words) || content.contains(words)
    })
}

fn payloads(host: &TestHost) -> usize {
    fs::read_dir(host.data_dir.vault()).unwrap().count()
}

#[tokio::test]
async fn every_task_of_a_file_goes_from_the_host_and_every_folder_and_no_run_sends_it_until_undo() {
    let (host, user) = world().await;
    user.run(COLLECT).await.exits(0);
    user.write("cvs/zoe.txt", "Zoe Quill, revised\n");
    user.run(COLLECT).await.exits(0);
    user.write("copy.txt", "Zoe Quill\r\n");
    host.engine.on_text(|text| if text.contains("Zoe") { Act::Stall } else { Act::INSTANT });
    user.run("submit copy.txt").await.exits(0);
    let tasks = [tasks_of(&user, "out", "zoe.txt"), tasks_of(&user, "data/results", "copy.txt")].concat();
    user.run("forget cvs/zoe.txt --dry-run").await.exits(0).says("3 tasks would be removed");
    assert!(is_anywhere(&user, "Quill"));

    let ran = user.run("forget cvs/zoe.txt").await.exits(0);
    ran.says("deleted its result").says("cancelled it").says("On chain there remain").says("--undo");
    eventually("the vault", async || (payloads(&host) == 1).then_some(())).await;
    for task in &tasks {
        let traces = [task.task_id.to_string(), task.salt.to_string(), task.content_sha256.to_string()];
        assert!(!traces.iter().any(|trace| is_anywhere(&user, trace)));
    }
    user.run("forget cvs/zoe.txt").await.exits(0);
    user.run(&format!("forget {}", tasks[0].task_id)).await.exits(0);

    user.write("cvs/renamed", "\u{feff}Zoe Quill");
    for command in [COLLECT, &format!("{COLLECT} --redo")] {
        user.run(command).await.exits(0).says("1 VERIFIED, 2 FORGOTTEN");
    }
    user.run("submit copy.txt").await.exits(3).says("--undo");
    user.run("submit --out fresh cvs/zoe.txt").await.exits(3);
    assert_eq!(tasks_on(&*host.chain).await.len(), 4);
    assert!(!["zoe", "Quill", "copy.txt", "renamed"].iter().any(|trace| is_anywhere(&user, trace)));
    assert_eq!(user.run("export out --json").await.exits(0).lines().len(), 1);

    user.run("forget --undo cvs/zoe.txt").await.exits(0).says("can be sent again");
    user.run("submit cvs/zoe.txt").await.exits(0);
}

#[tokio::test]
async fn an_id_spares_other_content_of_the_same_path_and_a_mistyped_word_removes_nothing() {
    let (_host, user) = world().await;
    user.run(COLLECT).await.exits(0);
    user.write("cvs/zoe.txt", "Another person\n");
    user.run(COLLECT).await.exits(0);
    let [first, second] = tasks_of(&user, "out", "zoe.txt").try_into().unwrap();
    for wrong in ["cvs/zoey.txt", "cvs", &format!("{:.3}", first.task_id), "cvs/zoe.txt --out typo"] {
        user.run(&format!("forget {wrong}")).await.exits(3);
    }
    user.run(&format!("forget {}", "ab".repeat(32))).await.exits(6);
    user.run(&format!("forget {:.12}", first.task_id)).await.exits(0).says("other content was sent as");
    assert_eq!(tasks_of(&user, "out", "zoe.txt"), [second]);
}

#[tokio::test]
async fn the_same_command_finishes_what_an_absent_or_wrong_host_left_even_once_the_file_is_deleted() {
    let (host, mut user) = world().await;
    user.run(COLLECT).await.exits(0);
    let id = tasks_of(&user, "out", "zoe.txt")[0].task_id;
    fs::remove_dir_all(user.path("cvs")).unwrap();
    user.front_url = NOWHERE.into();
    user.run("forget cvs/zoe.txt").await.exits(4).says("NOT DELETED").says("NOT FINISHED");
    assert!(!is_anywhere(&user, "zoe") && !is_anywhere(&user, "Quill"));

    let other = TestHost::start().await;
    user.front_url = other.front_url().into();
    user.run(&format!("forget {id:.12}")).await.exits(3).says("--front-url names another");
    user.front_url = host.front_url().into();
    user.run(&format!("result {id}")).await.exits(0);
    let removal = &user.run("forget --json cvs/zoe.txt").await.exits(0).lines()[0];
    assert_eq!(removal["tasks"][0]["host"], "DELETED");
    user.run(&format!("result {id}")).await.exits(8);
    assert!(!is_anywhere(&user, &id.to_string()));
}

#[tokio::test]
async fn a_removal_that_stopped_halfway_exports_nothing_of_the_file_and_is_finished_by_a_repeat() {
    let (_host, user) = world().await;
    user.run(COLLECT).await.exits(0);
    let task = tasks_of(&user, "out", "zoe.txt").remove(0);
    let result = Folder::at(user.path("out")).result_path(&task);
    // A folder in the result's place cannot be removed as a file.
    fs::remove_file(&result).unwrap();
    fs::create_dir(&result).unwrap();
    user.run("forget cvs/zoe.txt").await.exits(3).says("cannot remove");
    assert!(!user.run("export out").await.exits(0).stdout.contains("zoe"));
    fs::remove_dir(&result).unwrap();
    user.run("forget cvs/zoe.txt").await.exits(0).says("deleted its result");
    assert!(!is_anywhere(&user, "zoe"));
}

#[tokio::test]
async fn a_batch_that_is_under_way_neither_sends_a_forgotten_file_nor_writes_it_back() {
    let (host, user) = world().await;
    host.engine.on_text(|_| Act::Stall);
    let running = user.spawn(&format!("{COLLECT} --window 1"));
    let first = eventually("the first task", async || tasks_of(&user, "out", "other.txt").pop()).await;
    host.until(first.task_id, State::Running).await;
    user.run("forget cvs/zoe.txt").await.exits(0).says("no input or result");
    user.run("forget cvs/other.txt").await.exits(0).says("cancelled it");
    finish(running).await.exits(0).says("2 FORGOTTEN");
    assert_eq!(tasks_on(&*host.chain).await, [first.task_id]);
    assert_eq!(fs::read(user.path("out/manifest.jsonl")).unwrap(), b"");
}

#[tokio::test]
async fn mbongos_front_is_said_to_keep_its_copy_until_it_has_dropped_it() {
    let (front, user) = offering(RESULT).await;
    front.memory().await.offer = None;
    let executor = format!("--executor {}", front.executor.address());
    user.run(&format!("submit --dev --wait --out out note.txt {executor}")).await.exits(6);
    user.run("forget note.txt").await.exits(5).says("can neither cancel nor delete").says("NOT FINISHED");
    assert!(!is_anywhere(&user, "A note"));
    front.memory().await.served = Some(Err((410, "RESULT_EXPIRED")));
    user.run("forget note.txt").await.exits(3).says("--executor");
    user.run(&format!("forget note.txt {executor}")).await.exits(0).says("no input or result");
}
