//! Stands between the gateway and its host and node, and can hold their calls back.

use std::time::Instant;

use axum::{Json, Router, body::to_bytes, extract::Request, http::StatusCode, response::IntoResponse};
use mbongo_worker::http;
use serde_json::json;
use tokio::{net::TcpListener, sync::watch};

enum Gate {
    Open,
    /// So many more calls are answered. The next one takes effect, but its answer is held.
    Closing(usize),
    Closed,
    /// Calls with this in their path are held before they take effect.
    Holding(&'static str),
    /// The host is made to answer as one that has dropped every task from its history.
    Forgetful,
}

impl Gate {
    fn holds(&self, path: &str) -> bool {
        matches!(self, Self::Closed) || matches!(self, Self::Holding(path_part) if path.contains(path_part))
    }
}

#[derive(Clone)]
pub struct Relay {
    gate: watch::Sender<Gate>,
    /// When each of the held calls or answers came.
    arrivals: watch::Sender<Vec<Instant>>,
}

impl Default for Relay {
    fn default() -> Self {
        Self { gate: watch::Sender::new(Gate::Open), arrivals: watch::Sender::default() }
    }
}

impl Relay {
    /// A URL that leads to this one.
    pub async fn to(&self, url: &str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = reqwest::Url::parse(url).unwrap();
        let relayed = format!("http://{}{}", listener.local_addr().unwrap(), url.path().trim_end_matches('/'));
        let (relay, origin) = (self.clone(), url.origin().ascii_serialization());
        let http = http::direct().tls_certs_only([]).build().unwrap();
        let pass_on = async move |request: Request| {
            let (head, body) = request.into_parts();
            relay.before(head.uri.path()).await;
            if let Some(code) = relay.denial(head.uri.path()) {
                return (StatusCode::NOT_FOUND, Json(json!({ "error": code }))).into_response();
            }
            let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
            let call = http.request(head.method, format!("{origin}{}", head.uri)).headers(head.headers).body(body);
            let Ok(answer) = call.send().await else { return StatusCode::BAD_GATEWAY.into_response() };
            let (status, headers) = (answer.status(), answer.headers().clone());
            let Ok(body) = answer.bytes().await else { return StatusCode::BAD_GATEWAY.into_response() };
            relay.after().await;
            (status, headers, body).into_response()
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
        relayed
    }

    pub fn hold_answer_after(&self, calls: usize) {
        self.set(Gate::Closing(calls));
    }

    /// Lets go of any other calls.
    pub fn hold(&self, path_part: &'static str) {
        self.set(Gate::Holding(path_part));
    }

    pub fn deny_every_task(&self) {
        self.set(Gate::Forgetful);
    }

    pub fn open(&self) {
        self.set(Gate::Open);
    }

    /// Returns once so many are being held, with the times at which they came.
    pub async fn held(&self, count: usize) -> Vec<Instant> {
        self.arrivals.subscribe().wait_for(|arrivals| arrivals.len() >= count).await.unwrap().clone()
    }

    fn set(&self, gate: Gate) {
        self.arrivals.send_replace(Vec::new());
        self.gate.send_replace(gate);
    }

    fn denial(&self, path: &str) -> Option<&'static str> {
        let is_denied = matches!(*self.gate.borrow(), Gate::Forgetful) && path.starts_with("/v1/tasks/");
        is_denied.then(|| if path.ends_with("/register") { "TASK_NOT_ON_CHAIN" } else { "TASK_NOT_FOUND" })
    }

    async fn before(&self, path: &str) {
        self.wait_while(|gate| gate.holds(path)).await;
    }

    async fn after(&self) {
        self.gate.send_if_modified(|gate| {
            let Gate::Closing(calls) = *gate else { return false };
            *gate = calls.checked_sub(1).map_or(Gate::Closed, Gate::Closing);
            true
        });
        self.wait_while(|gate| matches!(gate, Gate::Closed)).await;
    }

    async fn wait_while(&self, is_held: impl Fn(&Gate) -> bool) {
        if is_held(&self.gate.borrow()) {
            self.arrivals.send_modify(|arrivals| arrivals.push(Instant::now()));
            self.gate.subscribe().wait_for(|gate| !is_held(gate)).await.unwrap();
        }
    }
}
