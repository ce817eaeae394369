//! Slow, idle and surplus connections are dropped, and useful ones are not.

use std::time::Duration;

use futures_util::future::{join_all, select_all};
use mbongo_worker::front::Limits;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::site::Site;

/// Far longer than the patience that these tests set.
const EVENTUALLY: Duration = Duration::from_secs(30);

pub fn impatient() -> Limits {
    Limits { patience: Duration::from_secs(1), ..Limits::default() }
}

pub async fn connect(site: &Site, opening: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.front_url().split_once("://").unwrap().1).await.unwrap();
    stream.write_all(opening.as_bytes()).await.unwrap();
    stream
}

/// Waits for the front to hang up, and gives what it said.
pub async fn last_words(mut stream: TcpStream) -> String {
    let mut said = Vec::new();
    let _reset = timeout(EVENTUALLY, stream.read_to_end(&mut said)).await.expect("the connection was kept");
    String::from_utf8_lossy(&said).into_owned()
}

#[tokio::test]
async fn silent_idle_dripping_and_deaf_clients_are_dropped() {
    let site = Site::limited(impatient()).await;
    let keep_sending = async |opening, more: &str, pause| {
        let mut stream = connect(&site, opening).await;
        let writes = async {
            while stream.write_all(more.as_bytes()).await.is_ok() {
                sleep(pause).await;
            }
        };
        timeout(EVENTUALLY, writes).await.expect("the connection was kept");
    };
    let (drip, ask) = (Duration::from_millis(100), "GET /v1/openapi.json HTTP/1.1\r\n\r\n");
    let many_asks = ask.repeat(100);
    let (silent, idle, ..) = tokio::join!(
        last_words(connect(&site, "").await),
        last_words(connect(&site, ask).await),
        keep_sending("GET /v1/tasks HTTP/1.1\r\nx-slow: ", "x", drip),
        keep_sending("PUT /v1/inputs HTTP/1.1\r\ncontent-length: 5000\r\n\r\n", "x", drip),
        keep_sending("", &many_asks, drip),
    );
    assert!(silent.is_empty() && idle.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn a_long_poll_is_not_taken_for_an_idle_connection() {
    let site = Site::limited(impatient()).await;
    let client = site.submitter().await;
    let id = site.occupy_engine(&client).await;
    assert_eq!(client.call("GET", &format!("/v1/tasks/{id}?wait=2"), "").await.is("200")["state"], "executing");
}

#[tokio::test]
async fn oversized_heads_and_bodies_are_refused_without_waiting_for_their_end() {
    let site = Site::start().await;
    let (put, large) = ("PUT /v1/inputs HTTP/1.1\r\n", "x".repeat(70_000));
    let cases = [
        (format!("{put}content-length: 1000000000\r\n\r\n"), "HTTP/1.1 413"),
        (format!("{put}transfer-encoding: chunked\r\n\r\nfffff\r\n{large}"), "HTTP/1.1 413"),
        (format!("{put}x-large: {large}"), "HTTP/1.1 431"),
    ];
    for (opening, status) in cases {
        assert!(last_words(connect(&site, &opening).await).await.starts_with(status), "{opening:.60}");
    }
}

#[tokio::test]
async fn unfinished_large_bodies_displace_each_other() {
    let site = Site::start().await;
    let opening = format!("PUT /v1/inputs HTTP/1.1\r\ncontent-length: 60000\r\n\r\n{}", "x".repeat(20_000));
    let streams = join_all((0..65).map(|_| connect(&site, &opening))).await;
    let (said, ..) = select_all(streams.into_iter().map(|stream| Box::pin(last_words(stream)))).await;
    assert!(said.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn a_flood_of_unsigned_connections_displaces_only_itself() {
    let site = Site::limited(Limits { connections: 8, patience: 2 * EVENTUALLY, ..Limits::default() }).await;
    let client = site.submitter().await;
    let id = site.occupy_engine(&client).await;
    let flood = async {
        let first = connect(&site, "").await;
        let _others = join_all((0..20).map(|_| connect(&site, ""))).await;
        last_words(first).await;
        site.stranger().call("GET", "/v1/tasks", "").await.is("200");
        client.cancel(id).await.is("200");
    };
    tokio::join!(client.until(id, "state", "cancelled"), flood);
}

#[tokio::test]
async fn a_submitter_cannot_hold_more_than_their_share_of_connections() {
    let site = Site::limited(Limits { connections_per_submitter: 3, ..Limits::default() }).await;
    let client = site.submitter().await;
    let target = format!("/v1/tasks/{}?wait=30", site.occupy_engine(&client).await);
    let (first_to_end, _, _held) = select_all((0..4).map(|_| Box::pin(client.call("GET", &target, "")))).await;
    first_to_end.is("429 RATE_LIMITED");
    site.stranger().call("GET", "/v1/tasks", "").await.is("200");
}

#[tokio::test]
async fn connections_end_with_the_host() {
    let mut site = Site::limited(Limits { patience: 2 * EVENTUALLY, ..Limits::default() }).await;
    let mut stream = connect(&site, "GET /v1/tasks HTTP/1.1\r\n\r\n").await;
    assert_eq!(stream.read_u8().await.unwrap(), b'H');
    site.stop().await;
    assert!(last_words(stream).await.contains("AUTH_MISSING"));
}
