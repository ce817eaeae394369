//! A real SIGKILL on each side of every durable step, on real sled and real files, and then another
//! during recovery. The host is this test binary run again, with tripwires around its parts.

use std::{
    env, io,
    ops::{Range, RangeInclusive},
    os::unix::process::ExitStatusExt,
    sync::Arc,
};

use async_trait::async_trait;
use mbongo_worker::{
    chain::{Block, Chain, ChainError, Key, NodeClient, Receipt, Refusal, Transaction},
    contract::finish,
    data_dir::DataDir,
    ids::{Address, Hash, TaskId},
    journal::{Batch, Journal, Order, Parts, Record, State, Store, Visit},
    vault::{Payload, Vault},
};
use nix::sys::signal::{Signal, raise};
use serde::{Deserialize, Serialize};

use crate::{
    checker::{Checker, canary},
    evidence,
    support::{Act, Config, Scripted, TestHost, answer_to, eventually, note_profile, records_in},
};

/// The steps of a task whose first attempt fails, in order. Each has a crash point before it and after it.
const STEPS: [&str; 12] = [
    "seen",
    "write input",
    "registered",
    "attempt_started",
    "attempt_failed",
    "write result",
    "result_committed",
    "receipt_signed",
    "receipt_sent",
    "submit",
    "anchored",
    "remove input",
];
const TORN_WRITES: [&str; 2] = ["halfway through write input", "halfway through write result"];
/// Whatever step comes first after a restart.
const RECOVERY: [&str; 2] = ["before any", "after any"];
const ORDERS: &str = "CHAOS_HOST_ORDERS";

#[derive(Serialize, Deserialize)]
struct Orders {
    data_dir: std::path::PathBuf,
    urls: (String, String),
    task: TaskId,
    crash_at: String,
}

/// What the host tells the test as it happens, since it may not live to tell it later.
#[derive(Serialize, Deserialize)]
enum Seen {
    Acknowledged,
    Writing(String, Vec<Record>),
    Inferring(Vec<Record>),
    Sending(Box<Receipt>, u64, Vec<Record>),
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_at_every_crash_point_loses_nothing() {
    if let Ok(orders) = env::var(ORDERS) {
        return host(serde_json::from_str(&orders).unwrap()).await;
    }
    let points = STEPS
        .iter()
        .flat_map(|step| [format!("before {step}"), format!("after {step}")])
        .chain(TORN_WRITES.map(String::from));
    for point in points {
        let [first, second] = RECOVERY.map(|again| crash_twice(&point, again));
        tokio::join!(first, second);
    }
}

async fn crash_twice(point: &str, again: &str) {
    let (rig, text, profile) = (TestHost::stopped(Config::default()).await, canary(0), note_profile());
    let task = rig.task_for(&Key::dev_funder(), &profile, &text);
    rig.commit(&Key::dev_funder(), std::slice::from_ref(&task)).await;
    let (id, mut checker, mut log) = (task.id(), Checker::default(), String::new());
    checker.expect_answer(&text, finish(&profile.job, answer_to(&profile, &text).as_bytes()).unwrap().commitment());

    for crash_at in [point, again, "nowhere"] {
        let urls = (rig.devnet.rpc_url.clone(), rig.devnet.rest_url.clone());
        let orders = Orders { data_dir: rig.data_dir.path().into(), urls, task: id, crash_at: crash_at.into() };
        let mut host = tokio::process::Command::new(env::current_exe().unwrap());
        host.args(["--exact", "crash_points::a_kill_at_every_crash_point_loses_nothing", "--nocapture"]);
        let life = host.env(ORDERS, serde_json::to_string(&orders).unwrap()).output().await.unwrap();
        log += &String::from_utf8_lossy(&life.stderr);
        let killed = life.status.signal() == Some(Signal::SIGKILL as i32);
        assert!(
            killed || (life.status.success() && crash_at != point),
            "{point}, then {again}: not killed {crash_at}\n{log}"
        );

        for line in String::from_utf8_lossy(&life.stdout).lines().filter_map(|line| line.split_once(ORDERS)) {
            match serde_json::from_str(line.1).unwrap() {
                Seen::Acknowledged => checker.acknowledged(id, &text),
                Seen::Writing(payload, records) => checker.writing(payload.parse().unwrap(), &records),
                Seen::Inferring(records) => checker.inferring(id, &records, true),
                // Whether a file was synced cannot be seen from a process; the simulation judges that.
                Seen::Sending(receipt, nonce, records) => checker.sending(&receipt, nonce, &records, true),
            }
        }
    }
    let evidence = evidence::gather(&rig.data_dir, &rig.chain, &log).await;
    assert_eq!(evidence.results.len(), 1, "{point}, then {again}");
    assert_eq!(checker.violations(&evidence), Vec::<String>::new(), "{point}, then {again}");
}

/// One life: it plays the front too, and ends when the task is anchored and the vault is tidy.
async fn host(orders: Orders) {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let (data_dir, id, text) = (DataDir::at(&orders.data_dir), orders.task, canary(0));
    let (parts, chain) = (data_dir.parts().unwrap(), NodeClient::new(&orders.urls.0, &orders.urls.1).unwrap());
    let wired = Arc::new(Tripwires { store: parts.store.clone(), vault: parts.vault.clone(), chain, orders });
    let journal = Journal::open(Parts { store: wired.clone(), vault: wired.clone(), ..parts }).await.unwrap();

    let (engine, witness, known) = (Scripted::new(&note_profile()), wired.clone(), journal.clone());
    engine.on_text(move |text| {
        if text != canary(0) {
            return Act::INSTANT;
        }
        tell(&Seen::Inferring(witness.records()));
        if known.task(id).unwrap().unwrap().attempts.len() == 1 { Act::Die } else { Act::INSTANT }
    });
    let host = Config::default().boot(&data_dir, journal.clone(), wired.clone(), &engine).await.unwrap();

    if eventually("the task", async || journal.task(id).unwrap()).await.state == State::Seen {
        journal.register(id, note_profile().job.input.envelope(&text).as_bytes(), Default::default(), 0).await.unwrap();
    }
    tell(&Seen::Acknowledged);
    eventually("the receipt", async || journal.task(id).unwrap().unwrap().anchor).await;
    eventually("the sweep", async || (wired.list().await.unwrap().len() == 1).then_some(())).await;
    // Its last note waits for the sweep to end, and so for a crash point there.
    host.stop().await;
}

fn tell(seen: &Seen) {
    println!("{ORDERS}{}", serde_json::to_string(seen).unwrap());
}

struct Tripwires {
    store: Arc<dyn Store>,
    vault: Arc<dyn Vault>,
    chain: NodeClient,
    orders: Orders,
}

impl Tripwires {
    fn key(&self) -> Vec<u8> {
        [&b"t"[..], &self.orders.task.0].concat()
    }

