//! Keeps the stream stocked with the tasks that are next in line. A ticket is only a task's id, and
//! the stream takes one per task, so publishing again is harmless and refills a broker that restarted.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_nats::jetstream::{
    consumer::pull,
    context::PublishErrorKind,
    stream::{self, DiscardPolicy, RetentionPolicy, StorageType},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{ACK_WAIT, BEAT, Link};
use crate::{
    actors::{
        Context,
        wiring::{Background, Wake},
    },
    contract::execution_spec,
    ids::{Address, SpecDigest, TaskId},
    journal::{State, Task, Unfinished},
};

/// Tickets waiting for each job spec, beyond one for every running attempt. More would only make
/// a new submitter wait longer for a turn.
const SPARE_TICKETS: usize = 4;
const ERROR_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tickets {
    pub context: Arc<Context>,
    pub link: Link,
}

/// The queued tasks that have a ticket, and when each was last published.
type Issued = BTreeMap<TaskId, (SpecDigest, Option<Instant>)>;

pub struct Stock {
    issued: Issued,
    declared_at: Option<Instant>,
    failing: bool,
    _alarm: Background,
}

impl Actor for Tickets {
    type Msg = Wake;
    type State = Stock;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<Stock, ActorProcessingErr> {
        let _alarm = Background::alarm(&myself, self.context.journal.follow(), |wake| wake);
        Ok(Stock { issued: BTreeMap::new(), declared_at: None, failing: false, _alarm })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, stock: &mut Stock) -> Result<(), ActorProcessingErr> {
        let problem = self.refill(stock).await.err().map(|error| format!("{error:#}"));
        match &problem {
            Some(error) if !stock.failing => tracing::warn!(%error, "no work reaches the fleet"),
            None if stock.failing => tracing::info!("work reaches the fleet again"),
            _ => {}
        }
        stock.failing = problem.is_some();
        self.context.health.update(|health| health.fleet_problem = problem);
        let _ = wake.send(ERROR_PAUSE);
        Ok(())
    }
}

impl Tickets {
    async fn refill(&self, stock: &mut Stock) -> anyhow::Result<()> {
        anyhow::ensure!(self.link.is_up(), "the broker cannot be reached");
        let stale = |at: Option<Instant>| at.is_none_or(|at| at.elapsed() >= BEAT);
        if stale(stock.declared_at) {
            self.declare().await?;
            stock.declared_at = Some(Instant::now());
        }
        self.context.journal.unfinished(|tasks| {
            stock.issued.retain(|id, _| tasks.get(id).is_some_and(|task| task.state == State::Queued));
            for spec in self.context.profiles.iter().map(|profile| profile.job.digest) {
                let next = next_in_line(tasks, spec, &stock.issued);
                stock.issued.extend(next.into_iter().map(|id| (id, (spec, None))));
            }
        });
        let mut acknowledgements = Vec::new();
        for (id, (spec, published_at)) in stock.issued.iter_mut().filter(|(_, (_, published_at))| stale(*published_at))
        {
            let subject = self.link.ticket_subject(*spec, id);
            acknowledgements.push(self.link.jetstream.publish(subject, id.to_string().into()).await?);
            *published_at = Some(Instant::now());
        }
        for acknowledgement in acknowledgements {
            match acknowledgement.await {
                // The stream's refusal of a second ticket for a task comes as `Other`.
                Err(error) if error.kind() != PublishErrorKind::Other => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes the stream, and a consumer for each job spec, unless they are there.
    async fn declare(&self) -> anyhow::Result<()> {
        let stream = stream::Config {
            name: self.link.fleet.clone(),
            subjects: vec![format!("{}.work.>", self.link.fleet)],
            storage: StorageType::Memory,
            retention: RetentionPolicy::WorkQueue,
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            discard_new_per_subject: true,
            ..Default::default()
        };
        let stream = self.link.jetstream.get_or_create_stream(stream).await;
        let stream = anyhow::Context::context(stream, "cannot make the stream; was the broker started with -js?")?;
        for spec in self.context.profiles.iter().map(|profile| profile.job.digest) {
            let (name, filter_subject) = (spec.to_string(), self.link.ticket_subject(spec, "*"));
            let consumer = pull::Config {
                durable_name: Some(name.clone()),
                filter_subject,
                ack_wait: ACK_WAIT,
                ..Default::default()
            };
            stream.get_or_create_consumer(&name, consumer).await?;
        }
        Ok(())
    }
}

/// The queued tasks of one job spec that should get a ticket now. Submitters take turns: each one's
/// first task comes before anyone's second, and a running attempt counts as a turn.
fn next_in_line(tasks: &Unfinished, spec: SpecDigest, issued: &Issued) -> Vec<TaskId> {
    let execution_spec = execution_spec::encode(spec);
    let is_ours = |task: &&Task| task.execution_spec == execution_spec;
    let running: Vec<_> = tasks.begun().filter(|task| task.state == State::Running).filter(is_ours).collect();
    let ticketed: Vec<_> = issued.keys().filter_map(|id| tasks.get(id)).filter(is_ours).collect();
    let room = (running.len() + SPARE_TICKETS).saturating_sub(ticketed.len());

    let mut turns = BTreeMap::<Address, usize>::new();
    let mut turn_of = |task: &Task| *turns.entry(task.submitter).and_modify(|turn| *turn += 1).or_default();
    running.into_iter().chain(ticketed).for_each(|task| _ = turn_of(task));
    let waiting =
        tasks.queues().flat_map(|queue| queue.filter(is_ours).filter(|task| !issued.contains_key(&task.id)).take(room));
    let mut line: Vec<_> = waiting.map(|task| (turn_of(task), task.state_since_ms, task.id)).collect();
    line.sort_unstable();
    line.into_iter().take(room).map(|(.., id)| id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_gets_the_next_ticket_ahead_of_a_long_queue() {
        let spec = SpecDigest::default();
        let task = |number: u8, state| Task {
            state,
            submitter: Address([u8::from(number == 99); 32]),
            execution_spec: execution_spec::encode(spec),
            ..Task::new(TaskId([number; 32]))
        };
        let mut tasks = Unfinished::default();
        (0..100).map(|number| task(number, State::Queued)).for_each(|task| tasks.update(task.id, Some(&task)));
        let issued = (0..2).map(|number| (TaskId([number; 32]), (spec, None))).collect();
        assert_eq!(next_in_line(&tasks, spec, &issued), [TaskId([99; 32]), TaskId([2; 32])]);
    }
}
