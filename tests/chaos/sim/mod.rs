//! The real actors and the real journal on one thread and a paused clock, over in-memory parts.
//! Each life of the host has its own runtime, so a crash is simply the end of that runtime.

mod chain_faults;
mod clients;
mod crash_loops;
mod parts;
mod reloads;
mod retention;
mod scenarios;
mod schedules;
mod world;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mbongo_worker::{
    actors::{Context, EngineSettings, Settings, Tree},
    chain::{self, ComputeTask, Key, Network, Transaction},
    client::FrontClient,
    clock::millis,
    contract::{execution_spec, finish, input_commitment},
    current::Current,
    front::{self, Routes},
    ids::TaskId,
    journal::{Journal, Parts, Task},
    profile::Profile,
    vault::{Kind, Payload, SealKey},
};
use tempfile::TempDir;
use tokio::{
    task::LocalSet,
    time::{Instant, sleep},
};
use tracing_subscriber::layer::SubscriberExt;
use world::{Shared, World};

use crate::{
    checker::{Evidence, canary},
    support::{Act, Scripted, answer_to, note_profile},
};

const SECOND: Duration = Duration::from_secs(1);
/// Far longer than any back-off.
const PATIENCE: Duration = Duration::from_secs(3600);
const EXECUTOR_SEED: [u8; 32] = [1; 32];
const VAULT_SEED: [u8; 32] = [2; 32];

#[derive(Clone)]
pub struct Sim {
    world: Shared,
    engine: Scripted,
    profile: Profile,
    engines: usize,
    settings: Settings,
    /// The front's spent nonces and the clients' folders, which are real files.
    files: Arc<TempDir>,
    /// The time at which the next life begins.
    epoch_ms: u64,
    /// How many final statuses the checker has judged.
    final_answers: usize,
}

/// One life of the host.
#[derive(Clone)]
pub struct Life {
    sim: Sim,
    context: Arc<Context>,
    front: FrontClient,
}

impl Sim {
    /// A chain on which the executor has an account.
    pub fn new(seed: u64) -> Self {
        let sim = Self::unfunded(seed);
        sim.fund_executor();
        sim
    }

    pub fn unfunded(seed: u64) -> Self {
        let profile = note_profile();
        let sim = Self {
            world: Shared(Arc::new(Mutex::new(World::new(seed)))),
            engine: Scripted::new(&profile),
            profile,
            engines: 1,
            settings: Settings { chain_poll: SECOND, ..Settings::default() },
            // In memory where that can be had, since each write is synced.
            files: Arc::new(TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap()),
            epoch_ms: 1 << 40,
            final_answers: 0,
        };
        sim.engine.script().load_time = SECOND;
        sim.on_text(|_| Self::ANSWER);
        sim
    }

    const ANSWER: Act = Act::Answer(5, Duration::from_millis(200));

    /// Scripts the engine, and shows the checker each text that reaches it.
    pub fn on_text(&self, mut act: impl FnMut(&str) -> Act + Send + 'static) {
        let (shared, engine) = (self.world.clone(), self.engine.clone());
        self.engine.on_text(move |text| {
            {
                let World { checker, disk, texts, .. } = &mut *shared.lock();
                if let Some(&id) = texts.get(text) {
                    checker.inferring(id, &disk.durable_records(id), engine.script().drift.is_none());
                }
            }
            act(text)
        });
    }

    fn send(&self, key: &Key, transaction: impl Fn(u64) -> Transaction) {
        let ledger = &mut self.world.lock().ledger;
        if let Some(account) = ledger.account(key.address()) {
            let _ = (account.nonce..account.nonce + 64).find(|nonce| ledger.submit(&transaction(*nonce)).is_ok());
        }
    }

    pub fn transfer(&self, from: &Key, to: &Key) {
        self.send(from, |nonce| Transaction::transfer(from, &Network::V04, nonce, to.address(), 0));
    }

    pub fn fund_executor(&self) {
        self.transfer(&Key::dev_funder(), &Key::from_seed(EXECUTOR_SEED));
        self.produce_block();
    }

