//! A gateway process with its host, and a client whose every answer is checked against the OpenAPI description.

use std::{fs, path::PathBuf, sync::LazyLock};

use mbongo_worker::{chain::Chain, http, ids::TaskId};
use nix::sys::signal::Signal;
use reqwest::{Body, Method, RequestBuilder};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{
    Config, PATIENCE, TestHost,
    openapi::{Answer, OpenApi},
    process::{Log, Process},
};

pub static OPENAPI: LazyLock<OpenApi> =
    LazyLock::new(|| OpenApi::parse(include_str!("../../docs/gateway-openapi.json")));

pub struct Site {
    pub host: TestHost,
    /// The front's, the node's RPC and its REST, as the gateway is told them at its next start.
    pub urls: [String; 3],
    pub program: PathBuf,
    /// Added at its next start.
    pub flags: Vec<&'static str>,
    pub log: Log,
    pub url: String,
    pub token_file: PathBuf,
    token: String,
    pub http: reqwest::Client,
    process: Option<Process>,
    pub data_dir: TempDir,
}

impl Site {
    pub async fn start() -> Self {
        Self::with_flags(&[]).await
    }

    pub async fn with_flags(flags: &[&'static str]) -> Self {
        let mut site = Self::without_gateway(Config::default()).await;
        site.flags = flags.into();
        site.restart().await;
        site
    }

    pub async fn without_gateway(config: Config) -> Self {
        let host = TestHost::with(config).await;
        Self {
            urls: [host.front_url(), &host.devnet.rpc_url, &host.devnet.rest_url].map(String::from),
            host,
            program: env!("CARGO_BIN_EXE_mbongo-worker").into(),
            flags: Vec::new(),
            log: Log::default(),
            url: "http://127.0.0.1:0".into(),
            token_file: PathBuf::new(),
            token: String::new(),
            http: http::direct().tls_certs_only([]).pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap(),
            process: None,
            data_dir: TempDir::new().unwrap(),
        }
    }

    /// It listens on the port that the last one had.
    pub fn spawn(&self) -> Process {
        let mut command = Command::new(&self.program);
        let [front, rpc, rest] = &self.urls;
        command.env_clear().args(["gateway", "--json", "--dev", "--data-dir"]).arg(self.data_dir.path());
        command.args(["--front-url", front, "--rpc-url", rpc, "--rest-url", rest]);
        Process::spawn(command.args(["--listen", self.url.trim_start_matches("http://")]).args(&self.flags), &self.log)
    }

    pub async fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            process.end(Signal::SIGKILL).await;
        }
    }

    pub async fn restart(&mut self) {
        self.kill().await;
        let mark = self.log.mark();
        self.process = Some(self.spawn());
        let ready: Value = serde_json::from_str(&self.log.wait(mark, "token_file").await).unwrap();
        self.url = ready["url"].as_str().unwrap().into();
        self.token_file = ready["token_file"].as_str().unwrap().into();
        self.token = fs::read_to_string(&self.token_file).unwrap().trim().into();
    }

    /// Saves a file with this text, and gives its path.
    pub fn file(&self, text: &str) -> String {
        let path = self.data_dir.path().join(text);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().into()
    }

    /// Runs `forget` on the gateway's data folder, with the host's own URL, and gives its account.
    pub async fn forget(&self, arguments: &[&str]) -> Value {
        let mut forget = Command::new(&self.program);
        forget.env_clear().args(["forget", "--json", "--front-url", self.host.front_url(), "--data-dir"]);
        let output = forget.arg(self.data_dir.path()).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn post(&self, file: impl Into<Body>) -> RequestBuilder {
        self.http.post(format!("{}/v1/extract", self.url)).bearer_auth(&self.token).body(file)
    }

    pub fn keyed(&self, key: &str, file: impl Into<Body>) -> RequestBuilder {
        self.post(file).header("idempotency-key", key)
    }

    /// A call to the URL that an answer gave.
    pub fn about(&self, method: Method, answer: &Value) -> RequestBuilder {
        self.http.request(method, answer["url"].as_str().unwrap()).bearer_auth(&self.token)
    }

    pub async fn await_end(&self, answer: &Value) -> Answer {
        send(self.about(Method::GET, answer).header("prefer", "wait=100")).await
    }

    /// The requests' files.
    pub fn records(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.data_dir.path().join("gateway/requests-1")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Every task on chain, those that the node has only just been sent included.
    pub async fn tasks(&self) -> Vec<TaskId> {
        self.host.devnet.produce_block().unwrap();
        let blocks = self.host.chain.blocks(0..=self.host.chain.height().await.unwrap()).await.unwrap();
        let transactions = blocks.iter().flat_map(|block| block.transactions());
        transactions.filter_map(|transaction| Some(transaction.task()?.id())).collect()
    }
}

pub async fn send(request: RequestBuilder) -> Answer {
    let (http, request) = request.build_split();
    let request = request.unwrap();
    let path = request.url().path();
    let path = if path.starts_with("/v1/requests/") { "/v1/requests/{id}" } else { path };
    let operation = format!("/paths/{}/{}", path.replace('/', "~1"), request.method().as_str().to_lowercase());
    let answer = Answer::of(http.execute(request).await.unwrap()).await;
    OPENAPI.check_answer(&operation, &answer);
    answer
}

pub async fn send_async(request: RequestBuilder) -> Answer {
    send(request.header("prefer", "respond-async")).await
}

pub fn task_of(answer: &Value) -> TaskId {
    answer["task_id"].as_str().unwrap().parse().unwrap()
}
