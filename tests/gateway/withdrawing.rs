//! A candidate is removed, by `forget` or by `DELETE`, whatever has become of the request.

use std::fs;

use mbongo_worker::{
    client::manifest::{Folder, Forgotten, Mark},
    ids::Sha256,
    journal::State,
};
use reqwest::Method;
use serde_json::Value;

use crate::{
    answers::relayed,
    site::{Site, send, send_async, task_of},
    support::{Act, TestHost, eventually},
};

fn result_is_gone(site: &Site, answer: &Value) -> bool {
    site.host.journal().task(task_of(answer)).unwrap().unwrap().result_is_gone()
}

async fn until_no_record(site: &Site) {
    eventually("the removal", async || site.records().is_empty().then_some(())).await;
}

/// As a `forget` that was killed before it came to the gateway's requests.
fn only_mark(site: &Site, text: &str) {
    let forgotten = Forgotten::in_folders([&Folder::at(site.data_dir.path().join("results"))]);
    forgotten.add(Mark::of_content(Sha256::of(text.as_bytes()))).unwrap();
}

#[tokio::test]
async fn forget_removes_a_request_by_file_or_by_id_while_no_gateway_runs() {
    let mut site = Site::start().await;
    let (by_file, by_id) = (send(site.post("Zoe")).await.is("200"), send(site.post("Ida")).await.is("200"));
    let other = send(site.post("Someone else")).await.is("200");
    site.kill().await;
    for (target, answer) in [(site.file("Zoe"), &by_file), (task_of(&by_id).to_string(), &by_id)] {
        let removal = site.forget(&[&target]).await;
        assert_eq!((&removal["gateway_requests"], &removal["blocked"]), (&1.into(), &true.into()));
        assert!(result_is_gone(&site, answer));
    }
    assert_eq!(site.records().len(), 1);
    site.restart().await;
    send(site.post("Ida")).await.is("422 INPUT_REFUSED");
    site.await_end(&other).await.is("200");
}

#[tokio::test]
async fn a_running_gateway_tells_nothing_of_a_forgotten_file_until_it_is_allowed_again() {
    let site = Site::start().await;
    let mut answers = Vec::new();
    for key in ["repeated", "polled", "allowed"] {
        answers.push(send(site.keyed(key, "Zoe")).await.is("200"));
    }
    eventually("the saves", async || (site.log.text().matches("saved the answer").count() == 3).then_some(())).await;
    site.forget(&[&site.file("Zoe")]).await;
    send(site.keyed("repeated", "Zoe")).await.is("422 INPUT_REFUSED");
    send(site.about(Method::GET, &answers[1])).await.is("404 NOT_FOUND");
    until_no_record(&site).await;
    site.forget(&["--undo", &site.file("Zoe")]).await;
    assert_ne!(task_of(&send(site.keyed("allowed", "Zoe")).await.is("200")), task_of(&answers[2]));
}

#[tokio::test]
async fn a_file_that_is_forgotten_on_its_way_is_not_uploaded() {
    let (site, relay) = relayed().await;
    // The first call about the task comes just before the upload.
    relay.hold("/v1/tasks/");
    let pending = send_async(site.post("Zoe")).await.is("202");
    relay.held(1).await;
    site.forget(&[&site.file("Zoe")]).await;
    let mark = site.log.mark();
    relay.hold("/v1/inputs");
    tokio::select! {
        _ = relay.held(1) => panic!("the text was uploaded"),
        _ = site.log.wait(mark, "it was forgotten") => {}
    }
    site.await_end(&pending).await.is("404 NOT_FOUND");
    until_no_record(&site).await;
    assert_eq!(site.tasks().await, []);
}

#[tokio::test]
async fn the_sweep_cancels_the_task_of_a_marked_file_that_nobody_asks_for() {
    let site = Site::with_flags(&["--keep", "1s"]).await;
    site.host.engine.on_text(|text| if text.contains("Zoe") { Act::Stall } else { Act::INSTANT });
    let pending = send_async(site.post("Zoe")).await.is("202");
    site.host.until_task(task_of(&pending), |_| true).await;
    only_mark(&site, "Zoe");
    site.host.until(task_of(&pending), State::Cancelled).await;
    until_no_record(&site).await;
}

#[tokio::test]
async fn an_unfinished_request_is_withdrawn_while_the_host_is_gone() {
    let mut site = Site::start().await;
    site.host.engine.on_text(|text| if text.contains("Zoe") { Act::Stall } else { Act::INSTANT });
    let text = format!("Zoe {}", "word ".repeat(1500));
    let sent = send_async(site.post(text.clone())).await.is("202");
    site.host.until_task(task_of(&sent), |_| true).await;
    site.host.stop().await;
    let unsent = send_async(site.post("Ida")).await.is("202");
    assert_eq!(send(site.about(Method::DELETE, &unsent)).await.is("200")["deleted_at_host"], true);
    send(site.about(Method::DELETE, &sent)).await.is("502 PROVIDER_ERROR");
    let [record] = &site.records()[..] else { panic!("{:?}", site.records()) };
    assert!(fs::read(record).unwrap().len() < text.len() / 2, "the text is still kept");

    site.host.restart().await;
    site.restart().await;
    send(site.about(Method::GET, &sent)).await.is("404 NOT_FOUND");
    send(site.about(Method::DELETE, &sent)).await;
    until_no_record(&site).await;
    assert_eq!(site.tasks().await, [task_of(&sent)]);
}

#[tokio::test]
async fn another_hosts_word_is_no_deletion() {
    let (mut site, other) = (Site::start().await, TestHost::start().await);
    let answer = send(site.post("Zoe")).await.is("200");
    site.log.wait(0, "saved the answer").await;
    site.urls = [other.front_url(), &other.devnet.rpc_url, &other.devnet.rest_url].map(String::from);
    site.restart().await;
    let deleted = send(site.about(Method::DELETE, &answer)).await.is("200");
    assert_eq!(deleted["deleted_at_host"], false);
    assert!(deleted["cause"].as_str().unwrap().contains("--front-url"), "{deleted}");
}
