//! A real host, on a real data folder and a real devnet, with only its engine scripted.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use mbongo_worker::{
    actors::{Context, EngineSettings, Settings},
    chain::{self, Chain, ComputeTask, Key, Network, NodeClient, Payload, Transaction},
    contract::{execution_spec, input_commitment},
    data_dir::DataDir,
    devnet::{self, Devnet},
    files,
    fleet::{self, Link},
    front,
    host::{Host, Listeners, Pinning},
    ids::{ObjectRef, TaskId, random},
    journal::{Journal, State, Task},
    profile::Profile,
};
use tempfile::TempDir;

use super::{Scripted, eventually, note_profile};

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

#[derive(Clone)]
pub struct Config {
    pub profiles: Vec<Profile>,
    pub settings: Settings,
    pub engines: EngineSettings,
    pub front: front::Options,
    pub pinning: Pinning,
    pub network: Network,
    pub block_time: Duration,
    pub fleet: Option<Link>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            profiles: vec![note_profile()],
            settings: Settings { chain_poll: Duration::from_millis(20), ..Settings::default() },
            engines: EngineSettings::default(),
            front: front::Options { listen: ANY_PORT, ..front::Options::default() },
            pinning: Pinning::default(),
            network: Network::V04,
            block_time: Duration::from_millis(30),
            fleet: None,
        }
    }
}

impl Config {
    /// Starts a host on a folder whose journal the caller has opened.
    pub async fn boot(
        &self,
        data_dir: &DataDir,
        journal: Journal,
        chain: Arc<dyn Chain>,
        engine: &Scripted,
    ) -> anyhow::Result<Host> {
        let key = Key::from_seed(files::read_or_create_key(&data_dir.executor_key())?);
        let context = Context::new(
            journal,
            chain,
            self.network.clone(),
            key,
            self.profiles.clone().into(),
            self.settings.clone(),
        )?;
        self.pinning.apply(&context).await?;
        let listeners = Listeners::bind(data_dir, self.front.clone(), ANY_PORT).await?;
        let more_actors = self.fleet.iter().flat_map(|link| fleet::actors(&context, link)).collect();
        let mut host =
            Host::start(data_dir, context, listeners, Arc::new(engine.clone()), self.engines.clone(), more_actors)
                .await;
        host.open().await?;
        host.context.chain_view.sync().await.ok();
        Ok(host)
    }
}

pub struct TestHost {
    /// Read again at each start.
    pub config: Config,
    pub data_dir: DataDir,
    pub devnet: Devnet,
    pub chain: Arc<NodeClient>,
    pub engine: Scripted,
    pub executor: Key,
    host: Option<Host>,
    _folder: TempDir,
}

impl TestHost {
    pub async fn start() -> Self {
        Self::with(Config::default()).await
    }

    pub async fn with(config: Config) -> Self {
        let mut host = Self::stopped(config).await;
        host.restart().await;
        host
    }

    /// A chain and an empty data folder, with a funded executor whose key is in it.
    pub async fn stopped(config: Config) -> Self {
        let folder = TempDir::new().unwrap();
        let data_dir = DataDir::create(&folder.path().join("data")).unwrap();
        let (network, block_time) = (config.network.clone(), config.block_time);
        let options =
            devnet::Options { network, block_time, rpc_listen: ANY_PORT, rest_listen: ANY_PORT, ..Default::default() };
        let devnet = Devnet::start(options).await.unwrap();
        let executor = Key::from_seed(files::read_or_create_key(&data_dir.executor_key()).unwrap());
        let (chain, engine) = (Arc::new(devnet.client().unwrap()), Scripted::new(&config.profiles[0]));
        let host = Self { config, data_dir, devnet, chain, engine, executor, host: None, _folder: folder };
        host.fund(&host.executor).await;
        host
    }

    /// Stops the host if it runs, and starts it on the same folder and the same front address.
    pub async fn restart(&mut self) {
        self.try_restart().await.unwrap();
    }

