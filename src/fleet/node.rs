//! A node's side of the work source: pulls a ticket when an engine is free, claims its task, and keeps the
//! lease alive until the coordinator has the outcome. Texts are held in memory only.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use async_nats::jetstream::{self, AckKind, consumer::PullConsumer};
use async_trait::async_trait;
use futures_util::StreamExt;
use tokio::{
    sync::{Mutex, oneshot, watch},
    time::{Instant, sleep},
};
use tokio_util::task::TaskTracker;

use super::{
    BEAT, Link,
    wire::{Ending, LeaseId, NodeName, Reply, Request},
};
use crate::{
    actors::{
        Assignment, EngineContext, EngineSettings, FreeEngine, Generations, HealthHandle, Lifecycle, Profiles, Report,
        Tree, WorkOrder, WorkSource,
    },
    contract::{Code, Failure, JobSpec, preflight},
    current::Current,
    engine::{Engine, Outcome, Progress},
    ids::SpecDigest,
    profile::Profile,
};

const IDLE_PAUSE: Duration = Duration::from_millis(200);
/// How long a ticket that could not be used stays out of reach.
const LATER: Duration = Duration::from_millis(500);
/// How long an answer is kept while the coordinator cannot be reached.
const DELIVERY_LIMIT: Duration = Duration::from_secs(64);

/// A running node: the same Supervisor, Verifier, Server and Inference actors as a host's.
pub struct Node {
    pub health: HealthHandle,
    pub lifecycle: Lifecycle,
    name: NodeName,
    profiles: Arc<[Profile]>,
    work_source: Arc<RemoteWorkSource>,
    tree: Tree,
}

impl Node {
    pub fn start(
        link: Link,
        name: NodeName,
        engine: Arc<dyn Engine>,
        profiles: Arc<[Profile]>,
        settings: EngineSettings,
    ) -> Self {
        let (health, lifecycle) = (HealthHandle::new(None), Lifecycle::default());
        let queues = Mutex::new(profiles.iter().map(|profile| (profile.job.digest, None)).collect());
        let work_source = Arc::new(RemoteWorkSource {
            link,
            lifecycle: lifecycle.clone(),
            queues,
            pulled: Mutex::default(),
            keepers: TaskTracker::new(),
        });
        let context = EngineContext {
            engine,
            profiles: Current::new(Profiles::offering(&profiles)),
            work_source: work_source.clone(),
            settings: EngineSettings { node: Some(name.to_string()), ..settings },
            generations: Generations::default(),
            health: health.clone(),
            lifecycle: lifecycle.clone(),
        };
        Self { health, lifecycle, name, profiles, work_source, tree: context.start() }
    }

    /// Tells the coordinator of this node's engines, for as long as the two share a job spec.
    pub async fn report(&self) -> Failure {
        let mut in_touch = None;
        loop {
            let beat = Request::Beat {
                node: self.name.clone(),
                engines: self.health.read(|health| health.engines.clone()),
                job_specs: self.profiles.iter().map(|profile| profile.job.digest).collect(),
            };
            let reply = self.work_source.link.ask(&beat).await;
            match &reply {
                Ok(Reply::Serving(theirs)) if let Err(failure) = self.compare(theirs) => return failure,
                Ok(_) if in_touch != Some(true) => tracing::info!("in touch with the coordinator"),
                Err(error) if in_touch != Some(false) => tracing::warn!(%error, "out of touch with the coordinator"),
                _ => {}
            }
            in_touch = Some(reply.is_ok());
            sleep(BEAT).await;
        }
    }

    fn compare(&self, theirs: &[JobSpec]) -> Result<(), Failure> {
        for ours in self.profiles.iter().map(|profile| &profile.job.spec) {
            for theirs in theirs {
                preflight::check_runtime(theirs, &ours.runtime)?;
                preflight::check_model(theirs, ours.model.artifact_sha256.parse().ok())?;
                if ours == theirs {
                    return Ok(());
                }
            }
        }
        let names: Vec<_> = theirs.iter().map(JobSpec::name).collect();
        Err(Code::JobSpecNotFound
            .because(format!("this node has none of the coordinator's profiles: {}", names.join(", "))))
    }

    /// Gives back the attempts under way, which then do not count against their tasks.
    pub async fn stop(self) {
        self.tree.stop().await;
        self.work_source.keepers.close();
        let _ = tokio::time::timeout(BEAT, self.work_source.keepers.wait()).await;
        let _ = tokio::time::timeout(BEAT, self.work_source.link.client.flush()).await;
    }
}

struct RemoteWorkSource {
    link: Link,
    lifecycle: Lifecycle,
    /// The job specs that this node has verified, in the order of their next turn.
    queues: Mutex<VecDeque<(SpecDigest, Option<PullConsumer>)>>,
    pulled: Mutex<Vec<jetstream::Message>>,
    keepers: TaskTracker,
}

