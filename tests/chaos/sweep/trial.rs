//! One run of the real binary under one fault, with an operator who starts it again and a client who waits.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use mbongo_worker::{
    chain::{self, Chain, Key, Network, NodeClient, Payload, Transaction},
    client::{FrontClient, Oversize, Terms},
    contract::finish,
    data_dir::DataDir,
    devnet::{self, Devnet},
    ids::{TaskId, random},
    protocol::{State, Watch},
};
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio::{process::Command, runtime::Handle, task::block_in_place, time::sleep};

use super::{
    tracer::trace,
    trap::{Call, FULL_FOR, Fault, Trap},
};
use crate::{
    checker::{Checker, canary},
    evidence,
    loop_disk::LoopDisk,
    support::{
        answer_to, note_profile,
        process::{Log, Process, signal},
        stand_in::StandIn,
    },
};

const POLL: Duration = Duration::from_millis(20);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// What the host says when sled cannot go on after an error.
const ASKS_FOR_RESTART: &str = "restart the host";

struct Host {
    process: Process,
    log_mark: usize,
    front: Option<FrontClient>,
}

pub struct Trial {
    pub trap: Arc<Trap>,
    /// Holds the data folder. Every call that changes something under it is seen.
    pub root: PathBuf,
    pub data_dir: DataDir,
    /// Added to `serve` at each start.
    pub flags: &'static [&'static str],
    pub engine: Arc<StandIn>,
    pub checker: Checker,
    pub log: Log,
    host: Option<Host>,
    terms: Option<Terms>,
    /// One fault explains one process that ends badly, and no second.
    fault_is_spent: bool,
    devnet: Devnet,
    chain: NodeClient,
    loop_disk: Option<LoopDisk>,
    _folder: TempDir,
}

