//! A model of Mbongo's front, written from its description and not from our own protocol types: four signed
//! routes, 64 pending uploads over all clients, no long poll, and everything in memory.

use std::{collections::HashMap, sync::Arc};

use crate::user::{User, transactions};
use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use mbongo_worker::{
    chain::{self, Chain, ComputeTask, Key, Network, NodeClient, Payload, Receipt, Signature, Transaction},
    clock,
    contract::{canonical, input_commitment, output_commitment},
    devnet::Devnet,
    ids::{Address, Commitment, Hash, TaskId, random},
    protocol::ServedProfile,
};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{Mutex, MutexGuard},
};

const V3_SPEC: &str = "d767501bc595c7447ecb4b6ec3a6ee96b3bb71dbaf5571114f6c48b30142a2a0";
type Refusal = (u16, &'static str);

#[derive(Default)]
pub struct Memory {
    uploads: HashMap<TaskId, (Hash, Commitment)>,
    registered: HashMap<TaskId, Hash>,
    pub most_uploads: usize,
    /// What every receipt commits to.
    pub result: String,
    /// What the result route gives instead.
    pub served: Option<Result<String, Refusal>>,
    pub alters_inputs: bool,
    /// Registers tasks and never runs them.
    pub idle: bool,
    /// The tasks that it registered while idle, oldest first, and the most that there ever were.
    pub waiting: Vec<(TaskId, Commitment)>,
    pub most_waiting: usize,
    /// Shows every task without a receipt as failed for good.
    pub gave_up: bool,
    /// Not Mbongo's: tasks that are past the history's retention.
    pub forgotten: Vec<TaskId>,
    /// Restarts so many times, each just before a registration.
    pub restarts_ahead: u32,
    /// Not Mbongo's: lets a test of a dishonest host do without Mbongo's schema.
    pub offer: Option<ServedProfile>,
}

impl Memory {
    pub fn restart(&mut self) {
        self.uploads.clear();
        self.registered.clear();
    }
}

pub struct MbongoFront {
    pub chain: NodeClient,
    pub executor: Key,
    memory: Mutex<Memory>,
    devnet: Devnet,
    url: String,
}

impl MbongoFront {
    pub async fn start(result: &str) -> Arc<Self> {
        let devnet = Devnet::start(Default::default()).await.unwrap();
        let (chain, executor) = (devnet.client().unwrap(), Key::from_seed(random()));
        chain::fund(&chain, &Network::V04, &Key::dev_funder(), executor.address(), 0).await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let memory = Mutex::new(Memory { result: result.into(), ..Memory::default() });
        let front = Arc::new(Self { chain, executor, memory, devnet, url });
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(front.clone())).into_future());
        front
    }

    pub fn user(&self) -> User {
        User::at(&self.url, &self.devnet)
    }

    pub async fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().await
    }

    async fn upload(&self, body: Value) -> Result<Response, Refusal> {
        let id: TaskId = body["task_id"].as_str().unwrap().parse().unwrap();
        let input = &body["input"];
        assert_eq!((body.as_object().unwrap().len(), input.as_object().unwrap().len()), (2, 2));
        let mut memory = self.memory().await;
        let offered = memory.offer.as_ref().map(|it| (&*it.job_spec.profile.input_contract, &*it.text_key));
        let (contract, text_key) = offered.unwrap_or(("kaayu-cv-extract-input:v1", "cv_text"));
        assert!(input["contract"] == contract && input[text_key].is_string());
        if memory.registered.contains_key(&id) {
            return Err((409, "TASK_ALREADY_REGISTERED"));
        }
        if memory.uploads.len() >= 64 && !memory.uploads.contains_key(&id) {
            return Err((429, "TOO_MANY_PENDING_UPLOADS"));
        }
        let input = canonical::write(input) + if memory.alters_inputs { " " } else { "" };
        let (object, commitment) = (Hash(random()), input_commitment(input.as_bytes()));
        memory.uploads.insert(id, (object, commitment));
        memory.most_uploads = memory.most_uploads.max(memory.uploads.len());
        let uploaded =
            json!({"task_id": id, "object_ref": object, "input_commitment": commitment, "input_bytes": input.len()});
        Ok((StatusCode::CREATED, Json(uploaded)).into_response())
    }

    async fn register(&self, task: &ComputeTask, body: Value) -> Result<(), Refusal> {
        let mut memory = self.memory().await;
        if memory.restarts_ahead > 0 {
            memory.restarts_ahead -= 1;
            memory.restart();
        }
        let served = memory.offer.as_ref().map_or(V3_SPEC.parse().unwrap(), |offer| offer.digest);
        assert_eq!(task.execution_spec, [b"mbongo-infer:v1", &served.0[..]].concat());
        if task.executor != self.executor.address() {
            return Err((422, "EXECUTOR_NOT_SERVED"));
        }
        let &(object, commitment) = memory.uploads.get(&task.id()).ok_or((404, "INPUT_NOT_UPLOADED"))?;
        assert_eq!(body, json!({"object_ref": object, "executor": task.executor}));
        assert_eq!(commitment, task.input_commitment);
        memory.uploads.remove(&task.id());
        memory.registered.insert(task.id(), object);
        if memory.idle {
            memory.waiting.push((task.id(), commitment));
            memory.most_waiting = memory.most_waiting.max(memory.waiting.len());
        } else {
            let output = output_commitment(memory.result.as_bytes());
            self.anchor(Receipt::signed(&self.executor, task.id(), commitment, output)).await;
        }
        Ok(())
    }

    pub async fn finish_oldest(&self) {
        let mut memory = self.memory().await;
        let ((id, input), output) = (memory.waiting.remove(0), output_commitment(memory.result.as_bytes()));
        self.anchor(Receipt::signed(&self.executor, id, input, output)).await;
    }

    async fn anchor(&self, receipt: Receipt) {
        let mut nonce = 0;
        loop {
            let payload = Payload::AnchorReceipt(receipt.clone());
            let transaction = Transaction::signed(&self.executor, &Network::V04, nonce, payload);
            match self.chain.submit(&[transaction]).await.unwrap().remove(0) {
                Err(chain::Refusal::InvalidNonce { expected }) => nonce = expected,
                sent => return assert!(sent.is_ok(), "{sent:?}"),
            }
        }
    }

    async fn on_task(&self, signer: Address, id: TaskId, route: &str, body: &[u8]) -> Result<Response, Refusal> {
        let all = transactions(&self.chain).await;
        let task = all.iter().find_map(|(height, it)| Some((height, it.task().filter(|task| task.id() == id)?)));
        let forgotten = self.memory().await.forgotten.contains(&id);
        let (height, task) = task
            .filter(|_| !forgotten)
            .ok_or((404, if route == "register" { "TASK_NOT_ON_CHAIN" } else { "TASK_NOT_FOUND" }))?;
        if task.submitter != signer {
            return Err((403, "NOT_TASK_SUBMITTER"));
        }
        if route == "register" {
            self.register(task, serde_json::from_slice(body).unwrap()).await?;
        }
        let receipt = all.iter().find(|(_, it)| it.receipt().is_some_and(|receipt| receipt.task_id == id));
        let (memory, receipt_height) = (self.memory().await, receipt.map(|(height, _)| height));
        let state = match (memory.registered.contains_key(&id), receipt_height) {
            (false, _) => "not_registered",
            (true, None) if memory.gave_up => "failed",
            (true, None) => "queued",
            (true, Some(_)) => "completed",
        };
        match (route, state) {
            ("result", "not_registered") => Err((404, "TASK_NOT_REGISTERED")),
            ("result", "queued" | "failed") => Err((409, "RESULT_NOT_READY")),
            ("result", _) => Ok(memory.served.clone().unwrap_or(Ok(memory.result.clone()))?.into_response()),
            _ => Ok(Json(json!({
                "task_id": id, "state": state, "task_height": height, "attempts": 0,
                "attempts_exhausted": state == "failed",
                "result_available": state == "completed", "receipt_submitted": receipt.is_some(), "worker_busy": false,
                "as_of": 0, "last_failure": null, "receipt_height": receipt_height,
            }))
            .into_response()),
        }
    }
}

