//! Times status requests from 200 clients, each with its own key, task and connection, while the
//! engine is busy and one thread spins as an inference would. Run with `cargo bench --bench front`.
//!
//! `cargo bench --bench front -- slow-disk` times the status of anchored tasks, which are read from the
//! journal's store, while new tasks keep it committing and `strace` makes every fsync take 50 ms longer.

#[allow(dead_code, reason = "shared with the front's tests")]
#[path = "../tests/front/site.rs"]
mod site;
#[path = "../tests/support/mod.rs"]
mod support;
#[allow(dead_code, reason = "shared with the front's tests")]
#[path = "../tests/front/wire.rs"]
mod wire;

use std::{env, hint::spin_loop, process::Command, thread, time::Duration};

use futures_util::future::join_all;
use mbongo_worker::ids::TaskId;
use tokio::time::{Instant, sleep_until};

const CLIENTS: u32 = 200;
const RUN: Duration = Duration::from_secs(10);
/// Mbongo's client polls once a second.
const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_millis(100)];
const SLOW_DISK_CLIENTS: usize = 50;
/// As many requests a second as [`CLIENTS`] make at Mbongo's pace.
const SLOW_DISK_INTERVAL: Duration = Duration::from_millis(250);
const SLOW_FSYNC: &str =
    "-f --seccomp-bpf -o /dev/null -e trace=fsync,fdatasync -e inject=fsync,fdatasync:delay_exit=50ms";

#[tokio::main]
async fn main() {
    match env::args().nth(1).as_deref() {
        Some("slow-disk") => {
            let mut strace = Command::new("strace");
            strace.args(SLOW_FSYNC.split(' ')).arg(env::current_exe().unwrap()).arg("under-strace");
            assert!(strace.status().expect("this needs strace").success());
        }
        Some("under-strace") => while_committing().await,
        _ => while_inferring().await,
    }
}

async fn while_committing() {
    let site = site::Site::start().await;
    let (crowd, writer) = (site.crowd(SLOW_DISK_CLIENTS).await, site.submitter().await);
    for (client, id) in &crowd {
        client.until(*id, "state", "completed").await;
    }
    let mut registered = 0;
    let keep_submitting = async {
        loop {
            site.submit(&writer, "one more").await;
            registered += 1;
        }
    };
    tokio::select! {
        () = time_polls(&crowd, SLOW_DISK_INTERVAL) => {}
        _ = keep_submitting => {}
    }
    println!("{registered} tasks were registered meanwhile");
}

async fn while_inferring() {
    let site = site::Site::start().await;
    site.occupy_engine(&site.submitter().await).await;
    let crowd = site.crowd(CLIENTS as usize).await;
    thread::spawn(|| {
        loop {
            spin_loop();
        }
    });
    for interval in INTERVALS {
        time_polls(&crowd, interval).await;
    }
}

async fn time_polls(crowd: &[(wire::Client, TaskId)], interval: Duration) {
    let (start, stagger) = (Instant::now(), interval / crowd.len() as u32);
    let pollers = crowd
        .iter()
        .zip(0..)
        .map(|((client, id), index)| tokio::spawn(poll(client.clone(), *id, start + stagger * index, interval)));
    let mut times: Vec<_> = join_all(pollers).await.into_iter().flat_map(Result::unwrap).collect();
    times.sort_unstable();
    let [p50, p99, most] = [50, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100]);
    println!("every {interval:?}: {} requests, p50 {p50:.1?}, p99 {p99:.1?}, max {most:.1?}", times.len());
}

/// Each time runs from when the request was due, so a stall counts against every request that it delays.
async fn poll(client: wire::Client, id: TaskId, first: Instant, interval: Duration) -> Vec<Duration> {
    let (path, mut times) = (format!("/v1/tasks/{id}"), Vec::new());
    for due in (0..).map(|round| first + interval * round).take_while(|due| *due < first + RUN) {
        sleep_until(due).await;
        let response = client.http.execute(client.signed("GET", &path, "")).await.unwrap();
        response.error_for_status().unwrap().bytes().await.unwrap();
        times.push(due.elapsed());
    }
    times
}