/// A text that no other trial has.
pub fn new_text() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    canary(NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Trial {
    pub async fn new(engine: Arc<StandIn>, log: Log, target: Option<(Fault, Call)>) -> Self {
        let cuts_power = matches!(target, Some((Fault::PowerCut, _)));
        let loop_disk = cuts_power.then(|| block_in_place(LoopDisk::new).unwrap());
        let folder = TempDir::new().unwrap();
        let root = loop_disk.as_ref().map_or(folder.path().to_owned(), LoopDisk::path).canonicalize().unwrap();
        let devnet = Devnet::start(devnet::Options::default()).await.unwrap();
        Self {
            trap: Arc::new(Trap::new(&root, target)),
            data_dir: DataDir::at(&root.join("data")),
            root,
            flags: &[],
            engine,
            checker: Checker::default(),
            log,
            host: None,
            terms: None,
            fault_is_spent: false,
            chain: devnet.client().unwrap(),
            devnet,
            loop_disk,
            _folder: folder,
        }
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
        command.current_dir(&self.root).arg("--json").arg("--data-dir").arg(self.data_dir.path()).args(words);
        command
    }

    fn spawn(&self, mut command: Command) -> Process {
        let (trap, runtime, log) = (self.trap.clone(), Handle::current(), &self.log);
        let spawn = move || {
            let _context = runtime.enter();
            Process::spawn(&mut command, log)
        };
        trace(move |call, path| trap.judge(call, path), spawn)
    }

    /// Runs a command, and says whether it succeeded. Only the fault may keep it from that.
    pub async fn run(&mut self, words: &[&str]) -> bool {
        let succeeded = self.spawn(self.command(words)).exit().await.success();
        if !succeeded {
            self.outlast_fault().await;
        }
        succeeded
    }

    async fn outlast_fault(&mut self) {
        assert!(self.trap.has_struck() && !self.fault_is_spent, "a process failed with no fault to explain it");
        self.fault_is_spent = true;
        match &self.loop_disk {
            Some(disk) => block_in_place(|| disk.cut_power()),
            None if self.trap.fault() == Some(Fault::FullDisk) => sleep(FULL_FOR).await,
            None => {}
        }
    }

    /// Ends the part that is under test. A power cut whose call never came strikes now, after all that was promised.
    pub async fn disarm(&mut self) {
        self.trap.disarm();
        if self.trap.fault() == Some(Fault::FullDisk) && self.trap.has_struck() {
            sleep(FULL_FOR).await;
        }
        if self.loop_disk.is_some() && !self.fault_is_spent {
            self.kill().await;
            self.fault_is_spent = true;
            block_in_place(|| self.loop_disk.as_ref().unwrap().cut_power());
        }
    }

    /// The front of a running host, which is started as often as that takes.
    pub async fn serve(&mut self) -> FrontClient {
        loop {
            let Some(host) = &mut self.host else {
                self.start();
                continue;
            };
            if host.process.has_exited() {
                let was_killed = matches!(self.trap.fault(), Some(Fault::Kill | Fault::PowerCut));
                assert!(host.front.is_none() || was_killed, "a disk error ended a host that was serving");
                self.host.take().unwrap().process.exit().await;
                self.outlast_fault().await;
            } else if self.log.find(host.log_mark, ASKS_FOR_RESTART).is_some() {
                self.kill().await;
                self.outlast_fault().await;
            } else if let Some(front) = &host.front {
                return front.clone();
            } else if let Some(line) = self.log.find(host.log_mark, "front_url") {
                let announced: Value = serde_json::from_str(&line).unwrap();
                let url = announced["front_url"].as_str().unwrap();
                host.front = Some(FrontClient::new(url, Key::dev_funder(), Vec::new()).unwrap());
            } else {
                sleep(POLL).await;
            }
        }
    }

    fn start(&mut self) {
        let mut serve = self.command(&["serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]);
        serve.args(["--rpc-url", &self.devnet.rpc_url, "--rest-url", &self.devnet.rest_url]).args(self.flags);
        self.engine.equip(&mut serve);
        self.host = Some(Host { log_mark: self.log.mark(), process: self.spawn(serve), front: None });
    }

    pub async fn kill(&mut self) {
        if let Some(mut host) = self.host.take()
            && !host.process.has_exited()
        {
            host.process.end(Signal::SIGKILL).await;
        }
    }

    pub async fn stop(&mut self) {
        self.serve().await;
        let process = self.host.take().unwrap().process;
        signal(process.pid, Signal::SIGTERM);
        if !process.exit().await.success() {
            self.outlast_fault().await;
        }
    }

    /// Asks until the answer is `Some`, through any fault and restart.
    pub async fn until<T, F: Future<Output = Option<T>>>(&mut self, ask: impl Fn(FrontClient) -> F) -> T {
        loop {
            match ask(self.serve().await).await {
                Some(answer) => return answer,
                None => sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// Funds the executor the first time.
    pub async fn terms(&mut self) -> Terms {
        if self.terms.is_none() {
            let offer = self.until(|front| async move { front.offer().await.ok().flatten() }).await;
            chain::fund(&self.chain, &Network::V04, &Key::dev_funder(), offer.executor, 0).await.unwrap();
            self.terms = Some(Terms::choose(Some(&offer), &Network::V04, None, None).unwrap());
        }
        self.terms.clone().unwrap()
    }

    /// Returns once the host has acknowledged the task. It is never handed over again after that.
    pub async fn submit_unjudged(&mut self, text: &str) -> TaskId {
        let (terms, key) = (self.terms().await, Key::dev_funder());
        let input = &terms.input(text, Oversize::Refuse).unwrap();
        let task = terms.task(key.address(), random(), input);
        let (id, executor) = (task.id(), task.executor);
        let nonce = self.chain.nonce(key.address()).await.unwrap().unwrap();
        let transaction = Transaction::signed(&key, &Network::V04, nonce, Payload::ComputeTask(task));
        self.chain.submit(&[transaction]).await.unwrap().remove(0).unwrap();
        self.devnet.produce_block().unwrap();
        let hand_over = |front: FrontClient| async move {
            match front.upload(id, input).await {
                Ok(upload) => front.register(id, upload, executor).await.ok(),
                // The answer to an earlier registration may have been lost with its host.
                Err(_) => front.status(id, Watch::default()).await.ok().filter(|it| it.state != State::NotRegistered),
            }
        };
        self.until(hand_over).await;
        id
    }

    pub async fn submit(&mut self, text: &str) -> TaskId {
        let (id, profile) = (self.submit_unjudged(text).await, note_profile());
        self.checker.acknowledged(id, text);
        let answer = finish(&profile.job, answer_to(&profile, text).as_bytes()).unwrap();
        self.checker.expect_answer(text, answer.commitment());
        id
    }

    pub async fn reach(&mut self, id: TaskId, state: State) {
        let state = &state;
        let follow = |front: FrontClient| async move {
            let mut status = front.status(id, Watch::default()).await.ok()?;
            while status.state != *state {
                assert!(!status.is_final() && status.state != State::NotRegistered, "{status:?}");
                let next = front.status(id, Watch { wait: Some(1), after: status.version }).await.ok()?;
                // Gives the caller a chance to look at the host.
                status = Some(next).filter(|next| next.version != status.version)?;
            }
            Some(())
        };
        self.until(follow).await;
    }

    pub async fn run_task(&mut self) {
        let id = self.submit(&new_text()).await;
        self.reach(id, State::Completed).await;
    }

    /// Waits until every file in the vault has a name that ends so.
    pub async fn await_vault_of(&mut self, ending: &str) {
        let vault = &self.data_dir.vault();
        let is_kept = |file: fs::DirEntry| file.file_name().to_string_lossy().ends_with(ending);
        self.until(|_| std::future::ready(fs::read_dir(vault).unwrap().flatten().all(is_kept).then_some(()))).await;
    }

    /// The host must take work again and tidy up by itself. Then the checker has the word.
    pub async fn judge(mut self) {
        let input = &self.terms().await.input("is the disk back?", Oversize::Refuse).unwrap();
        self.until(|front| async move { front.upload(TaskId(random()), input).await.ok() }).await;
        self.await_vault_of(".result").await;
        self.stop().await;
        assert!(self.run(&["journal", "check"]).await);

        for word in ["damaged", "backup"] {
            assert_eq!(self.log.find(0, word), None, "a sound folder was called damaged");
        }
        for entry in walkdir::WalkDir::new(&self.root) {
            let path = entry.unwrap().into_path().display().to_string();
            assert!(!path.contains("partial") && !path.contains("generating"), "{path} is left behind");
        }
        let evidence = evidence::gather(&self.data_dir, &self.chain, &self.log.text()).await;
        self.checker.assert_holds(&evidence);
    }
}
