//! The real binary, a real `llama-server` running SmolLM2-135M, and real signals. The product
//! fetches both on the first run.

mod drift;
mod faults;
mod lag;
mod soak;

use std::{collections::BTreeSet, path::Path, sync::Arc};

use crate::{
    checker::{Checker, Evidence, canary},
    evidence,
    support::{
        Config, TestHost, eventually,
        process::{Log, Process, is_engine},
    },
};
use mbongo_worker::{
    chain::{ComputeTask, Key, Network},
    client::{Client, FrontClient, Input, Oversize, Terms},
    ids::{TaskId, random},
    journal::{Event, Owner, Record},
    protocol::{State, Status, Watch},
    provision::{Choice, Provisioner, Setup},
};
use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::process::Command;

pub const MODEL: &str = "smollm2-135m";
pub const PROFILE: &str = "cv-brief:v1";

/// Fetches the runtime and the model, with no deadline: on a first run that is a download.
pub async fn provision() -> Setup {
    let choice = Choice { profiles: vec![PROFILE.into()], model: MODEL.into(), runtime: None };
    Provisioner::for_user(None).unwrap().setup(&choice).await.unwrap()
}

pub fn cv(number: usize) -> String {
    format!(
        "Experience\nBaker, {} Ltd (2019 to present)\nCook, Harbour Inn (2015 to 2019)\n\nSkills\nBread, pastry\n",
        canary(number)
    )
}

/// The binary. A write past its file-size limit then fails as on a full disk, instead of killing it.
pub fn worker(data_dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#, env!("CARGO_BIN_EXE_mbongo-worker"), "--json", "--data-dir"])
        .arg(data_dir);
    command.env("RUST_LOG", "mbongo_worker=debug").env("MBONGO_WORKER_THREADS", "1");
    command
}

/// A host process on a devnet, and a client of it.
pub struct RealHost {
    pub site: TestHost,
    /// Replaced or added to before a start.
    pub flags: Vec<String>,
    pub log: Log,
    pub checker: Checker,
    process: Option<Process>,
    listen: String,
    rpc_url: String,
    client: Option<(Client, Terms)>,
    engines_seen: BTreeSet<u32>,
}

impl RealHost {
    pub async fn stopped() -> Self {
        provision().await;
        let site =
            TestHost::stopped(Config { block_time: std::time::Duration::from_millis(200), ..Config::default() }).await;
        let flags = ["--model", MODEL, "--profile", PROFILE].map(String::from).into();
        Self {
            rpc_url: site.devnet.rpc_url.clone(),
            site,
            flags,
            log: Log::default(),
            checker: Checker::default(),
            process: None,
            listen: "127.0.0.1:0".into(),
            client: None,
            engines_seen: BTreeSet::new(),
        }
    }

    pub fn serve(&self) -> Process {
        let mut command = worker(self.site.data_dir.path());
        command.args(["serve", "--preset", "lean", "--admin-listen", "127.0.0.1:0", "--listen", &self.listen]);
        command.args(["--rpc-url", &self.rpc_url, "--rest-url", &self.site.devnet.rest_url]);
        Process::spawn(command.args(&self.flags), &self.log)
    }

    pub async fn start(&mut self) {
        let mark = self.log.mark();
        self.process = Some(self.serve());
        self.await_ready(mark).await;
    }

    pub async fn await_ready(&mut self, mark: usize) {
        let (log, process) = (&self.log, self.process.as_mut().unwrap());
        let ready = eventually("the host to be ready", async || {
            assert!(!process.has_exited(), "the host did not start");
            log.find(mark, "front_url")
        });
        let url = serde_json::from_str::<Value>(&ready.await).unwrap()["front_url"].as_str().unwrap().to_owned();
        self.listen = url.trim_start_matches("http://").into();
        let front = FrontClient::new(&url, Key::dev_funder(), Vec::new()).unwrap();
        let terms = Terms::choose(front.offer().await.unwrap().as_ref(), &Network::V04, None, None).unwrap();
        self.client = Some((
            Client::connect(front, Arc::new(self.site.devnet.client().unwrap()), Network::V04).await.unwrap(),
            terms,
        ));
    }

    /// Starts a host that must refuse to, and gives its last words.
    pub async fn refusal(&self) -> String {
        let mark = self.log.mark();
        assert!(!self.serve().exit().await.success());
        assert_eq!(self.log.find(mark, "engine ready"), None);
        self.log.find(mark, "error: ").unwrap()
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().unwrap()
    }

    pub async fn end(&mut self, signal: Signal) -> std::process::ExitStatus {
        self.engines_seen.extend(self.process().engines());
        self.process.take().unwrap().end(signal).await
    }

    pub fn client(&self) -> &Client {
        &self.client.as_ref().unwrap().0
    }

    pub fn task_for(&self, text: &str) -> (ComputeTask, Input) {
        let (client, terms) = self.client.as_ref().unwrap();
        let input = terms.input(text, Oversize::Refuse).unwrap();
        (terms.task(client.address(), random(), &input), input)
    }

    pub async fn submit(&mut self, text: &str) -> TaskId {
        let (task, input) = self.task_for(text);
        self.client().deliver(&task, &input).await.unwrap();
        self.checker.acknowledged(task.id(), text);
        task.id()
    }

    pub async fn status(&self, id: TaskId) -> Option<Status> {
        self.client().front.status(id, Watch::default()).await.ok()
    }

    pub async fn anchored(&self, id: TaskId) -> Status {
        let status = eventually("a final status", async || {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            self.status(id).await.filter(Status::is_final)
        });
        let status = status.await;
        assert_eq!(status.state, State::Completed, "{status:?}");
        status
    }

    /// Stops the host cleanly, and has the checker judge all that happened.
    pub async fn judge(self) -> Evidence {
        self.judge_with(Vec::new()).await
    }

    pub async fn judge_with(mut self, also_public: Vec<(String, Vec<u8>)>) -> Evidence {
        assert!(self.end(Signal::SIGTERM).await.success());
        let mut evidence = evidence::gather(&self.site.data_dir, &self.site.chain, &self.log.text()).await;
        evidence.public.extend(also_public);
        evidence.orphans = self.engines_seen.iter().filter(|pid| is_engine(**pid)).count();
        self.checker.assert_holds(&evidence);
        evidence
    }
}

/// The cause and the owner of each failed attempt.
pub fn failures(records: &[Record]) -> Vec<(&str, Owner)> {
    let failed = records.iter().filter_map(|record| match &record.event {
        Event::AttemptFailed { failure, owner, .. } => Some((failure.cause.as_str(), *owner)),
        _ => None,
    });
    failed.collect()
}
