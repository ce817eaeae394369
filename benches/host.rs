//! What the host costs apart from inference. The engine is scripted and instant; the front, the
//! journal with its fsyncs and the chain, in a process of its own, are real.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use mbongo_worker::{
    chain::{Chain, ComputeTask, Key, MAX_PENDING_PER_SENDER, Network, NodeClient, Payload, Transaction},
    client::{FrontClient, Input, Oversize, Terms},
    data_dir::DataDir,
    front::Limits,
    host::Host,
    ids::random,
    journal::{State, Tally},
};
use support::{
    Config, Scripted, eventually, note_profile,
    process::{Log, Process},
};
use tokio::process::Command;

const ROUNDS: usize = 10;
const TASKS_PER_ROUND: usize = 1000;
const FULL_QUEUE: usize = 8000;
const REQUESTS_AT_ONCE: usize = 16;

struct Bench {
    host: Host,
    engine: Scripted,
    chain: Arc<NodeClient>,
    front: FrontClient,
    terms: Terms,
    input: Input,
}

fn main() {
    mbongo_worker::memory::keep_small();
    measure();
}

#[tokio::main]
async fn measure() {
    let (log, folder) = (Log::quiet(), tempfile::tempdir().unwrap());
    let mut devnet = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    devnet.args(["devnet", "--json", "--rpc-listen=127.0.0.1:0", "--rest-listen=127.0.0.1:0", "--block-time-ms=50"]);
    let _devnet = Process::spawn(&mut devnet, &log);
    let urls: serde_json::Value = serde_json::from_str(&log.wait(0, "rpc_url").await).unwrap();
    let chain = NodeClient::new(urls["rpc_url"].as_str().unwrap(), urls["rest_url"].as_str().unwrap()).unwrap();
    let bench = Bench::start(&DataDir::create(folder.path()).unwrap(), Arc::new(chain)).await;

    bench.one_at_a_time().await;
    println!("tasks  tasks/s from register to anchored  resident MiB");
    for round in 1..=ROUNDS {
        let tasks = bench.commit(TASKS_PER_ROUND).await;
        let began = Instant::now();
        bench.register(&tasks).await;
        bench.drained().await;
        println!("{:5}  {:33.0}  {:12.1}", round * TASKS_PER_ROUND, rate(TASKS_PER_ROUND, began), resident_mib());
    }
    bench.full_queue().await;
    let anchored = bench.host.context.journal.meta::<Tally>().unwrap().unwrap().of(State::Anchored);
    println!("{anchored} tasks anchored");
}

impl Bench {
    async fn start(data_dir: &DataDir, chain: Arc<NodeClient>) -> Self {
        let mut config = Config { settings: Default::default(), ..Config::default() };
        config.settings.max_unregistered = FULL_QUEUE;
        config.front.limits =
            Limits { rate: 20_000, rate_per_submitter: 20_000, queue_per_submitter: FULL_QUEUE, ..Limits::default() };
        let engine = Scripted::new(&note_profile());
        let host = config.boot(data_dir, data_dir.open_journal().await.unwrap(), chain.clone(), &engine).await.unwrap();
        let executor = host.context.key.address();
        mbongo_worker::chain::fund(&*chain, &Network::V04, &Key::dev_funder(), executor, 0).await.unwrap();
        let (front, terms) = (
            FrontClient::new(&host.front_url, Key::dev_funder(), Vec::new()).unwrap(),
            Terms::new(executor, note_profile()),
        );
        let input =
            terms.input(&"A line of a usual CV, fifty bytes long, no more.\n".repeat(60), Oversize::Refuse).unwrap();
        Self { host, engine, chain, front, terms, input }
    }

    /// The time that one task spends in the host: from its upload until its receipt goes out.
    async fn one_at_a_time(&self) {
        let mut times_ms = Vec::new();
        for task in self.commit(100).await {
            let (journal, began_ms) = (&self.host.context.journal, self.host.context.journal.now_ms());
            self.register(std::slice::from_ref(&task)).await;
            eventually("its receipt", async || journal.task(task.id()).unwrap().unwrap().nonce).await;
            let records = journal.history(task.id()).unwrap().unwrap().records;
            let sent =
                records.iter().find(|record| matches!(record.event, mbongo_worker::journal::Event::ReceiptSent { .. }));
            times_ms.push(sent.unwrap().at_ms - began_ms);
        }
        times_ms.sort_unstable();
        println!("upload to receipt sent, one task at a time: P50 {} ms, P95 {} ms", times_ms[49], times_ms[94]);
    }

    async fn full_queue(&self) {
        let tasks = self.commit(FULL_QUEUE).await;
        self.engine.on_text(|_| support::Act::Stall);
        let began = Instant::now();
        self.register(&tasks).await;
        println!("filling a queue of {FULL_QUEUE}: {:.0} tasks/s, {:.1} MiB", rate(FULL_QUEUE, began), resident_mib());
        self.engine.on_text(|_| support::Act::INSTANT);
        self.engine.kill();
        let began = Instant::now();
        self.drained().await;
        println!("emptying it: {:.0} tasks/s", rate(FULL_QUEUE, began));
    }

    async fn commit(&self, count: usize) -> Vec<ComputeTask> {
        let key = Key::dev_funder();
        let tasks: Vec<_> = (0..count).map(|_| self.terms.task(key.address(), random(), &self.input)).collect();
        let mut nonce = self.chain.nonce(key.address()).await.unwrap().unwrap();
        for tasks in tasks.chunks(MAX_PENDING_PER_SENDER) {
            let sign = |(nonce, task): (u64, &ComputeTask)| {
                Transaction::signed(&key, &Network::V04, nonce, Payload::ComputeTask(task.clone()))
            };
            self.chain.submit(&(nonce..).zip(tasks).map(sign).collect::<Vec<_>>()).await.unwrap();
            nonce += tasks.len() as u64;
            eventually("a block", async || {
                self.chain.nonce(key.address()).await.unwrap().filter(|next| *next == nonce)
            })
            .await;
        }
        self.host.context.chain_view.sync().await.unwrap();
        tasks
    }

    async fn register(&self, tasks: &[ComputeTask]) {
        let register = async |task: &ComputeTask| {
            let upload = self.front.upload(task.id(), &self.input).await.unwrap();
            self.front.register(task.id(), upload, task.executor).await.unwrap();
        };
        stream::iter(tasks).for_each_concurrent(REQUESTS_AT_ONCE, register).await;
    }

    async fn drained(&self) {
        while !self.host.context.journal.unfinished(|tasks| tasks.is_empty()) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}

fn rate(tasks: usize, began: Instant) -> f64 {
    tasks as f64 / began.elapsed().as_secs_f64()
}

/// Of this whole process, which also plays the client.
fn resident_mib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")).unwrap();
    kib.trim().parse::<f64>().unwrap() / 1024.0
}
