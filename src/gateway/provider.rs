//! The session with the provider, and the terms that its host offers, which may change at any time.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use tokio::{
    sync::{Mutex, Semaphore, SetOnce},
    time::Instant,
};

use crate::{
    chain::ComputeTask,
    client::{
        Client, Demands, Patience, Result, Terms,
        manifest::{Folder, Forgotten},
    },
    contract::execution_spec,
    current::Current,
};

/// Tasks under way at once. Each holds a connection to the host, which allows a submitter 256.
const WINDOW: usize = 128;
/// A request that has waited its turn asks for the terms again, unless another has just done so.
const TERMS_LIFETIME: Duration = Duration::from_secs(1);

/// How the user's settings lead to a provider. No call waits out an outage.
#[async_trait]
pub trait Connector: Send + Sync {
    async fn connect(&self) -> Result<Client>;

    /// Asks the host what it serves, and chooses.
    async fn terms(&self) -> Result<Terms>;

    fn demands(&self) -> anyhow::Result<Demands>;
}

pub struct Provider {
    job_specs: Folder,
    session: SetOnce<Session>,
}

pub struct Session {
    pub client: Client,
    pub window: Semaphore,
    /// As the host last gave them.
    pub terms: Current<Terms>,
    /// When that was. It is held while the host is asked, so requests that come together share one question.
    answered_at: Mutex<Instant>,
    connector: Box<dyn Connector>,
    job_specs: Folder,
    patience: Patience,
}

impl Provider {
    pub fn new(job_specs: Folder) -> Self {
        Self { job_specs, session: SetOnce::new() }
    }

    pub async fn connect(&self, connector: Box<dyn Connector>) -> Result<()> {
        let patience = Patience::default();
        let client = patience.retry(|| connector.connect()).await?.heeding(Forgotten::in_folders([&self.job_specs]));
        let terms = patience.retry(|| connector.terms()).await?;
        adopt(&terms, &self.job_specs)?;
        let session = Session {
            client,
            window: Semaphore::new(terms.max_unfinished.unwrap_or(WINDOW)),
            terms: Current::new(terms),
            answered_at: Mutex::new(Instant::now()),
            connector,
            job_specs: self.job_specs.clone(),
            patience,
        };
        Ok(self.session.set(session).ok().context("the gateway is already connected")?)
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.get()
    }

    pub async fn connected(&self) -> &Session {
        self.session.wait().await
    }
}

impl Session {
    /// Terms that the host gave after `since`. A task under older ones might be committed only to be refused.
    pub async fn terms_after(&self, since: Instant) -> Result<Arc<Terms>> {
        let mut answered_at = self.answered_at.lock().await;
        if *answered_at <= since || answered_at.elapsed() > TERMS_LIFETIME {
            let terms = self.patience.retry(|| self.connector.terms()).await?;
            if terms.spec != self.terms.get().spec {
                adopt(&terms, &self.job_specs)?;
            }
            self.terms.set(terms);
            *answered_at = Instant::now();
        }
        Ok(self.terms.get())
    }

    /// Fails unless the user's settings admit these terms, which an earlier run may have chosen.
    pub fn check(&self, terms: &Terms) -> anyhow::Result<()> {
        let demands = self.connector.demands()?;
        ensure!(demands.executor.is_none_or(|wanted| wanted == terms.executor), "it is not --executor's");
        demands.check(&terms.spec)
    }

    /// The terms under which a task was made, whether or not the host still offers them.
    pub fn terms_of(&self, task: &ComputeTask) -> Result<Arc<Terms>> {
        let digest = execution_spec::decode(&task.execution_spec).ok().context("the task names no job spec")?;
        let known = self.terms.get();
        if (known.executor, known.spec.digest()) == (task.executor, digest) {
            return Ok(known);
        }
        let missing = || format!("the job spec {digest} is missing from {}", self.job_specs.path().display());
        Ok(Arc::new(Terms::new(task.executor, self.job_specs.profile(digest).with_context(missing)?)))
    }
}

/// Saves the job spec before any task names it.
fn adopt(terms: &Terms, job_specs: &Folder) -> anyhow::Result<()> {
    tracing::info!("the gateway asks for {} on {}", terms.spec.name(), terms.spec.model.name.escape_debug());
    terms.profile.iter().try_for_each(|profile| job_specs.save_profile(profile))
}
