//! What the gateway refuses, with no task made.

use std::{fs, os::unix::fs::PermissionsExt};

use mbongo_worker::documents::MAX_FILE_BYTES;
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;

use crate::{
    answers::relayed,
    site::{Site, send, send_async},
    support::openapi::Answer,
};

#[tokio::test]
async fn a_request_needs_the_token_and_a_loopback_host() {
    let site = Site::start().await;
    assert_eq!(fs::metadata(&site.token_file).unwrap().permissions().mode() & 0o777, 0o600);
    let (extract, token) = (format!("{}/v1/extract", site.url), fs::read_to_string(&site.token_file).unwrap());
    // More than the sockets' buffers hold: the refusal must still arrive.
    send(site.http.post(&extract).body(vec![b'a'; 8 << 20])).await.is("401 UNAUTHORIZED");
    for wrong in ["Bearer".into(), format!("Bearer {}", "0".repeat(64)), format!("Basic {}", token.trim())] {
        send(site.http.post(&extract).header("authorization", wrong).body("a note")).await.is("401 UNAUTHORIZED");
    }
    for host in ["gateway.example", "localhost.example:8742", "127.0.0.1.example"] {
        send(site.post("a note").header("host", host)).await.is("403 FOREIGN_HOST");
    }
    assert_eq!(site.tasks().await, []);
    let answer = send(site.post("a note")).await.is("200");
    for method in [Method::GET, Method::DELETE] {
        send(site.http.request(method, answer["url"].as_str().unwrap())).await.is("401 UNAUTHORIZED");
    }
    send(site.about(Method::GET, &answer).header("host", "localhost:1")).await.is("200");
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_cause_and_leaves_its_key_free() {
    let site = Site::start().await;
    let bad = [
        (Vec::new(), "empty"),
        (b"\0\x01\x02".into(), "NUL"),
        (b"%PDF-1.7 and nothing else".into(), "damaged"),
        ("word ".repeat(3000).into(), "--truncate"),
    ];
    for (file, cause) in bad {
        let refusal = send(site.keyed("one", file)).await.is("422 INPUT_REFUSED");
        assert!(refusal["cause"].as_str().unwrap().contains(cause), "{refusal}");
    }
    for size in [MAX_FILE_BYTES + 1, MAX_FILE_BYTES + (1 << 20)] {
        send(site.keyed("one", vec![b'a'; size as usize])).await.is("413 FILE_TOO_LARGE");
    }
    send(site.keyed(&"k".repeat(256), "a note")).await.is("400 INVALID_REQUEST");
    assert_eq!((site.tasks().await, site.records()), (vec![], vec![]));
    send(site.keyed("one", "a note")).await.is("200");
}

#[tokio::test]
async fn a_forgotten_file_is_refused_however_it_is_saved() {
    let site = Site::start().await;
    site.forget(&[&site.file("a note")]).await;
    for saved in ["a note", "a note\r\n"] {
        let refusal = send(site.post(saved)).await.is("422 INPUT_REFUSED");
        assert!(refusal["cause"].as_str().unwrap().contains("forgotten"), "{refusal}");
    }
    assert_eq!(site.tasks().await, []);
}

#[tokio::test]
async fn an_unknown_request_or_route_is_named() {
    let site = Site::start().await;
    for id in ["0".repeat(64), "no-id".into()] {
        let unknown = json!({ "url": format!("{}/v1/requests/{id}", site.url) });
        send(site.about(Method::GET, &unknown)).await.is("404 NOT_FOUND");
    }
    for (path, verdict) in [("/", "404 NOT_FOUND"), ("/v1/extract", "405 METHOD_NOT_ALLOWED")] {
        let asked = site.about(Method::GET, &json!({ "url": format!("{}{path}", site.url) }));
        Answer::of(asked.send().await.unwrap()).await.is(verdict);
    }
}

#[tokio::test]
async fn past_the_limit_a_new_request_is_refused_and_a_repeat_is_not() {
    let (mut site, relay) = relayed().await;
    site.flags = vec!["--max-unfinished", "1"];
    site.restart().await;
    relay.hold("/register");
    let first = send_async(site.keyed("one", "a note")).await.is("202");
    send(site.keyed("two", "a note")).await.is("429 TOO_MANY_REQUESTS");
    assert_eq!(send_async(site.keyed("one", "a note")).await.is("202"), first);
    relay.open();
    site.await_end(&first).await.is("200");
    send(site.keyed("two", "a note")).await.is("200");
}

#[tokio::test]
async fn it_does_not_start_beside_another_or_beyond_loopback_and_stops_at_sigterm() {
    let mut site = Site::start().await;
    assert_eq!(site.spawn().exit().await.code(), Some(3));
    assert!(site.log.text().contains("another gateway is using"));
    site.kill().await;
    let (mark, process) = (site.log.mark(), site.spawn());
    site.log.wait(mark, "token_file").await;
    assert!(process.end(Signal::SIGTERM).await.success());
    site.url = "0.0.0.0:0".into();
    assert_eq!(site.spawn().exit().await.code(), Some(2));
    assert!(site.log.text().contains("loopback only"));
}
