//! A host with two profiles, and the steps that its clients take through the front and the chain.

use std::ops::{Deref, DerefMut};

use futures_util::{StreamExt, stream};
use mbongo_worker::{
    devnet::{self, Devnet},
    front::Limits,
    ids::TaskId,
    profile::Profile,
};

use crate::{
    support::{Act, Config, TestHost, note_profile, profile},
    wire::{Client, Job},
};

pub struct Site {
    host: TestHost,
    /// The first takes Mbongo's CV envelope, the second another.
    pub profiles: [Profile; 2],
}

impl Deref for Site {
    type Target = TestHost;

    fn deref(&self) -> &TestHost {
        &self.host
    }
}

impl DerefMut for Site {
    fn deref_mut(&mut self) -> &mut TestHost {
        &mut self.host
    }
}

impl Site {
    pub async fn start() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn limited(limits: Limits) -> Self {
        Self::with(|config| config.front.limits = limits).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        let profiles = [note_profile(), profile("memo", "memo-input:v1", "memo_text")];
        let mut config = Config { profiles: profiles.to_vec(), ..Config::default() };
        adjust(&mut config);
        Self { host: TestHost::with(config).await, profiles }
    }

    /// A client whose key has no account.
    pub fn stranger(&self) -> Client {
        Client::new(self.front_url(), self.executor.address())
    }

    pub async fn submitter(&self) -> Client {
        let client = self.stranger();
        self.fund(&client.key).await;
        client
    }

    /// Returns once the tasks are in blocks, which the host may not have read yet.
    pub async fn commit<'a>(&self, client: &Client, jobs: impl IntoIterator<Item = &'a Job>) {
        self.host.commit(&client.key, &jobs.into_iter().map(|job| job.task.clone()).collect::<Vec<_>>()).await;
    }

    /// Uploads, commits and registers, as Mbongo's client does.
    pub async fn submit_all(&self, client: &Client, jobs: &[Job]) {
        let bodies: Vec<_> = stream::iter(jobs).then(|job| client.hand_over(job)).collect().await;
        self.commit(client, jobs).await;
        for (job, body) in jobs.iter().zip(&bodies) {
            client.register(job.id, body).await.is("200");
        }
    }

    pub async fn submit(&self, client: &Client, text: &str) -> Job {
        let job = client.job(&self.profiles[0], text);
        self.submit_all(client, std::slice::from_ref(&job)).await;
        job
    }

    /// Keeps the engine at work until the returned task is cancelled.
    pub async fn occupy_engine(&self, client: &Client) -> TaskId {
        let endless = Act::Answer(u32::MAX, std::time::Duration::from_millis(100));
        self.engine.on_text(move |text| if text == "endless" { endless.clone() } else { Act::INSTANT });
        let id = self.submit(client, "endless").await.id;
        client.until(id, "state", "executing").await;
        id
    }

    /// Submitters with one registered task each, whose text is their address.
    pub async fn crowd(&self, size: usize) -> Vec<(Client, TaskId)> {
        let join = async |_| {
            let client = self.submitter().await;
            let id = self.submit(&client, &client.key.address().to_string()).await.id;
            (client, id)
        };
        stream::iter(0..size).map(join).buffer_unordered(10).collect().await
    }

    /// Stops the node, once the host has read all its blocks.
    pub async fn stop_chain(&mut self) {
        self.context().chain_view.sync().await.unwrap();
        let unrelated = Devnet::start(devnet::Options::default()).await.unwrap();
        std::mem::replace(&mut self.devnet, unrelated).stop().await;
    }

    pub fn payloads(&self) -> usize {
        std::fs::read_dir(self.data_dir.vault()).unwrap().count()
    }
}