    pub fn produce_block(&self) {
        let world = &mut *self.world.lock();
        // A random timestamp, so that a block which replaces a lost one differs from it.
        world.ledger.produce_block(world.rng.u64(..));
    }

    /// Puts a task with this text in the mempool.
    pub fn commit(&self, text: &str) -> TaskId {
        let (submitter, task) = (Key::dev_funder(), self.task_for(text));
        self.send(&submitter, |nonce| {
            Transaction::signed(&submitter, &Network::V04, nonce, chain::Payload::ComputeTask(task.clone()))
        });
        task.id()
    }

    /// The one task of this text, which the checker is told of.
    fn task_for(&self, text: &str) -> ComputeTask {
        let (submitter, job) = (Key::dev_funder(), &self.profile.job);
        let task = ComputeTask {
            version: 1,
            submitter: submitter.address(),
            executor: Key::from_seed(EXECUTOR_SEED).address(),
            salt: [0; 32],
            input_commitment: input_commitment(job.input.envelope(text).as_bytes()),
            execution_spec: execution_spec::encode(job.digest),
        };
        let mut world = self.world.lock();
        world.texts.insert(text.to_owned(), task.id());
        world.checker.expect_answer(text, finish(job, answer_to(&self.profile, text).as_bytes()).unwrap().commitment());
        task
    }

