use std::{fs, path::PathBuf, time::Duration};

use mbongo_worker::provision::{DownloadError, Patience, Remote, Size};
use tempfile::TempDir;

use crate::{
    fixture::PATIENCE,
    server::{Reply, Server},
};

fn body() -> Vec<u8> {
    (0..50_000_u32).map(|n| (n % 251) as u8).collect()
}

/// A target beside which an earlier run left `part`.
fn target_after(part: &[u8]) -> (TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("file.part"), part).unwrap();
    let target = dir.path().join("file");
    (dir, target)
}

/// Downloads the body to its end, and returns where each request started.
async fn offsets(part_bytes: usize, replies: &'static [Reply]) -> Vec<usize> {
    let (server, (_dir, target)) = (Server::start(&body(), replies).await, target_after(&body()[..part_bytes]));
    server.remote().fetch(&target, Patience { stall_timeout: Duration::from_secs(1), ..PATIENCE }).await.unwrap();
    assert!(fs::read(target).unwrap() == body());
    server.offsets()
}

#[tokio::test]
async fn a_download_goes_on_from_an_earlier_run() {
    assert_eq!(offsets(1234, &[Reply::Honest]).await, [1234]);
    assert_eq!(offsets(50_000, &[Reply::Honest]).await.len(), 0);
}

#[tokio::test]
async fn a_server_that_ignores_range_still_gives_the_file() {
    assert_eq!(offsets(1234, &[Reply::IgnoreRange]).await, [1234]);
}

#[tokio::test]
async fn a_cut_or_silent_connection_is_resumed() {
    assert_eq!(offsets(0, &[Reply::CutAfter(100), Reply::StallAfter(200), Reply::Honest]).await, [0, 100, 300]);
}

#[tokio::test]
async fn a_busy_or_absent_source_is_asked_again() {
    let replies = &[Reply::HangUp, Reply::Status(503), Reply::Status(429), Reply::RetryAfter(0), Reply::Honest];
    assert_eq!(offsets(0, replies).await, [0; 5]);
}

#[tokio::test]
async fn a_short_or_misplaced_reply_costs_none_of_the_bytes_at_hand() {
    assert_eq!(offsets(0, &[Reply::EndAfter(100), Reply::Honest]).await, [0, 100]);
    assert_eq!(offsets(100, &[Reply::Part(100, 300), Reply::Honest]).await, [100, 300]);
    assert_eq!(offsets(100, &[Reply::Part(40, 300), Reply::Honest]).await, [100, 300]);
    assert_eq!(offsets(100, &[Reply::Part(200, 300), Reply::Page, Reply::Honest]).await, [100; 3]);
}

#[tokio::test]
async fn a_file_of_unknown_size_is_held_to_the_length_that_its_source_states() {
    let server = Server::start(&body(), &[Reply::Page, Reply::Part(100, 300), Reply::Honest]).await;
    let (_dir, target) = target_after(&body()[..100]);
    Remote { size: Size::AtMost(1 << 20), ..server.remote() }.fetch(&target, PATIENCE).await.unwrap();
    assert_eq!(server.offsets(), [100, 100, 300]);
}

#[tokio::test]
async fn every_failure_ends_with_its_cause_and_keeps_the_part() {
    let cases: [(&[Reply], usize, &str); 4] = [
        (&[Reply::NotFound], 1, "404"),
        (&[Reply::RetryAfter(3600)], 1, "wait 3600 s"),
        (&[Reply::Status(503)], 8, "503"),
        (&[Reply::Page], 5, "the pinned file has 50000"),
    ];
    for (replies, requests, cause) in cases {
        let (server, (dir, target)) = (Server::start(&body(), replies).await, target_after(&body()[..100]));
        let error = server.remote().fetch(&target, PATIENCE).await.unwrap_err();
        assert!(matches!(error, DownloadError::Unreachable { .. }) && error.to_string().contains(cause), "{error}");
        assert_eq!(server.offsets().len(), requests);
        assert_eq!(fs::read(dir.path().join("file.part")).unwrap(), body()[..100]);
    }
}

#[tokio::test]
async fn a_wrong_file_is_set_aside_and_the_next_try_starts_afresh() {
    let (server, (dir, target)) = (Server::start(&body(), &[Reply::Honest]).await, target_after(b"not its start"));
    let error = server.remote().fetch(&target, PATIENCE).await.unwrap_err();
    assert!(matches!(error, DownloadError::WrongDigest { .. }), "{error}");
    assert!(!target.exists() && dir.path().join("file.part.bad").exists());
    server.remote().fetch(&target, PATIENCE).await.unwrap();
    assert_eq!(server.offsets(), [13, 0]);
}

#[tokio::test]
async fn a_server_that_sends_too_much_is_cut_off() {
    let (server, (dir, target)) = (Server::start(&vec![0; 8 << 20], &[Reply::Honest]).await, target_after(b""));
    Remote { size: Size::AtMost(10), ..server.remote() }.fetch(&target, PATIENCE).await.unwrap_err();
    assert!(dir.path().join("file.part.bad").metadata().unwrap().len() < 1 << 20);
}
