//! Keeps a ticket in the stream for each task that the Scheduler has next in line. A ticket is only a
//! task's id, and the stream takes one per task, so publishing again is harmless and refills a broker
//! that restarted.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Context as _;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{BEAT, Link, stream};
use crate::{
    actors::{
        Context,
        wiring::{Background, Wake},
    },
    contract::execution_spec,
    ids::{SpecDigest, TaskId},
    journal::State,
};

/// Tickets waiting for each job spec, beyond one for every running attempt. More would only make
/// a new submitter wait longer for a turn.
const SPARE_TICKETS: usize = 4;
/// How late a task gets its ticket when its back-off ends, which no record marks.
const REFILL_INTERVAL: Duration = Duration::from_millis(250);
const ERROR_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tickets {
    pub context: Arc<Context>,
    pub link: Link,
}

pub struct TicketsState {
    /// When the stream last took, or was found to hold, the ticket of each task in line.
    published_at: BTreeMap<TaskId, Instant>,
    declared_at: Option<Instant>,
    failing: bool,
    _alarm: Background,
}

impl Actor for Tickets {
    type Msg = Wake;
    type State = TicketsState;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Wake>, (): ()) -> Result<TicketsState, ActorProcessingErr> {
        let _alarm = Background::alarm(&myself, self.context.journal.follow(), |wake| wake);
        Ok(TicketsState { published_at: BTreeMap::new(), declared_at: None, failing: false, _alarm })
    }

    async fn handle(&self, _: ActorRef<Wake>, wake: Wake, state: &mut TicketsState) -> Result<(), ActorProcessingErr> {
        let problem = self.refill(state).await.err().map(|error| format!("{error:#}"));
        match &problem {
            Some(error) if !state.failing => tracing::warn!(%error, "no work reaches the fleet"),
            None if state.failing => tracing::info!("work reaches the fleet again"),
            _ => {}
        }
        state.failing = problem.is_some();
        self.context.health.update(|health| health.fleet_problem = problem);
        let _ = wake.send(if state.failing { ERROR_PAUSE } else { REFILL_INTERVAL });
        Ok(())
    }
}

impl Tickets {
    async fn refill(&self, state: &mut TicketsState) -> anyhow::Result<()> {
        anyhow::ensure!(self.link.is_up(), "the broker cannot be reached");
        if state.declared_at.is_none_or(|at| at.elapsed() >= BEAT) {
            stream::declare(&self.link, self.specs()).await?;
            state.declared_at = Some(Instant::now());
        }
        let line = self.next_in_line().await?;
        state.published_at.retain(|id, at| at.elapsed() < BEAT && line.iter().any(|(wanted, _)| wanted == id));

        let mut acknowledgements = Vec::new();
        for (id, spec) in line.into_iter().filter(|(id, _)| !state.published_at.contains_key(id)) {
            let subject = self.link.ticket_subject(spec, id);
            acknowledgements.push((id, self.link.jetstream.publish(subject, id.to_string().into()).await?));
        }
        for (id, acknowledgement) in acknowledgements {
            match acknowledgement.await {
                Err(error) if !stream::is_duplicate(&error) => return Err(error).context("the stream takes no ticket"),
                _ => _ = state.published_at.insert(id, Instant::now()),
            }
        }
        Ok(())
    }

    fn specs(&self) -> Vec<SpecDigest> {
        self.context.profiles.get().runnable_specs()
    }

    async fn next_in_line(&self) -> anyhow::Result<Vec<(TaskId, SpecDigest)>> {
        let mut line = Vec::new();
        for spec in self.specs() {
            let ids = self.context.next_in_line(spec, self.running_attempts(spec) + SPARE_TICKETS).await;
            line.extend(ids.context("the Scheduler does not answer")?.into_iter().map(|id| (id, spec)));
        }
        Ok(line)
    }

    fn running_attempts(&self, spec: SpecDigest) -> usize {
        let execution_spec = execution_spec::encode(spec);
        self.context.journal.unfinished(|tasks| {
            tasks.begun().filter(|task| task.state == State::Running && task.execution_spec == execution_spec).count()
        })
    }
}
