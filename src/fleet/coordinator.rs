//! Stands at the Scheduler's work source for the nodes: makes their claims, holds their assignments while
//! their leases last, and runs `finish` itself on what comes back.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use futures_util::StreamExt;
use ractor::{Actor, ActorProcessingErr, ActorRef, RpcReplyPort};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use super::{
    BEAT, LEASE, Link,
    tickets::Tickets,
    wire::{Ending, LeaseId, NodeName, Reply, Request},
};
use crate::{
    actors::{
        Assignment, Child, Context, EngineHealth, FreeEngine, Report, WorkOrder,
        wiring::{Background, Peer},
    },
    contract::{self, Code},
    engine::{Fault, Outcome, Progress},
    ids::{Hash, SpecDigest, random},
    journal::{HostEvent, State},
};

const REVIEW_INTERVAL: Duration = Duration::from_millis(500);

/// The actors that make a host the coordinator of a fleet.
pub fn actors(context: &Arc<Context>, link: &Link) -> Vec<Child> {
    vec![
        Child::new("coordinator", Coordinator { context: context.clone(), link: link.clone() }, Peer::default()),
        Child::new("tickets", Tickets { context: context.clone(), link: link.clone() }, Peer::default()),
    ]
}

#[derive(Clone)]
struct Coordinator {
    context: Arc<Context>,
    link: Link,
}

enum Message {
    Request(Request, RpcReplyPort<Reply>),
    Review,
}

struct CoordinatorState {
    leases: HashMap<LeaseId, Lease>,
    nodes: BTreeMap<NodeName, LastBeat>,
    reviewed_at: Instant,
    _listener: Background,
}

struct LastBeat {
    heard_at: Instant,
    engines: BTreeMap<String, EngineHealth>,
    job_specs: Vec<SpecDigest>,
}

struct Lease {
    spec: SpecDigest,
    progress: watch::Sender<Progress>,
    done: oneshot::Sender<Report>,
    heard_at: Instant,
}

impl Actor for Coordinator {
    type Msg = Message;
    type State = CoordinatorState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<CoordinatorState, ActorProcessingErr> {
        myself.send_interval(REVIEW_INTERVAL, || Message::Review);
        let _listener = Background::spawn(&myself, listen(self.link.clone(), myself.clone()));
        Ok(CoordinatorState { leases: HashMap::new(), nodes: BTreeMap::new(), reviewed_at: Instant::now(), _listener })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut CoordinatorState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Request(request, reply) => _ = reply.send(self.answer(request, state).await),
            Message::Review => self.review(state).await,
        }
        Ok(())
    }
}

/// Passes requests on one at a time, so that the mailbox stays short.
async fn listen(link: Link, coordinator: ActorRef<Message>) {
    let serve = async |message| {
        let request = link.open_request(&message)?;
        let reply = ractor::call!(coordinator, Message::Request, request)
            .map_err(|_| anyhow::anyhow!("the coordinator has ended"))?;
        link.reply(&message, &reply).await
    };
    if let Ok(mut requests) = link.client.subscribe(link.request_subject()).await {
        while let Some(message) = requests.next().await {
            if let Err(error) = serve(message).await {
                tracing::warn!(%error, "a node's request was dropped");
            }
        }
    }
    coordinator.stop(Some("its subscription ended".into()));
}

impl Coordinator {
    async fn answer(&self, request: Request, state: &mut CoordinatorState) -> Reply {
        match request {
            Request::Beat { node, engines, job_specs } => {
                if state.nodes.insert(node.clone(), LastBeat { heard_at: Instant::now(), engines, job_specs }).is_none()
                {
                    self.context.health.note(HostEvent::NodeJoined { node: node.to_string() }).await;
                }
                Reply::Serving(
                    self.context.profiles.get().runnable.iter().map(|profile| profile.job.spec.clone()).collect(),
                )
            }
            Request::Claim(offer) => self.claim(*offer, state).await,
            Request::Progress(id, progress) => match state.leases.get_mut(&id) {
                Some(lease) if !lease.done.is_closed() => {
                    lease.heard_at = Instant::now();
                    lease.progress.send_replace(progress);
                    Reply::Accepted
                }
                _ => Reply::Gone,
            },
            Request::Report(id, ending) => {
                let Some(lease) = state.leases.remove(&id) else { return Reply::Gone };
                let report = self.judge(lease.spec, ending);
                if lease.done.send(report).is_ok() { Reply::Accepted } else { Reply::Gone }
            }
        }
    }