    /// Starts the host and runs `story` beside it. If the story drops the tree, the host is stopped
    /// cleanly only as far as it gets before the story ends; then the power is cut.
    pub fn live<T>(&mut self, story: impl AsyncFnOnce(&Life, &mut Option<Tree>) -> T) -> Option<T> {
        let _log = tracing::subscriber::set_default(tracing_subscriber::registry().with(self.world.clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let mut tree = None;
        let (told, lasted) = LocalSet::new().block_on(&runtime, async {
            let began = Instant::now();
            let told = match self.boot(began).await {
                Some(life) => {
                    let engine = Arc::new(parts::SimEngine(self.world.clone(), self.engine.clone()));
                    tree = Some(life.context.start(
                        engine,
                        EngineSettings { engines: self.engines, ..EngineSettings::default() },
                        Vec::new(),
                    ));
                    life.resume_clients();
                    Some(story(&life, &mut tree).await)
                }
                None => None,
            };
            (told, began.elapsed())
        });
        self.world.lock().panics.clear();
        drop(runtime);
        self.world.lock().cut_power();
        self.epoch_ms += millis(lasted + SECOND);
        told
    }

    /// `None` if the disk is in no state to open the journal.
    async fn boot(&self, began: Instant) -> Option<Life> {
        let (world, epoch_ms, producer) = (Arc::new(self.world.clone()), self.epoch_ms, self.clone());
        tokio::spawn(async move {
            loop {
                sleep(SECOND).await;
                producer.produce_block();
            }
        });
        let shared = self.world.clone();
        let clock =
            Arc::new(move || (epoch_ms + millis(began.elapsed())).saturating_add_signed(shared.lock().clock_error_ms));
        let parts = Parts { store: world.clone(), vault: world.clone(), vault_key: SealKey::new(VAULT_SEED), clock };
        let journal = match Journal::open(parts).await {
            Err(mbongo_worker::journal::Error::Disk(_)) => return None,
            journal => journal.unwrap(),
        };
        let context = Context::new(
            journal,
            world,
            Network::V04,
            Key::from_seed(EXECUTOR_SEED),
            [self.profile.clone()].into(),
            self.settings.clone(),
        )
        .unwrap();
        let access = Current::new(front::Access::new(&front::Options::default()).unwrap());
        let routes = Routes::new(context.clone(), access, &self.files.path().join("replays"));
        let routes = Arc::new(routes.unwrap());
        let front = clients::front_client(routes.clone(), self.world.clone());
        tokio::spawn(async move { routes.upkeep().await });
        Some(Life { sim: self.clone(), context, front })
    }

    /// Clears every fault, lets one more host finish the work, and gives the checker's verdict.
    pub fn violations(&mut self) -> Vec<String> {
        self.world.lock().troubles.clear();
        self.engine.drift(None);
        self.engine.script().dies_at_start = false;
        self.fund_executor();
        let mut evidence = self.live(async |life, _| life.finish().await).unwrap();
        self.final_answers = self.world.lock().checker.verdicts.final_count();
        evidence.orphans = self.engine.alive().len();
        std::mem::take(&mut self.world.lock().checker).violations(&evidence)
    }

    pub fn assert_sound(&mut self) {
        assert_eq!(self.violations(), Vec::<String>::new(), "{}", self.world.lock().log);
    }
}

impl Life {
    /// Hands over an input as the front does, and says whether the host acknowledged it.
    pub async fn register(&self, id: TaskId, text: &str) -> bool {
        let (input, journal) = (self.sim.profile.job.input.envelope(text), &self.context.journal);
        let stored = journal.register(id, input.as_bytes(), Default::default(), 0).await.is_ok();
        let acknowledged =
            stored || journal.task(id).is_ok_and(|task| task.is_some_and(|task| task.registration.is_some()));
        if acknowledged {
            self.sim.world.lock().checker.acknowledged(id, text);
        }
        acknowledged
    }

    /// A whole submission, on a host that is in a state to take it.
    pub async fn submit(&self, words: &str) -> TaskId {
        let text = format!("{} {words}", canary(self.sim.world.lock().texts.len()));
        let id = self.sim.commit(&text);
        self.until(id, |_| true).await;
        assert!(self.register(id, &text).await);
        id
    }

    pub fn task(&self, id: TaskId) -> Task {
        self.context.journal.task(id).unwrap().unwrap()
    }

    pub async fn until(&self, id: TaskId, reached: impl Fn(&Task) -> bool) -> Task {
        let task = || self.context.journal.task(id).unwrap();
        let waited = self.wait(|| task().is_some_and(|task| reached(&task))).await;
        assert!(waited, "stuck at {:#?}\n{}", task(), self.sim.world.lock().log);
        self.task(id)
    }

    pub async fn wait(&self, condition: impl Fn() -> bool) -> bool {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(5));
        while !condition() && began.elapsed() < PATIENCE {
            sleep(pause).await;
            pause = pause.max(began.elapsed() / 50);
        }
        condition()
    }

    async fn finish(&self) -> Evidence {
        let Context { journal, chain_view, .. } = &*self.context;
        // A chain that was replaced shows it only with its next block.
        sleep(3 * SECOND).await;
        while chain_view.sync().await.is_err() || chain_view.is_reconciling() {}
        let clients_have_ended = || self.sim.world.lock().clients.values().all(Option::is_some);
        assert!(self.wait(clients_have_ended).await, "a client waits for ever\n{}", self.sim.world.lock().log);
        self.wait(|| journal.unfinished(|tasks| tasks.is_empty())).await;
        let ids: Vec<_> = self.sim.world.lock().texts.values().copied().collect();
        for id in ids {
            // The checker sees the last word on each.
            _ = self.status(id).await;
        }
        sleep(SECOND).await;

        let World { disk, ledger, texts, log, .. } = &*self.sim.world.lock();
        let result = |task: &TaskId| {
            let payload = Payload { task: *task, kind: Kind::Result };
            Some((*task, SealKey::new(VAULT_SEED).open(&payload.to_string(), disk.files.get(&payload)?).ok()?))
        };
        let stored = disk.store.values().chain(disk.files.values()).flatten().copied().collect();
        Evidence {
            records: texts.values().map(|id| (*id, disk.durable_records(*id))).collect(),
            results: texts.values().filter_map(result).collect(),
            vault: disk.files.keys().copied().collect(),
            blocks: (0..=ledger.height())
                .filter_map(|height| ledger.block(height))
                .filter(|block| !block.transactions().is_empty())
                .collect(),
            public: vec![("the log".into(), log.clone().into_bytes()), ("the disk".into(), stored)],
            orphans: 0,
        }
    }
}
