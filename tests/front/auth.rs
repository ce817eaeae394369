//! The checks that every signed route begins with.

use mbongo_worker::{
    clock::now_ms,
    ids::{TaskId, random},
};
use reqwest::Request;

use crate::{site::Site, wire::OPENAPI};

const HEADERS: [&str; 4] = ["x-mbongo-address", "x-mbongo-timestamp", "x-mbongo-nonce", "x-mbongo-signature"];

fn with_header(mut request: Request, name: &'static str, value: &str) -> Request {
    request.headers_mut().insert(name, value.parse().unwrap());
    request
}

#[tokio::test]
async fn every_described_route_exists_and_is_signed_unless_it_says_otherwise() {
    let site = Site::start().await;
    let (client, mut seen) = (site.stranger(), 0);
    for (path, item) in OPENAPI.document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(key, _)| *key != "parameters") {
            let path = path.replace("{task_id}", "x").replace("{digest}", &site.profiles[0].job.digest.to_string());
            let request = client.unsigned(&method.to_uppercase(), &path);
            client.send(request).await.is(if operation["security"].is_array() { "200" } else { "401 AUTH_MISSING" });
            seen += 1;
        }
    }
    assert_eq!(seen, 10);
    assert_eq!(client.send(client.unsigned("GET", "/v1/openapi.json")).await.json(), OPENAPI.document);
}

#[tokio::test]
async fn a_request_with_several_faults_is_refused_for_the_first() {
    let site = Site::start().await;
    let (client, now_s) = (site.stranger(), now_ms() / 1000);
    let forged = |time_s| {
        let request = client.signed_as_of(time_s, random(), "GET", "/v1/tasks/nonsense", "");
        with_header(request, "x-mbongo-signature", &"11".repeat(64))
    };

    for (bytes, verdict) in [(65_537, "413"), (4 << 20, "413"), (65_536, "401 AUTH_MISSING")] {
        let mut request = client.unsigned("PUT", "/v1/inputs");
        *request.body_mut() = Some(vec![b' '; bytes].into());
        client.send(request).await.is(verdict);
    }
    for name in HEADERS {
        let mut request = with_header(forged(0), "x-mbongo-nonce", "malformed");
        request.headers_mut().remove(name);
        client.send(request).await.is("401 AUTH_MISSING");
        let prefixed = format!("0x{}", forged(0).headers()[name].to_str().unwrap());
        client.send(with_header(forged(0), name, &prefixed)).await.is("401 AUTH_MALFORMED");
    }
    for (time_s, verdict) in [(now_s - 121, "STALE"), (now_s + 180, "STALE"), (now_s + 120, "BAD_SIGNATURE")] {
        client.send(forged(time_s)).await.is(&format!("401 AUTH_{verdict}"));
    }
    let request = client.signed("GET", "/v1/tasks/nonsense", "");
    client.send(request.try_clone().unwrap()).await.is("400 INVALID_TASK_ID");
    client.send(request).await.is("401 AUTH_REPLAYED");
}

#[tokio::test]
async fn a_signature_covers_method_path_and_body_and_only_a_good_one_spends_its_nonce() {
    let site = Site::start().await;
    let (client, path) = (site.stranger(), format!("/v1/tasks/{}/result", TaskId::default()));
    let sign = |body| client.signed_as_of(now_ms() / 1000, [7; 16], "GET", &path, body);
    let alterations: [fn(&mut Request); 3] = [
        |request| *request.method_mut() = reqwest::Method::DELETE,
        |request| request.url_mut().set_path("/v1/tasks"),
        |request| *request.body_mut() = Some("x".into()),
    ];
    for alter in alterations {
        let mut request = sign("");
        alter(&mut request);
        client.send(request).await.is("401 AUTH_BAD_SIGNATURE");
    }
    client.send(sign("")).await.is("404 TASK_NOT_FOUND");
    client.send(sign("another body")).await.is("401 AUTH_REPLAYED");
    let other = site.stranger();
    other.send(other.signed_as_of(now_ms() / 1000, [7; 16], "GET", &path, "")).await.is("404 TASK_NOT_FOUND");
}

#[tokio::test]
async fn a_request_cannot_be_replayed_after_a_restart() {
    let mut site = Site::start().await;
    let client = site.stranger();
    let request = client.signed("GET", "/v1/tasks", "");
    client.send(request.try_clone().unwrap()).await.is("200");

    site.restart().await;
    client.send(request).await.is("401 AUTH_REPLAYED");
    client.call("GET", "/v1/tasks", "").await.is("200");
}
