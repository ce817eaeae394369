//! Which files of a folder are sent, and what is said of the others.

use std::fs;

use mbongo_worker::client::{Outcome, manifest::Folder};

use crate::{
    mbongo::{RESULT, offering},
    user::{Ran, User},
};

const SEND: &str = "submit --dev --json --out cvs/out cvs";
const WORD_FILE: &[u8] = include_bytes!("fixtures/columns-writer.docx");
const PICTURE: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";

fn with_outcome(ran: &Ran, outcome: &str) -> Vec<String> {
    let lines = ran.lines().into_iter().filter(|line| line["outcome"] == outcome);
    let mut files: Vec<_> = lines.map(|line| line["file"].as_str().unwrap().replace("cvs/", "")).collect();
    files.sort();
    files
}

fn unsent(user: &User) -> Vec<Outcome> {
    Folder::at(user.path("cvs/out")).contents().unwrap().unsent.values().map(|unsent| unsent.outcome).collect()
}

#[tokio::test]
async fn content_decides_and_data_or_keys_stay_behind() {
    let (_front, user) = offering(RESULT).await;
    for (name, bytes) in [
        ("no-extension", WORD_FILE),
        ("misnamed.json", WORD_FILE),
        ("Ada.Lovelace", b"Ada, analyst"),
        ("plain", b"Bea, baker"),
        ("scan.jpg", PICTURE),
        ("candidates.csv", b"name,phone"),
        ("id_ed25519", b"-----BEGIN OPENSSH PRIVATE KEY-----"),
        ("Thumbs.db", PICTURE),
    ] {
        user.write(&format!("cvs/{name}"), bytes);
    }
    let ran = user.run(SEND).await.exits(3);
    assert_eq!(with_outcome(&ran, "REGISTERED"), ["Ada.Lovelace", "misnamed.json", "no-extension", "plain"]);
    assert_eq!(with_outcome(&ran, "SKIPPED"), ["candidates.csv", "id_ed25519", "scan.jpg"]);
    let named = user.run(&format!("{SEND} cvs/candidates.csv")).await;
    assert_eq!(with_outcome(&named, "SKIPPED"), ["id_ed25519", "scan.jpg"]);
}

#[tokio::test]
async fn an_unsent_file_is_in_the_manifest_until_it_is_sent_or_taken_out() {
    let (_front, user) = offering(RESULT).await;
    user.write("cvs/a.pages", PICTURE);
    user.write("cvs/b.txt", PICTURE);
    for _ in 0..2 {
        user.run(SEND).await.exits(3);
    }
    assert_eq!(unsent(&user), [Outcome::Skipped, Outcome::InputRefused]);
    assert_eq!(fs::read_to_string(user.path("cvs/out/manifest.jsonl")).unwrap().lines().count(), 2);
    user.write("cvs/b.txt", "Bea, baker");
    user.run(SEND).await.exits(3);
    assert_eq!(unsent(&user), [Outcome::Skipped]);
    fs::remove_file(user.path("cvs/a.pages")).unwrap();
    user.run(SEND).await.exits(0);
    assert_eq!(unsent(&user), []);
}

#[tokio::test]
async fn results_and_the_data_folder_are_no_part_of_the_folder_that_holds_them() {
    let (_front, user) = offering(RESULT).await;
    for _ in 0..2 {
        assert_eq!(user.run("submit --dev --wait --json --out . .").await.exits(0).lines().len(), 1);
    }
    user.run("forget note.txt").await;
    assert_eq!(user.run("submit --json --out . .").await.exits(0).field("outcome"), "FORGOTTEN");
}

#[tokio::test]
async fn a_dry_run_asks_only_a_host_that_is_configured() {
    let (_front, mut user) = offering(RESULT).await;
    let url = std::mem::take(&mut user.front_url);
    user.run("submit --dry-run note.txt").await.exits(0).says("No host is configured").says("A note");
    user.write("data/config.toml", format!("front_url = '{url}'"));
    user.run("submit --dry-run --profile other:v1 note.txt").await.exits(3).says("it serves: note:v1");
}