    fn records(&self) -> Vec<Record> {
        self.store.get(&self.key()).unwrap().map(|value| records_in(&value)).unwrap_or_default()
    }

    fn trips(&self, when: &str, step: &str) -> bool {
        [step, "any"].iter().any(|step| self.orders.crash_at == format!("{when} {step}"))
    }

    async fn around<T>(&self, steps: &[&str], work: impl Future<Output = T>) -> T {
        let trip =
            |when| steps.iter().filter(|step| self.trips(when, step)).for_each(|_| raise(Signal::SIGKILL).unwrap());
        trip("before");
        let done = work.await;
        trip("after");
        done
    }
}

#[async_trait]
impl Store for Tripwires {
    fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.store.get(key)
    }

    fn scan(&self, keys: Range<Vec<u8>>, order: Order, visit: Visit<'_>) -> io::Result<()> {
        self.store.scan(keys, order, visit)
    }

    async fn commit(&self, batch: Batch) -> io::Result<()> {
        let records = batch.get(&self.key()).and_then(|value| value.as_deref().map(records_in)).unwrap_or_default();
        let steps: Vec<&str> = records.iter().skip(self.records().len()).map(|record| (&record.event).into()).collect();
        self.around(&steps, self.store.commit(batch)).await
    }

    async fn reopen(&self) -> io::Result<()> {
        self.store.reopen().await
    }
}

#[async_trait]
impl Vault for Tripwires {
    async fn put(&self, payload: Payload, sealed: Vec<u8>) -> io::Result<()> {
        let step = format!("write {}", payload.kind);
        tell(&Seen::Writing(payload.to_string(), self.records()));
        if self.trips("halfway through", &step) {
            self.vault.put(payload, sealed[..sealed.len() / 2].to_vec()).await?;
            raise(Signal::SIGKILL)?;
        }
        self.around(&[&step], self.vault.put(payload, sealed)).await
    }

    async fn get(&self, payload: Payload) -> io::Result<Option<Vec<u8>>> {
        self.vault.get(payload).await
    }

    async fn remove(&self, payload: Payload) -> io::Result<()> {
        self.around(&[&format!("remove {}", payload.kind)], self.vault.remove(payload)).await
    }

    async fn list(&self) -> io::Result<Vec<Payload>> {
        self.vault.list().await
    }
}

#[async_trait]
impl Chain for Tripwires {
    async fn height(&self) -> Result<u64, ChainError> {
        self.chain.height().await
    }

    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        self.chain.blocks(heights).await
    }

    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError> {
        self.chain.nonce(account).await
    }

    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        for transaction in transactions {
            tell(&Seen::Sending(transaction.receipt().unwrap().clone().into(), transaction.nonce, self.records()));
        }
        self.around(&["submit"], self.chain.submit(transactions)).await
    }
}
