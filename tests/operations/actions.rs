//! `task retry`, `task cancel` and `drain`.

use mbongo_worker::journal::{Event, State};

use crate::{
    Eventful, events, listed, run, shown,
    support::{Act, TestHost},
};

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_a_running_task_frees_the_engine_and_a_committed_one_is_refused() {
    let Eventful { host, retried, stuck, queued, .. } = Eventful::start().await;
    run(&host.data_dir, &format!("task cancel {stuck} {}", "0".repeat(30))).await.fails_with("no task's id begins");
    assert_eq!(listed(&host.data_dir, "--state running").await, [stuck]);

    run(&host.data_dir, &format!("task cancel {stuck:.12}")).await.ok();
    host.until(queued, State::Anchored).await;
    let task = shown(&host.data_dir, stuck).await;
    assert_eq!(
        (task["state"].as_str(), task["cause"].as_str()),
        (Some("cancelled"), Some("cancelled by the operator"))
    );
    assert!(!host.data_dir.vault().join(format!("{stuck}.input")).exists());
    run(&host.data_dir, &format!("task cancel {retried}")).await.fails_with("already committed");
    run(&host.data_dir, &format!("task retry {stuck}")).await.fails_with("it is cancelled, not parked");
}

#[tokio::test(flavor = "multi_thread")]
async fn retry_revives_the_parked_tasks_that_match_whether_or_not_the_host_runs() {
    let mut host = TestHost::start().await;
    host.engine.on_text(|text| if text == "long" { Act::CutOff } else { Act::INSTANT });
    let park = async |text: &str| host.until(host.submit(text).await, State::Parked).await.id;
    let (by_id, by_code, expired) = (park("long").await, park("long").await, park("long").await);
    let too_large = park(&"x".repeat(11_000)).await;
    host.journal().append(expired, Event::InputExpired).await.unwrap();
    host.engine.on_text(|_| Act::INSTANT);

    run(&host.data_dir, "task retry").await.fails_with("Usage");
    run(&host.data_dir, "task retry --state anchored").await.fails_with("only parked tasks");
    run(&host.data_dir, &format!("task retry {by_id}")).await.ok();
    host.until(by_id, State::Anchored).await;
    assert!(events(&shown(&host.data_dir, by_id).await).contains(&"retried"));

    host.stop().await;
    run(&host.data_dir, "task retry --code OUTPUT_NOT_JSON").await.fails_with("its input has expired");
    assert_eq!(listed(&host.data_dir, "--state parked").await, [too_large, expired]);
    host.restart().await;
    host.until(by_code, State::Anchored).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn drain_returns_once_the_queue_is_empty_and_the_host_has_gone() {
    let Eventful { mut host, parked, stuck, queued, .. } = Eventful::start().await;
    let data_dir = host.data_dir.clone();
    let serve = async {
        host.context().health.wait_for(|health| health.draining).await;
        host.engine.on_text(|_| Act::INSTANT);
        host.engine.kill();
        host.context().drained().await;
        host.stop().await;
    };
    let drained = tokio::join!(run(&data_dir, "drain --json"), serve).0;
    assert!(drained.stderr.contains(&parked.to_string()));
    assert_eq!(drained.json()[0]["would_strand"], serde_json::json!([parked]));
    assert_eq!(listed(&data_dir, "--state anchored -n 2").await, [queued, stuck]);
    assert!(events(&shown(&data_dir, queued).await).contains(&"drain_started"));
    run(&data_dir, "drain").await.fails_with("no host is running");
}

#[tokio::test(flavor = "multi_thread")]
async fn drain_fails_if_the_host_stops_with_work_left() {
    let Eventful { mut host, .. } = Eventful::start().await;
    let data_dir = host.data_dir.clone();
    let stop_early = async {
        host.context().health.wait_for(|health| health.draining).await;
        host.stop().await;
    };
    tokio::join!(run(&data_dir, "drain"), stop_early).0.fails_with("2 unfinished tasks");
}
