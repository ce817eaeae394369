//! What the gateway keeps of a request, and for how long.

use std::fs;

use reqwest::Method;

use crate::{
    site::{Site, send, task_of},
    support::eventually,
};

const PRIVATE: &str = "Peregrine Vantongeren";

#[tokio::test]
async fn neither_text_nor_result_nor_key_can_be_read_on_disk_or_in_the_log() {
    let site = Site::start().await;
    let size_of_sealed_record = || {
        let records = site.records().into_iter().filter_map(|path| fs::read(path).ok()).collect::<Vec<_>>().concat();
        assert!(!String::from_utf8_lossy(&records).contains(PRIVATE));
        records.len()
    };
    let text = format!("{PRIVATE} {}", "word ".repeat(1500));
    send(site.keyed(PRIVATE, text.clone())).await.is("200");
    size_of_sealed_record();
    site.log.wait(0, "saved the answer").await;
    assert!(size_of_sealed_record() < text.len() / 2, "the text is still kept");
    assert!(!site.log.text().contains(PRIVATE));
}

#[tokio::test]
async fn a_deletion_reaches_the_host_or_is_refused() {
    let mut site = Site::start().await;
    let answer = send(site.keyed("one", "a note")).await.is("200");
    site.host.stop().await;
    send(site.about(Method::DELETE, &answer)).await.is("502 PROVIDER_ERROR");
    site.host.restart().await;
    assert_eq!(send(site.about(Method::DELETE, &answer)).await.is("200")["deleted_at_host"], true);
    assert!(site.host.journal().task(task_of(&answer)).unwrap().unwrap().result_is_gone());
    send(site.about(Method::GET, &answer)).await.is("404 NOT_FOUND");
    // By the time that a later answer is saved, the deleted one would have been.
    let mark = site.log.mark();
    send(site.keyed("two", "a note")).await.is("200");
    site.log.wait(mark, "saved the answer").await;
    assert_eq!(site.records().len(), 1);
    send(site.keyed("one", "another note")).await.is("200");
}

#[tokio::test]
async fn an_answer_and_its_key_expire() {
    let site = Site::with_flags(&["--keep", "1s"]).await;
    let answer = send(site.keyed("one", "a note")).await.is("200");
    eventually("the expiry", async || (send(site.about(Method::GET, &answer)).await.status == 404).then_some(())).await;
    assert!(site.records().is_empty());
    send(site.keyed("one", "another note")).await.is("200");
}

#[tokio::test]
async fn a_damaged_record_costs_only_its_own_request() {
    let mut site = Site::start().await;
    let lost = send(site.keyed("one", "a note")).await.is("200");
    let whole = send(site.keyed("two", "a note")).await.is("200");
    site.kill().await;
    let id = lost["url"].as_str().unwrap().rsplit('/').next().unwrap();
    fs::write(site.records().into_iter().find(|path| path.ends_with(id)).unwrap(), "").unwrap();
    site.restart().await;
    send(site.about(Method::GET, &lost)).await.is("404 NOT_FOUND");
    assert_eq!(site.await_end(&whole).await.is("200"), whole);
}
