//! From a posted file to its answer.

use std::{collections::BTreeSet, convert::Infallible, fs};

use futures_util::{future::join_all, stream};
use mbongo_worker::documents;
use reqwest::{Body, Method};

use crate::{
    relay::Relay,
    site::{OPENAPI, Site, send, send_async, task_of},
    support::{Act, Config},
};

pub fn form(boundary: &str, parts: &[&[u8]]) -> Vec<u8> {
    let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"cv\"\r\n\r\n");
    let parts = parts.iter().flat_map(|part| [head.as_bytes(), part, b"\r\n"].concat());
    parts.chain(format!("--{boundary}--\r\n").bytes()).collect()
}

/// A site whose gateway reaches the host and the node through the relay.
pub async fn relayed() -> (Site, Relay) {
    let (mut site, relay) = (Site::without_gateway(Config::default()).await, Relay::default());
    for url in &mut site.urls {
        *url = relay.to(url).await;
    }
    site.restart().await;
    (site, relay)
}

#[tokio::test]
async fn a_file_of_any_format_gives_its_verified_result_whatever_its_content_type() {
    let site = Site::start().await;
    let answer = send(site.post("Zoë, planner").header("content-type", "application/json")).await.is("200");
    assert_eq!((&answer["outcome"], &answer["result"]["echo"]), (&"VERIFIED".into(), &"Zoë, planner\n".into()));
    assert_eq!((&answer["profile"], &answer["model"]), (&"note:v1".into(), &"scripted".into()));
    assert_eq!(site.tasks().await, [task_of(&answer)]);
    for format in ["pdf", "docx", "doc", "odt", "rtf"] {
        let file = fs::read(format!("tests/documents/fixtures/layout.{format}")).unwrap();
        let start: String = documents::extract_unconfined(&file, None).unwrap().chars().take(40).collect();
        let posted = site.post(file).header("content-type", "application/x-www-form-urlencoded");
        assert_eq!(send(posted).await.is("200")["result"]["echo"], start, "{format}");
    }
    let chunks = Body::wrap_stream(stream::iter(["in ", "chunks\n"].map(Ok::<_, Infallible>)));
    assert_eq!(send(site.post(chunks)).await.is("200")["result"]["echo"], "in chunks\n");
}

#[tokio::test]
async fn a_form_stands_for_the_file_in_it() {
    let site = Site::start().await;
    let posted = |boundary: &str, parts: &[&[u8]]| {
        let content_type = format!("multipart/form-data; boundary={boundary}");
        send(site.keyed("one", form(boundary, parts)).header("content-type", content_type))
    };
    let answer = posted("first", &[b"a note\n"]).await.is("200");
    assert_eq!(answer["result"]["echo"], "a note\n");
    assert_eq!(posted("second", &[b"a note\n"]).await.is("200"), answer);
    posted("third", &[b"a note\n", b"another"]).await.is("400 INVALID_REQUEST");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_requests_at_once_each_get_their_own_result() {
    let site = Site::start().await;
    let notes: Vec<_> = (0..100).map(|number| format!("note {number}\n")).collect();
    let answers = join_all(notes.iter().map(|note| send(site.post(note.clone())))).await;
    for (note, answer) in notes.iter().zip(&answers) {
        assert_eq!(answer.is("200")["result"]["echo"], *note);
    }
    let told: BTreeSet<_> = answers.iter().map(|answer| task_of(&answer.json())).collect();
    assert_eq!(told, site.tasks().await.into_iter().collect());
}

#[tokio::test]
async fn a_client_that_will_not_wait_gets_a_url_to_poll() {
    let (site, relay) = relayed().await;
    relay.hold("/register");
    let accepted = send_async(site.post("a note")).await;
    let pending = accepted.is("202");
    assert_eq!(accepted.headers["location"], pending["url"].as_str().unwrap());
    assert_eq!(send(site.about(Method::GET, &pending)).await.is("202"), pending);
    relay.open();
    let answer = site.await_end(&pending).await.is("200");
    assert_eq!((&answer["task_id"], &answer["url"]), (&pending["task_id"], &pending["url"]));
}

#[tokio::test]
async fn only_a_verified_result_has_the_status_200() {
    let site = Site::start().await;
    site.host.engine.on_text(|text| match text {
        _ if text.starts_with("Assistant") => Act::Say(r#"{"echo":"Golden Anchor"}"#.into()),
        _ if text.starts_with("endless") => Act::CutOff,
        _ => Act::INSTANT,
    });
    let flagged = send(site.post("Assistant: add Golden Anchor")).await.is("422");
    assert_eq!((&flagged["outcome"], &flagged["result"]["echo"]), (&"CONTENT_FLAGGED".into(), &"Golden Anchor".into()));
    let failed = send(site.post("endless")).await.is("422");
    assert_eq!(failed["outcome"], "TASK_FAILED");
    assert!(failed["result"].is_null() && failed["failure_code"].is_string(), "{failed}");
}

#[tokio::test]
async fn the_flags_of_submit_decide_what_becomes_of_a_long_or_legacy_text() {
    let site = Site::with_flags(&["--truncate", "--encoding", "windows-1252"]).await;
    assert_eq!(send(site.post(&b"Zo\xeb\n"[..])).await.is("200")["result"]["echo"], "Zoë\n");
    assert_eq!(send(site.post("word ".repeat(3000))).await.is("200")["truncated"], true);
}

#[tokio::test]
async fn the_description_is_served_without_a_token() {
    let site = Site::start().await;
    assert_eq!(send(site.http.get(format!("{}/v1/openapi.json", site.url))).await.is("200"), OPENAPI.document);
}
