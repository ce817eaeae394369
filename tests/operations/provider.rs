//! The real `serve` on a settings file, with a stand-in for `llama-server`, and clients of it.

use std::{fs, path::PathBuf, sync::Arc};

use mbongo_worker::{
    chain::{Key, Network},
    client::{Client, ClientError, FrontClient, Oversize, Terms},
    data_dir::DataDir,
    ids::{TaskId, random},
};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::{
    Ran, command, run, shown,
    support::{
        Config, TestHost, eventually,
        process::{Log, Process},
        profile,
        stand_in::{StandIn, write_profile},
    },
};

pub struct Provider {
    pub site: TestHost,
    pub engine: StandIn,
    pub log: Log,
    pub url: String,
    pub admin_url: String,
    /// Further variables for `serve`.
    pub variables: Vec<(&'static str, PathBuf)>,
    process: Option<Process>,
}

impl Provider {
    pub async fn stopped() -> Self {
        let site = TestHost::stopped(Config::default()).await;
        Self {
            site,
            engine: StandIn::start(),
            log: Log::default(),
            url: String::new(),
            admin_url: String::new(),
            variables: Vec::new(),
            process: None,
        }
    }

    /// Serves `note:v1` under these further settings.
    pub async fn with(settings: &str) -> Self {
        let mut provider = Self::stopped().await;
        provider.configure(&["note"], settings);
        provider.start("").await;
        provider
    }

    pub fn data_dir(&self) -> &DataDir {
        &self.site.data_dir
    }

    /// A file or folder beside the data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.data_dir().path().with_file_name(name)
    }

    pub fn config_file(&self) -> PathBuf {
        self.data_dir().path().join("config.toml")
    }

    /// Each of `profiles` is a built-in one's name, or the id of one without a policy that gets a folder.
    pub fn configure(&self, profiles: &[&str], settings: &str) {
        let choice = |id: &&str| {
            if id.contains(':') {
                return id.to_string();
            }
            fs::create_dir_all(self.path(id)).unwrap();
            write_profile(&self.path(id), &profile(id, "note-input:v1", "text"));
            self.path(id).display().to_string()
        };
        let profiles: Vec<_> = profiles.iter().map(choice).collect();
        fs::write(self.config_file(), format!("profile = {profiles:?}\n{settings}\n")).unwrap();
    }

    pub async fn start(&mut self, flags: &str) {
        let (rpc, rest) = (&self.site.devnet.rpc_url, &self.site.devnet.rest_url);
        self.start_on(&format!("--rpc-url {rpc} --rest-url {rest} {flags}")).await;
    }

    /// The flags must name the node.
    pub async fn start_on(&mut self, flags: &str) {
        let words = format!("serve --json --preset lean {flags}");
        let mut serve = command(self.data_dir(), &words);
        serve.env("MBONGO_WORKER_LISTEN", "127.0.0.1:0").env("MBONGO_WORKER_ADMIN_LISTEN", "127.0.0.1:0");
        serve.envs(self.variables.clone());
        self.engine.lend_engine(&mut serve);
        let (mark, mut process) = (self.log.mark(), Process::spawn(&mut serve, &self.log));
        let announced = eventually("the host to be ready", async || {
            assert!(!process.has_exited(), "the host did not start");
            self.log.find(mark, "front_url")
        });
        let announced: Value = serde_json::from_str(&announced.await).unwrap();
        [self.url, self.admin_url] = ["front_url", "admin_url"].map(|key| announced[key].as_str().unwrap().into());
        self.process = Some(process);
    }

    pub async fn stop(&mut self) {
        assert!(self.process.take().unwrap().end(Signal::SIGTERM).await.success());
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().pid
    }

    pub async fn run(&self, words: &str) -> Ran {
        run(self.data_dir(), words).await
    }

    pub async fn reload(&self) -> Value {
        self.run("reload --json").await.json().remove(0)
    }

    pub fn front(&self, key: &Key) -> FrontClient {
        FrontClient::new(&self.url, key.clone(), Vec::new()).unwrap()
    }

    pub async fn offered(&self) -> Vec<String> {
        let offer = self.front(&Key::dev_funder()).offer().await.unwrap().unwrap();
        offer.profiles.into_iter().map(|profile| profile.name).collect()
    }

    pub async fn terms(&self, profile: &str) -> Terms {
        let offer = self.front(&Key::dev_funder()).offer().await.unwrap();
        Terms::choose(offer.as_ref(), &Network::V04, Some(profile), None).unwrap()
    }

    /// Uploads, commits and registers, each once.
    pub async fn submit(&self, key: &Key, terms: &Terms, text: &str) -> Result<TaskId, ClientError> {
        let (front, input) = (self.front(key), terms.input(text, Oversize::Refuse).unwrap());
        let task = terms.task(key.address(), random(), &input);
        let upload = front.upload(task.id(), &input).await?;
        let client = Client::connect(front.clone(), Arc::new(self.site.devnet.client().unwrap()), Network::V04).await?;
        client.commit(&task).await?;
        front.register(task.id(), upload, task.executor).await?;
        Ok(task.id())
    }

    /// The task as `journal show` gives it, once it is in this state.
    pub async fn until(&self, id: TaskId, state: &str) -> Value {
        eventually(state, async || Some(shown(self.data_dir(), id).await).filter(|task| task["state"] == state)).await
    }

    /// The texts of the host's journalled events of this kind.
    pub async fn journalled(&mut self, event: &str) -> Vec<String> {
        self.stop().await;
        let journal = self.data_dir().open_journal().await.unwrap();
        let moments = mbongo_worker::admin::view::Moment::of_host(&journal, 0..u64::MAX, 1000).unwrap();
        moments.into_iter().filter(|moment| moment.event == event).map(|moment| moment.text).collect()
    }
}