fn signer(method: &Method, path: &str, headers: &HeaderMap, body: &[u8]) -> Address {
    let [address, timestamp, nonce, signature] = ["address", "timestamp", "nonce", "signature"]
        .map(|name| headers[format!("x-mbongo-{name}")].to_str().unwrap());
    assert_eq!([address.len(), nonce.len(), signature.len()], [64, 32, 128]);
    assert!(timestamp.parse::<u64>().unwrap().abs_diff(clock::now_ms() / 1000) <= 120);
    let message =
        ["mbongo-mvp-http:v1", method.as_str(), path, timestamp, nonce, &blake3::hash(body).to_hex()].join("\n");
    assert!(signature.parse::<Signature>().unwrap().verify(address.parse().unwrap(), message.as_bytes()));
    address.parse().unwrap()
}

async fn answer(
    State(front): State<Arc<MbongoFront>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let signer = || signer(&method, uri.path(), &headers, &body);
    let offer = front.memory().await.offer.clone();
    let answer = match (method.as_str(), &uri.path().split('/').collect::<Vec<_>>()[1..]) {
        ("GET", ["v1", "profiles"]) if offer.is_some() => {
            Ok(Json(json!({"executor": front.executor.address(), "profiles": [offer]})).into_response())
        }
        ("PUT", ["v1", "inputs"]) => {
            signer();
            front.upload(serde_json::from_slice(&body).unwrap()).await
        }
        ("GET", ["v1", "tasks", id]) => front.on_task(signer(), id.parse().unwrap(), "status", &body).await,
        ("POST", ["v1", "tasks", id, route @ "register"]) | ("GET", ["v1", "tasks", id, route @ "result"]) => {
            front.on_task(signer(), id.parse().unwrap(), route, &body).await
        }
        _ => Ok(StatusCode::NOT_FOUND.into_response()),
    };
    let refuse = |(status, code)| (StatusCode::from_u16(status).unwrap(), Json(json!({"error": code}))).into_response();
    answer.unwrap_or_else(refuse)
}