    pub async fn try_restart(&mut self) -> anyhow::Result<()> {
        self.stop().await;
        let journal = self.data_dir.open_journal().await?;
        let host = self.config.boot(&self.data_dir, journal, self.chain.clone(), &self.engine).await?;
        self.config.front.listen = host.front_url.rsplit('/').next().unwrap().parse()?;
        self.host = Some(host);
        Ok(())
    }

    /// Stops cleanly, and returns once the data folder is free. Drop any clone of the context first.
    pub async fn stop(&mut self) {
        if let Some(host) = self.host.take() {
            host.stop().await;
            let lock = std::fs::File::open(self.data_dir.journal_lock()).unwrap();
            eventually("the journal to close", async || lock.try_lock().ok()).await;
        }
    }

    pub fn host(&self) -> &Host {
        self.host.as_ref().expect("the host is running")
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.host().context
    }

    pub fn journal(&self) -> &Journal {
        &self.context().journal
    }

    pub fn front_url(&self) -> &str {
        &self.host().front_url
    }

    /// Gives the key an account. Not for use while the dev key has other transactions pending.
    pub async fn fund(&self, key: &Key) {
        chain::fund(&*self.chain, &self.config.network, &Key::dev_funder(), key.address(), 0).await.unwrap();
    }

    /// A new task for this host.
    pub fn task_for(&self, submitter: &Key, profile: &Profile, text: &str) -> ComputeTask {
        ComputeTask {
            version: ComputeTask::VERSION,
            submitter: submitter.address(),
            executor: self.executor.address(),
            salt: random(),
            input_commitment: input_commitment(profile.job.input.envelope(text).as_bytes()),
            execution_spec: execution_spec::encode(profile.job.digest),
        }
    }

    /// Returns once the tasks are in blocks.
    pub async fn commit(&self, submitter: &Key, tasks: &[ComputeTask]) {
        let nonce =
            async || self.chain.nonce(submitter.address()).await.unwrap().expect("the submitter has an account");
        for tasks in tasks.chunks(chain::MAX_PENDING_PER_SENDER) {
            let sign = |(nonce, task): (u64, &ComputeTask)| {
                Transaction::signed(submitter, &self.config.network, nonce, Payload::ComputeTask(task.clone()))
            };
            let transactions: Vec<_> = (nonce().await..).zip(tasks).map(sign).collect();
            self.chain.submit(&transactions).await.unwrap().into_iter().for_each(|verdict| _ = verdict.unwrap());
            self.devnet.produce_block().unwrap();
        }
    }

    /// Commits a task as the dev key under the first profile, and registers it without the front.
    pub async fn submit(&self, text: &str) -> TaskId {
        self.submit_all(&Key::dev_funder(), &self.config.profiles[0], &[text]).await[0]
    }

    pub async fn submit_all(&self, submitter: &Key, profile: &Profile, texts: &[impl AsRef<str>]) -> Vec<TaskId> {
        let tasks: Vec<_> = texts.iter().map(|text| self.task_for(submitter, profile, text.as_ref())).collect();
        self.commit(submitter, &tasks).await;
        eventually("the Watcher", async || self.context().chain_view.sync().await.ok()).await;
        for (task, text) in tasks.iter().zip(texts) {
            let input = profile.job.input.envelope(text.as_ref());
            self.journal()
                .register(task.id(), input.as_bytes(), ObjectRef(random()), self.journal().now_ms())
                .await
                .unwrap();
        }
        tasks.iter().map(ComputeTask::id).collect()
    }

    pub async fn until(&self, id: TaskId, state: State) -> Task {
        self.until_task(id, |task| task.state == state).await
    }

    pub async fn until_task(&self, id: TaskId, reached: impl Fn(&Task) -> bool) -> Task {
        eventually(&format!("task {id}"), async || self.journal().task(id).unwrap().filter(&reached)).await
    }
}
