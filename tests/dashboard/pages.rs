//! What the pages say, and what they must never say.

use std::collections::BTreeSet;

use mbongo_worker::{chain::Key, ids::TaskId, journal::HostEvent};
use regex::Regex;
use reqwest::{Method, StatusCode, header};

use crate::{CANARY, get, park, request, support::TestHost, survive_a_kill, until_shown};

#[tokio::test]
async fn a_task_page_shows_each_attempt_with_the_kill_and_the_restart() {
    let host = TestHost::start().await;
    let (_, page) = get(&host, &format!("/tasks/{}", survive_a_kill(&host).await)).await;
    for text in [
        "Attempt 1 failed",
        "Attempt 2 succeeded",
        "<b>INFERENCE_FAILED</b>: engine exited: signal 9",
        "run <code>doctor</code>",
        r#"<g class="mark bad"><title>engine 1 gone"#,
        r#"<g class="mark busy"><title>engine 2 ready"#,
        "receipt anchored in block",
    ] {
        assert!(page.contains(text), "no {text} in\n{page}");
    }
}

#[tokio::test]
async fn no_route_shows_an_input_or_an_answer() {
    let host = TestHost::start().await;
    let tasks = [survive_a_kill(&host).await, park(&host).await].map(|id| format!("/tasks/{id}"));
    for path in tasks.iter().map(String::as_str).chain(["/", "/tasks", "/metrics", "/readyz"]) {
        let (status, body) = get(&host, path).await;
        assert_eq!(status, StatusCode::OK, "{path}");
        assert!(!body.contains(CANARY), "{path}");
    }
}

#[tokio::test]
async fn markup_in_a_cause_stays_text() {
    let host = TestHost::start().await;
    host.context().health.note(HostEvent::Paused { reason: "<script>x</script>".into() }).await;
    let response = request(&host, Method::GET, "/").send().await.unwrap();
    assert!(response.headers()[header::CONTENT_SECURITY_POLICY].to_str().unwrap().starts_with("default-src 'none'"));
    assert!(response.text().await.unwrap().contains("queue paused: &lt;script&gt;x&lt;/script&gt;"));
}

#[tokio::test]
async fn a_prefix_finds_its_task_or_says_why_not() {
    let host = TestHost::start().await;
    let id = host.submit("a note").await.to_string();
    let found = request(&host, Method::GET, &format!("/find?id=+0x{}+", id[..6].to_uppercase())).send().await.unwrap();
    assert_eq!(found.headers()[header::LOCATION], format!("/tasks/{id}"));
    for (path, reason) in
        [(format!("/tasks/{}", TaskId::default()), "no task"), ("/find?id=%C3%A9".into(), "hex digits")]
    {
        let (status, page) = get(&host, &path).await;
        assert_eq!(status, StatusCode::NOT_FOUND);
        assert!(page.contains(reason), "{page}");
    }
}

#[tokio::test]
async fn paging_shows_every_task_once() {
    let host = TestHost::start().await;
    let funder = Key::dev_funder();
    let tasks: Vec<_> = (0..120).map(|_| host.task_for(&funder, &host.config.profiles[0], "a note")).collect();
    host.commit(&funder, &tasks).await;
    until_shown(&host, "/tasks", "seen <small>120<").await;

    let (row, older) =
        (Regex::new(r#"<tr id="task-(\w+)""#).unwrap(), Regex::new(r#"rel="next" href="(.*?)""#).unwrap());
    let (mut shown, mut next) = (Vec::<TaskId>::new(), Some("/tasks?state=seen".to_owned()));
    while let Some(path) = next {
        let (_, page) = get(&host, &path).await;
        shown.extend(row.captures_iter(&page).map(|found| found[1].parse::<TaskId>().unwrap()));
        next = older.captures(&page).map(|found| found[1].replace("&amp;", "&"));
    }
    assert_eq!(shown.len(), tasks.len());
    assert_eq!(BTreeSet::from_iter(shown), tasks.iter().map(|task| task.id()).collect());
}

#[tokio::test]
async fn the_charts_keep_their_history_across_a_restart() {
    let mut host = TestHost::start().await;
    survive_a_kill(&host).await;
    until_shown(&host, "/", "<b>1</b> anchored").await;
    host.restart().await;
    let page = until_shown(&host, "/?span=day", "<b>1</b> anchored").await;
    assert!(page.contains("<b>1</b> failed attempts"), "{page}");
    until_shown(&host, "/", "<b>100.00 MiB</b> peak").await;
}
