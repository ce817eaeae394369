//! A submitter who meets a limit is refused, and the others are not.

use std::time::Duration;

use futures_util::future::join_all;
use mbongo_worker::front::Limits;

use crate::{site::Site, support::eventually};

#[tokio::test]
async fn pending_uploads_are_limited_for_each_submitter_and_registering_frees_a_place() {
    let site = Site::limited(Limits { uploads_per_submitter: 2, ..Limits::default() }).await;
    let (client, other) = (site.submitter().await, site.stranger());
    let jobs = [(); 3].map(|()| client.job(&site.profiles[0], "a text"));
    client.upload(&jobs[0]).await.is("201");
    client.upload(&jobs[1]).await.is("201");
    client.upload(&jobs[2]).await.is("429 TOO_MANY_PENDING_UPLOADS");
    other.upload(&jobs[0]).await.is("201");
    other.upload(&jobs[1]).await.is("201");

    site.submit_all(&client, &jobs[..1]).await;
    client.upload(&jobs[2]).await.is("201");
    other.upload(&jobs[2]).await.is("201");
}

#[tokio::test]
async fn an_upload_expires_and_gives_up_its_place() {
    let limits = Limits { uploads_per_submitter: 1, upload_lifetime: Duration::ZERO, ..Limits::default() };
    let site = Site::limited(limits).await;
    let client = site.submitter().await;
    let [old, new] = [(); 2].map(|()| client.job(&site.profiles[0], "a text"));
    site.commit(&client, [&old]).await;
    let body = client.hand_over(&old).await;
    eventually("a free place", async || (client.upload(&new).await.status == 201).then_some(())).await;
    client.register(old.id, &body).await.is("404 INPUT_NOT_UPLOADED");
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_registrations_cannot_overfill_a_submitters_queue() {
    let site = Site::limited(Limits { queue_per_submitter: 4, ..Limits::default() }).await;
    let (client, other) = (site.submitter().await, site.submitter().await);
    let blocker = site.occupy_engine(&client).await;
    let jobs = [(); 12].map(|()| client.job(&site.profiles[0], "a text"));
    let bodies = join_all(jobs.iter().map(|job| client.hand_over(job))).await;
    site.commit(&client, &jobs).await;

    let answers = join_all(jobs.iter().zip(&bodies).map(|(job, body)| client.register(job.id, body))).await;
    let refused: Vec<_> = (0..jobs.len()).filter(|index| answers[*index].verdict() == "429 QUEUE_FULL").collect();
    assert_eq!((refused.len(), site.payloads()), (9, 4));
    site.submit(&other, "a text").await;
    client.cancel(blocker).await.is("200");
    client.register(jobs[refused[0]].id, &bodies[refused[0]]).await.is("200");
}

#[tokio::test]
async fn a_rate_is_spent_only_by_its_owners_fresh_requests() {
    let site = Site::limited(Limits { rate_per_submitter: 1, ..Limits::default() }).await;
    let (client, other) = (site.stranger(), site.stranger());
    let list = client.signed("GET", "/v1/tasks", "");
    client.send(list.try_clone().unwrap()).await.is("200");
    for _ in 0..20 {
        other.send(list.try_clone().unwrap()).await.is("401 AUTH_REPLAYED");
        let mut forged = client.signed("GET", "/v1/tasks", "");
        *forged.body_mut() = Some("x".into());
        other.send(forged).await.is("401 AUTH_BAD_SIGNATURE");
    }
    let answers = join_all((0..30).map(|_| client.call("GET", "/v1/tasks", ""))).await;
    let count = |verdict| answers.iter().filter(|answer| answer.verdict() == verdict).count();
    assert!(count("200") >= 3 && count("429 RATE_LIMITED") > 0);
    other.call("GET", "/v1/tasks", "").await.is("200");
}
