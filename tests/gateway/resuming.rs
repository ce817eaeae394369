//! A request that an earlier run left unfinished, under other settings or at a host that has moved on.

use std::fs;

use reqwest::Method;
use serde_json::Value;

use crate::{
    answers::relayed,
    outages::restart_host_on,
    relay::Relay,
    site::{Site, send, send_async, task_of},
    support::{Act, eventually},
};

/// The host has run the request's task on another model than the gateway requires since its restart.
async fn on_unwanted_model() -> (Site, Relay, Value) {
    let (mut site, relay) = relayed().await;
    relay.hold("/result");
    let pending = send_async(site.keyed("one", "a note")).await.is("202");
    relay.held(1).await;
    site.kill().await;
    restart_host_on(&mut site, "larger").await;
    relay.open();
    site.flags = vec!["--require-model", "larger"];
    site.restart().await;
    (site, relay, pending)
}

#[tokio::test]
async fn a_resumed_task_must_have_the_required_model() {
    let (site, _relay, pending) = on_unwanted_model().await;
    let interrupted = site.await_end(&pending).await.is("502 INTERRUPTED");
    assert!(interrupted["cause"].as_str().unwrap().contains("--require-model"), "{interrupted}");
    send(site.about(Method::DELETE, &pending)).await.is("200");
    assert_eq!(send(site.keyed("one", "a note")).await.is("200")["model"], "larger");
}

#[tokio::test]
async fn nobody_takes_up_an_interrupted_request_that_is_being_deleted() {
    let (site, relay, pending) = on_unwanted_model().await;
    site.await_end(&pending).await.is("502 INTERRUPTED");
    relay.hold("/cancel");
    let meanwhile = async {
        relay.held(1).await;
        send(site.about(Method::GET, &pending)).await.is("404 NOT_FOUND");
        send(site.keyed("one", "a note")).await.is("503 NOT_READY");
        relay.open();
    };
    let (deleted, ()) = tokio::join!(send(site.about(Method::DELETE, &pending)), meanwhile);
    assert_eq!(deleted.is("200")["deleted_at_host"], true);
    assert_eq!((site.tasks().await, site.records()), (vec![task_of(&pending)], vec![]));
}

#[tokio::test]
async fn restarts_do_not_put_off_the_expiry_of_an_interrupted_request() {
    let (mut site, _relay, pending) = on_unwanted_model().await;
    site.await_end(&pending).await.is("502 INTERRUPTED");
    site.flags.extend(["--keep", "1s"]);
    // Far more starts than fit in a second.
    for _ in 0..200 {
        site.restart().await;
        site.await_end(&pending).await;
        if site.await_end(&pending).await.status == 404 {
            return;
        }
    }
    panic!("the request outlived every restart");
}

#[tokio::test]
async fn a_task_that_the_host_has_dropped_from_its_history_is_not_sent_again() {
    let (mut site, relay) = relayed().await;
    site.host.engine.on_text(|text| if text.contains("a note") { Act::Stall } else { Act::INSTANT });
    relay.hold("/register");
    let pending = send_async(site.post("a note")).await.is("202");
    let record = site.records().remove(0);
    let undelivered = fs::read(&record).unwrap();
    relay.open();
    eventually("the delivery's record", async || (fs::read(&record).unwrap() != undelivered).then_some(())).await;
    site.kill().await;
    relay.deny_every_task();
    site.restart().await;
    assert_eq!(site.await_end(&pending).await.is("422")["outcome"], "RESULT_EXPIRED");
}
