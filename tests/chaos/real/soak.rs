//! Hundreds of real kills, at random moments, of the engine and of the host.

use std::time::Duration;

use mbongo_worker::{journal::Event, profile};
use nix::sys::signal::Signal;
use tokio::time::sleep;

use super::{RealHost, cv};
use crate::{
    checker::{Ending, canary, ending},
    support::eventually,
    support::process::{is_engine, signal},
};

const TEXTS: usize = 7;
const BACKLOG: usize = 3;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes many minutes; CHAOS_KILLS sets the number of kills"]
async fn soak() {
    let kills = std::env::var("CHAOS_KILLS").map_or(500, |kills| kills.parse().unwrap());
    let (mut rng, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
    let mut host = RealHost::stopped().await;
    profile::scaffold(folder.path(), "soak").unwrap();
    // Every task must reach its receipt, however unlucky it is.
    host.flags.splice(3.., [folder.path().display().to_string(), "--max-attempts=100".into()]);
    host.start().await;

    let (mut ids, mut open, mut engine_kills, mut host_kills) = (Vec::new(), Vec::new(), 0, 0);
    while engine_kills + host_kills < kills {
        while open.len() < BACKLOG {
            ids.push(host.submit(&format!("My order {} is late.", canary(ids.len() % TEXTS))).await);
            open.extend(ids.last().copied());
        }
        // A few kills in a row, each at any point of a load or an answer; then one task is let through.
        for _ in 0..rng.u8(2..=4) {
            let engine = host.process().engine().await;
            sleep(Duration::from_millis(rng.u64(..900))).await;
            if rng.u8(..4) == 0 {
                host.end(Signal::SIGKILL).await;
                host.start().await;
                host_kills += 1;
            } else if signal(engine, Signal::SIGKILL) {
                engine_kills += 1;
                eventually("its end", async || (!is_engine(engine)).then_some(())).await;
            }
        }
        host.anchored(open.remove(0)).await;
    }
    for id in open {
        host.anchored(id).await;
    }

    let evidence = host.judge().await;
    assert!(ids.iter().all(|id| ending(&evidence.records[id]) == Some(Ending::Anchored)));
    let attempts = evidence
        .records
        .values()
        .flatten()
        .filter(|record| matches!(record.event, Event::AttemptStarted { .. }))
        .count();
    println!(
        "soak: {engine_kills} engine kills, {host_kills} host kills, {attempts} attempts, {} tasks anchored once each",
        ids.len()
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement"]
async fn time_from_a_kill_to_the_retry() {
    let mut host = RealHost::stopped().await;
    host.start().await;
    for number in 0..7 {
        let (mark, engine) = (host.log.mark(), host.process().engine().await);
        let id = host.submit(&super::cv(number)).await;
        host.log.wait(mark, "the answer has begun").await;
        let (mark, killed) = (host.log.mark(), std::time::Instant::now());
        signal(engine, Signal::SIGKILL);
        host.log.wait(mark, "attempt started").await;
        let (waited, ready) = (killed.elapsed(), host.log.find(mark, "engine ready").unwrap());
        eprintln!(
            "measured: kill to retry {waited:.2?}, of which load_ms={}",
            ready.rsplit_once("load_ms=").unwrap().1
        );
        assert_eq!(host.anchored(id).await.attempts, 2);
    }
    host.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes a minute"]
async fn fifteen_kills_of_the_host_park_none_of_three_tasks() {
    let mut host = RealHost::stopped().await;
    host.start().await;
    let texts = [cv(1), cv(2), cv(3)];
    let mut ids = Vec::new();
    let mut mark = 0;
    for kills in 0..15 {
        if let Some(text) = texts.get(kills) {
            ids.push(host.submit(text).await);
        }
        host.log.wait(mark, "attempt started").await;
        host.end(Signal::SIGKILL).await;
        mark = host.log.mark();
        host.start().await;
    }
    for id in ids {
        host.anchored(id).await;
    }
    host.judge().await;
}
