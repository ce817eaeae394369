//! The dashboard and the monitoring routes over real HTTP, before real actors, a devnet and a scripted engine.

mod browser;
mod driver;
mod monitoring;
mod morning;
mod pages;
mod stage;
#[path = "../support/mod.rs"]
mod support;

use mbongo_worker::{http, ids::TaskId, journal::State};
use reqwest::{Method, RequestBuilder, StatusCode};
use support::{Act, TestHost, eventually};

/// Stands for a CV's text.
const CANARY: &str = "canary-7f3a";

fn request(host: &TestHost, method: Method, path: &str) -> RequestBuilder {
    http::direct().build().unwrap().request(method, format!("{}{path}", host.host().admin_url))
}

async fn get(host: &TestHost, path: &str) -> (StatusCode, String) {
    let response = request(host, Method::GET, path).send().await.unwrap();
    (response.status(), response.text().await.unwrap())
}

/// The answer at `path`, once it holds `text`.
async fn until_shown(host: &TestHost, path: &str, text: &str) -> String {
    let what = format!("{text} at {path}");
    eventually(&what, async || Some(get(host, path).await.1).filter(|body| body.contains(text))).await
}

/// A task that is anchored on its second attempt, the engine having been killed in the first.
async fn survive_a_kill(host: &TestHost) -> TaskId {
    let mut first = true;
    host.engine.on_text(move |text| if text == CANARY && std::mem::take(&mut first) { Act::Die } else { Act::INSTANT });
    host.until(host.submit(CANARY).await, State::Anchored).await.id
}

/// A task that is parked, with the canary in the answer that was refused.
async fn park(host: &TestHost) -> TaskId {
    host.engine.on_text(|_| Act::Say(format!(r#"{{"{CANARY}":"{CANARY}"}}"#)));
    host.until(host.submit(CANARY).await, State::Parked).await.id
}
