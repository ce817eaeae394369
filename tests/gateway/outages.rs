//! A provider that goes down, or comes back with another model.

use mbongo_worker::{host::Pinning, ids::Sha256, journal::State};
use reqwest::Method;

use crate::{
    answers::relayed,
    site::{Site, send, send_async, task_of},
    support::{Scripted, note_profile},
};

pub async fn restart_host_on(site: &mut Site, model: &str) {
    let mut spec = note_profile().job.spec;
    (spec.model.name, spec.model.artifact_sha256) = (model.into(), Sha256::of(model.as_bytes()).to_string());
    let profile = note_profile().derive(&spec.model, &spec.runtime).unwrap();
    site.host.stop().await;
    site.host.engine = Scripted::new(&profile);
    (site.host.config.profiles, site.host.config.pinning) = (vec![profile], Pinning { repin: true });
    site.host.restart().await;
}

#[tokio::test]
async fn requests_wait_out_an_outage_and_follow_a_change_of_model() {
    let mut site = Site::start().await;
    let before = send(site.keyed("one", "a note")).await.is("200");
    site.host.stop().await;
    let pending = send_async(site.post("during the outage")).await.is("202");
    restart_host_on(&mut site, "larger").await;
    let during = site.await_end(&pending).await.is("200");
    restart_host_on(&mut site, "largest").await;
    let after = send(site.post("after it")).await.is("200");
    assert_eq!([&before, &during, &after].map(|answer| &answer["model"]), ["scripted", "larger", "largest"]);
    assert_eq!(send(site.keyed("one", "a note")).await.is("200"), before);
    assert_eq!(site.tasks().await, [&before, &during, &after].map(task_of));
}

#[tokio::test]
async fn a_committed_task_that_the_host_can_no_longer_take_is_replaced() {
    let (mut site, relay) = relayed().await;
    relay.hold("/register");
    let pending = send_async(site.post("a note")).await.is("202");
    relay.held(1).await;
    restart_host_on(&mut site, "larger").await;
    relay.open();
    let answer = site.await_end(&pending).await.is("200");
    assert_eq!(answer["model"], "larger");
    assert_eq!(site.tasks().await, [&pending, &answer].map(task_of));
}

#[tokio::test]
async fn a_task_that_the_host_has_run_keeps_its_model_across_a_restart_of_both() {
    let (mut site, relay) = relayed().await;
    relay.hold("/register");
    let pending = send_async(site.post("a note")).await.is("202");
    relay.held(1).await;
    // Only the registration gets through, so the gateway never hears of the result.
    relay.hold_answer_after(0);
    site.host.until(task_of(&pending), State::Anchored).await;
    site.kill().await;
    restart_host_on(&mut site, "larger").await;
    relay.open();
    site.restart().await;
    assert_eq!(site.await_end(&pending).await.is("200")["model"], "scripted");
    assert_eq!(site.tasks().await, [task_of(&pending)]);
}

#[tokio::test]
async fn a_model_that_is_not_the_required_one_interrupts_a_request_until_it_is_put_right() {
    let mut site = Site::with_flags(&["--require-model", "scripted"]).await;
    restart_host_on(&mut site, "smaller").await;
    let interrupted = send(site.keyed("one", "a note")).await.is("502 INTERRUPTED");
    assert!(interrupted["cause"].as_str().unwrap().contains("--require-model"), "{interrupted}");
    send(site.about(Method::GET, &interrupted)).await.is("502 INTERRUPTED");
    assert_eq!(site.tasks().await, []);
    restart_host_on(&mut site, "scripted").await;
    send(site.keyed("one", "a note")).await.is("200");
}

#[tokio::test]
async fn one_that_starts_in_an_outage_gives_saved_answers_and_is_ready_only_after_it() {
    let mut site = Site::start().await;
    let answer = send(site.keyed("one", "a note")).await.is("200");
    site.log.wait(0, "saved the answer").await;
    site.kill().await;
    site.host.stop().await;
    let (mark, _gateway) = (site.log.mark(), site.spawn());
    site.log.wait(mark, "still trying").await;
    assert_eq!(send(site.keyed("one", "a note")).await.is("200"), answer);
    send(site.post("another note")).await.is("503 NOT_READY");
    assert_eq!(site.log.find(mark, "token_file"), None);
    site.host.restart().await;
    site.log.wait(mark, "token_file").await;
    send(site.post("another note")).await.is("200");
}
