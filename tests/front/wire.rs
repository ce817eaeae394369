//! A client written from the description of the wire, sharing no code with our own. Every answer
//! that it gets is checked against the OpenAPI description.

use std::sync::LazyLock;

use mbongo_worker::{
    chain::{ComputeTask, Key},
    clock::now_ms,
    http,
    ids::{Address, Commitment, TaskId, blake3_of, random},
    profile::Profile,
};
use reqwest::Request;
use serde_json::{Value, json};

use crate::support::openapi::{Answer, OpenApi};

pub static OPENAPI: LazyLock<OpenApi> = LazyLock::new(|| OpenApi::parse(include_str!("../../docs/openapi.json")));

/// A task with its input, not yet known to anyone else.
pub struct Job {
    pub id: TaskId,
    pub task: ComputeTask,
    pub input: Value,
}

#[derive(Clone)]
pub struct Client {
    pub key: Key,
    pub url: String,
    pub executor: Address,
    pub http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str, executor: Address) -> Self {
        let http = http::direct().tls_certs_only([]).build().unwrap();
        Self { key: Key::from_seed(random()), url: url.to_owned(), executor, http }
    }

    pub fn job(&self, profile: &Profile, text: &str) -> Job {
        let format = &profile.job.input;
        let input = json!({ "contract": format.contract, &format.text_key: text });
        let canonical = format!(r#"{{"contract":"{}","{}":"{}"}}"#, format.contract, format.text_key, escaped(text));
        let task = ComputeTask {
            version: 1,
            submitter: self.key.address(),
            executor: self.executor,
            salt: random(),
            input_commitment: Commitment(blake3_of(&[b"mbongo:compute-input:v1", canonical.as_bytes()])),
            execution_spec: [b"mbongo-infer:v1", &profile.job.digest.0[..]].concat(),
        };
        Job { id: task.id(), task, input }
    }

    pub fn signed(&self, method: &str, target: &str, body: &str) -> Request {
        self.signed_as_of(now_ms() / 1000, random(), method, target, body)
    }

    pub fn signed_as_of(&self, time_s: u64, nonce: [u8; 16], method: &str, target: &str, body: &str) -> Request {
        let (path, nonce) = (target.split('?').next().unwrap(), hex::encode(nonce));
        let message =
            format!("mbongo-mvp-http:v1\n{method}\n{path}\n{time_s}\n{nonce}\n{}", blake3::hash(body.as_bytes()));
        self.http
            .request(method.parse().unwrap(), format!("{}{target}", self.url))
            .header("x-mbongo-address", self.key.address().to_string())
            .header("x-mbongo-timestamp", time_s)
            .header("x-mbongo-nonce", nonce)
            .header("x-mbongo-signature", hex::encode(self.key.sign(message.as_bytes()).0))
            .body(body.to_owned())
            .build()
            .unwrap()
    }

    pub fn unsigned(&self, method: &str, target: &str) -> Request {
        Request::new(method.parse().unwrap(), format!("{}{target}", self.url).parse().unwrap())
    }

    pub async fn send(&self, request: Request) -> Answer {
        let operation = operation(&request);
        let sent = request.body().and_then(|body| serde_json::from_slice::<Value>(body.as_bytes()?).ok());
        let answer = Answer::of(self.http.execute(request).await.unwrap()).await;
        OPENAPI.check_answer(&operation, &answer);
        if let Some(sent) = sent.filter(|_| answer.status < 300) {
            OPENAPI.check_schema(&format!("{operation}/requestBody"), &sent);
        }
        answer
    }

    pub async fn call(&self, method: &str, target: &str, body: &str) -> Answer {
        self.send(self.signed(method, target, body)).await
    }

    pub async fn upload(&self, job: &Job) -> Answer {
        self.call("PUT", "/v1/inputs", &json!({ "task_id": job.id, "input": job.input }).to_string()).await
    }

    /// Uploads, and gives the body with which to register.
    pub async fn hand_over(&self, job: &Job) -> Value {
        json!({ "object_ref": self.upload(job).await.is("201")["object_ref"], "executor": job.task.executor })
    }

    pub async fn register(&self, id: TaskId, body: &Value) -> Answer {
        self.call("POST", &format!("/v1/tasks/{id}/register"), &body.to_string()).await
    }

    pub async fn status(&self, id: TaskId) -> Answer {
        self.call("GET", &format!("/v1/tasks/{id}"), "").await
    }

    pub async fn result(&self, id: TaskId) -> Answer {
        self.call("GET", &format!("/v1/tasks/{id}/result"), "").await
    }

    pub async fn delete(&self, id: TaskId) -> Answer {
        self.call("DELETE", &format!("/v1/tasks/{id}/result"), "").await
    }

    pub async fn cancel(&self, id: TaskId) -> Answer {
        self.call("POST", &format!("/v1/tasks/{id}/cancel"), "").await
    }

    /// Follows the task by long poll until this field of its status has this value.
    pub async fn until(&self, id: TaskId, field: &str, value: impl Into<Value>) -> Value {
        let (value, mut status) = (value.into(), self.status(id).await.is("200"));
        while status[field] != value {
            let next =
                self.call("GET", &format!("/v1/tasks/{id}?wait=30&after={}", status["version"]), "").await.is("200");
            assert_ne!(next["version"], status["version"], "{field} never became {value}: {next}");
            status = next;
        }
        status
    }
}

fn escaped(text: &str) -> String {
    let escape = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        ..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

/// The JSON pointer of the request's operation.
fn operation(request: &Request) -> String {
    let mut segments: Vec<_> = request.url().path().split('/').collect();
    if let [_, _, collection, id, ..] = &mut segments[..] {
        *id = if *collection == "profiles" { "{digest}" } else { "{task_id}" };
    }
    format!("/paths/{}/{}", segments.join("~1"), request.method().as_str().to_lowercase())
}