#[async_trait]
impl WorkSource for RemoteWorkSource {
    async fn wait(&self) -> bool {
        let mut queues = self.queues.lock().await;
        for _ in 0..queues.len() {
            queues.rotate_left(1);
            let (spec, consumer) = &mut queues[0];
            match tokio::time::timeout(BEAT, self.pull(*spec, consumer)).await {
                Ok(Ok(Some(ticket))) => {
                    self.pulled.lock().await.push(ticket);
                    return true;
                }
                Ok(Ok(None)) => {}
                // The coordinator may not serve this job spec, or the broker has lost the stream.
                _ => *consumer = None,
            }
        }
        drop(queues);
        sleep(IDLE_PAUSE).await;
        false
    }

    async fn claim(&self, offer: FreeEngine) -> Option<WorkOrder> {
        let ticket = self.pulled.lock().await.pop()?;
        let task = str::from_utf8(&ticket.payload).ok().and_then(|id| id.parse().ok());
        let (verdict, order) = match self.link.ask(&Request::Claim(Box::new(FreeEngine { task, ..offer }))).await {
            Ok(Reply::Run { lease, attempt, spec, text }) => {
                let (done, report) = oneshot::channel();
                let (progress, shown) = watch::channel(Progress::default());
                let kept = attempt.is_some().then(|| ticket.clone());
                let keeper =
                    LeaseKeeper { link: self.link.clone(), lifecycle: self.lifecycle.clone(), lease, ticket: kept };
                self.keepers.spawn(keeper.keep(shown, report));
                let verdict = if attempt.is_some() { AckKind::Progress } else { AckKind::Nak(None) };
                (verdict, Some(WorkOrder::Run(Assignment { attempt, spec, text, progress, done })))
            }
            Ok(Reply::Switch(preset)) => (AckKind::Nak(None), Some(WorkOrder::Switch(preset))),
            Ok(Reply::Gone) => (AckKind::Ack, None),
            _ => (AckKind::Nak(Some(LATER)), None),
        };
        let _ = ticket.ack_with(verdict).await;
        // A node that is being refused must not snatch every ticket from those that are not.
        if matches!(verdict, AckKind::Nak(Some(_))) {
            sleep(2 * LATER).await;
        }
        order
    }
}

impl RemoteWorkSource {
    async fn pull(
        &self,
        spec: SpecDigest,
        known: &mut Option<PullConsumer>,
    ) -> Result<Option<jetstream::Message>, async_nats::Error> {
        if !self.link.is_up() {
            return Ok(None);
        }
        let consumer = match known {
            Some(consumer) => consumer,
            None => {
                known.insert(self.link.jetstream.get_consumer_from_stream(spec.to_string(), &self.link.fleet).await?)
            }
        };
        consumer.fetch().max_messages(1).messages().await?.next().await.transpose()
    }
}

/// Sees one assignment through.
struct LeaseKeeper {
    link: Link,
    lifecycle: Lifecycle,
    lease: LeaseId,
    ticket: Option<jetstream::Message>,
}

impl LeaseKeeper {
    async fn keep(self, progress: watch::Receiver<Progress>, report: oneshot::Receiver<Report>) {
        let ending = tokio::select! {
            report = report => Some(self.ending(report.ok())),
            // Dropping `report` is what stops the engine.
            () = self.renew(progress) => None,
        };
        let answered = matches!(ending, Some(Ending::Answered { .. }));
        let accepted = match ending {
            Some(ending) => self.deliver(Request::Report(self.lease, ending)).await,
            None => false,
        };
        self.settle(if answered && accepted { AckKind::Ack } else { AckKind::Nak(Some(LATER)) }).await;
    }

    /// Returns when the coordinator no longer wants the answer. Being out of touch is no reason to stop.
    async fn renew(&self, progress: watch::Receiver<Progress>) {
        loop {
            sleep(BEAT).await;
            self.settle(AckKind::Progress).await;
            let request = Request::Progress(self.lease, *progress.borrow());
            if let Ok(Reply::Gone) = self.link.ask(&request).await {
                return;
            }
        }
    }

    /// Keeps trying through an outage of the broker, since an answer is minutes of work.
    async fn deliver(&self, report: Request) -> bool {
        let began = Instant::now();
        while began.elapsed() < DELIVERY_LIMIT {
            match self.link.ask(&report).await {
                Ok(reply) => return matches!(reply, Reply::Accepted),
                Err(_) => sleep(LATER).await,
            }
        }
        false
    }

    async fn settle(&self, verdict: AckKind) {
        if let Some(ticket) = &self.ticket {
            // A verdict that is lost only means one more delivery.
            let _ = ticket.ack_with(verdict).await;
        }
    }

    fn ending(&self, report: Option<Report>) -> Ending {
        match report {
            Some(Report::Ran(Outcome { result: Ok(result), usage, trail })) => {
                Ending::Answered { text: result.as_str().to_owned(), usage, trail }
            }
            _ if self.lifecycle.is_stopping() => {
                Ending::Void(Code::InferenceFailed.because("interrupted: the node was asked to stop"))
            }
            Some(Report::Ran(Outcome { result: Err(fault), usage, .. })) => Ending::Failed { fault, usage },
            Some(Report::Void(failure)) => Ending::Void(failure),
            Some(Report::Lost(cause)) => Ending::Lost(cause),
            None => Ending::Lost(Report::DROPPED.into()),
        }
    }
}
