use std::{fs, path::PathBuf, time::Duration};

use mbongo_worker::provision::{DownloadError, Remote};
use tempfile::TempDir;

use crate::server::{Reply, Server};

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
    server.remote().fetch(&target, Duration::from_secs(2)).await.unwrap();
    assert!(fs::read(target).unwrap() == body());
    server.offsets()
}

#[tokio::test]
async fn a_download_goes_on_from_an_earlier_run() {
    assert_eq!(offsets(1234, &[Reply::Honest]).await, [1234]);
    assert_eq!(offsets(50_000, &[Reply::Honest]).await, [50_000]);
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
async fn a_source_that_gives_nothing_is_asked_once() {
    let (server, (_dir, target)) = (Server::start(&body(), &[Reply::NotFound]).await, target_after(b""));
    let error = server.remote().fetch(&target, Duration::from_secs(30)).await.unwrap_err();
    assert!(matches!(error, DownloadError::Unreachable { .. }), "{error}");
    assert_eq!(server.offsets(), [0]);
}

#[tokio::test]
async fn a_wrong_file_is_set_aside_and_the_next_try_starts_afresh() {
    let (server, (dir, target)) = (Server::start(&body(), &[Reply::Honest]).await, target_after(b"not its start"));
    let error = server.remote().fetch(&target, Duration::from_secs(30)).await.unwrap_err();
    assert!(matches!(error, DownloadError::WrongDigest { .. }), "{error}");
    assert!(!target.exists() && dir.path().join("file.part.bad").exists());
    server.remote().fetch(&target, Duration::from_secs(30)).await.unwrap();
    assert_eq!(server.offsets(), [13, 0]);
}

#[tokio::test]
async fn a_server_that_sends_too_much_is_cut_off() {
    let (server, (dir, target)) = (Server::start(&vec![0; 8 << 20], &[Reply::Honest]).await, target_after(b""));
    Remote { max_bytes: 10, ..server.remote() }.fetch(&target, Duration::from_secs(30)).await.unwrap_err();
    assert!(dir.path().join("file.part.bad").metadata().unwrap().len() < 1 << 20);
}