    async fn claim(&self, offer: FreeEngine, state: &mut CoordinatorState) -> Reply {
        let needs_engine = |id| {
            self.context.journal.unfinished(|tasks| tasks.get(&id).is_some_and(|task| task.state == State::Queued))
        };
        // A task that has left the line gets a new ticket when it comes back, so the old one blocks no other.
        let Some(id) = offer.task.filter(|id| offer.engine.node.is_some() && needs_engine(*id)) else {
            return Reply::Gone;
        };
        match self.context.work_source().claim(offer).await {
            None if self.context.is_in_line(id).await == Some(false) => Reply::Gone,
            None => Reply::Later,
            Some(WorkOrder::Switch(preset)) => Reply::Switch(preset),
            Some(WorkOrder::Run(Assignment { attempt, spec, text, progress, done })) => {
                let lease = Hash(random());
                state.leases.insert(lease, Lease { spec, progress, done, heard_at: Instant::now() });
                Reply::Run { lease, attempt, spec, text }
            }
        }
    }

    /// A node's own `finish` has passed its answer, so one that fails here is the node's fault.
    fn judge(&self, spec: SpecDigest, ending: Ending) -> Report {
        match (ending, self.context.profiles.get().find_runnable(spec)) {
            (Ending::Answered { text, usage, trail }, Some(profile)) => {
                let result = contract::finish(&profile.job, text.as_bytes());
                let result =
                    result.map_err(|failure| Fault::Engine(format!("the node sent an invalid answer: {failure}")));
                Report::Ran(Outcome { result, usage, trail })
            }
            (Ending::Answered { .. }, None) => {
                Report::Void(Code::JobSpecNotFound.because("the job spec is not served"))
            }
            (Ending::Failed { fault, usage }, _) => Report::Ran(Outcome { usage, ..fault.into() }),
            (Ending::Void(failure), _) => Report::Void(failure),
            (Ending::Lost(cause), _) => Report::Lost(cause),
        }
    }

    async fn review(&self, state: &mut CoordinatorState) {
        // While our own connection is down, or we were held up ourselves, silence says nothing about a node.
        let held_up = state.reviewed_at.elapsed() > BEAT;
        state.reviewed_at = Instant::now();
        if held_up || !self.link.is_up() {
            state.leases.values_mut().for_each(|lease| lease.heard_at = Instant::now());
        }
        if held_up {
            state.nodes.values_mut().for_each(|beat| beat.heard_at = Instant::now());
        }
        let silence = format!("silent for {}", humantime::format_duration(LEASE));
        for (_, lease) in state.leases.extract_if(|_, lease| lease.heard_at.elapsed() >= LEASE) {
            let _ = lease.done.send(Report::Lost(format!("node lost: {silence}")));
        }
        let lost: Vec<_> = state.nodes.extract_if(.., |_, beat| beat.heard_at.elapsed() >= LEASE).collect();
        self.show_nodes(&state.nodes);
        let cause = if self.link.is_up() { silence } else { "the broker cannot be reached".into() };
        for (node, _) in lost {
            self.context.health.note(HostEvent::NodeLost { node: node.to_string(), cause: cause.clone() }).await;
        }
    }

    fn show_nodes(&self, nodes: &BTreeMap<NodeName, LastBeat>) {
        self.context.health.update(|health| {
            health.engines.retain(|_, engine| engine.tag.node.is_none());
            health.node_job_specs.clear();
            for (node, LastBeat { engines, job_specs, .. }) in nodes {
                health.engines.extend(engines.iter().map(|(name, engine)| (format!("{node}/{name}"), engine.clone())));
                health.node_job_specs.insert(node.to_string(), job_specs.clone());
            }
        });
    }
}
