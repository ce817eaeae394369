//! Takes a request through the client's steps, whether or not anyone still waits for it. The task is in the
//! request's file before it is sent, and its salt fixes its id, so going on after a kill makes no second one.

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use tokio::time::{Instant, sleep};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    answer::Answer,
    job::Job,
    provider::{Provider, Session},
    record::Stage,
    request::{Progress, Request},
};
use crate::{
    client::{ClientError, Input, Outcome, Oversize, Result, Terms, forget::Trace, manifest::Forgotten},
    clock,
    protocol::ErrorCode,
};

/// A hundred syncs take longer than all else that the gateway does for a hundred requests, so they wait until
/// a burst has passed. An answer that is lost meanwhile is fetched from the host again.
const SYNC_DELAY: Duration = Duration::from_secs(1);

pub struct Work {
    pub provider: Arc<Provider>,
    pub oversize: Oversize,
    pub forgotten: Forgotten,
}

pub enum Origin {
    /// Nothing of it has been sent.
    New { job: Box<Job>, arrived: Instant },
    /// The job is in the request's file, and the host may have its task.
    Resumed,
}

enum Resumed {
    Under(Job, Arc<Terms>),
    Ended(Answer),
}

/// A job under the terms that its task names.
struct Plan {
    terms: Arc<Terms>,
    job: Job,
    input: Input,
}

impl Work {
    /// `unfinished` is dropped before anyone hears of the end.
    pub async fn run(&self, request: &Request, origin: Origin, unfinished: TaskTrackerToken) {
        let sync_soon = async {
            sleep(SYNC_DELAY).await;
            if let Err(error) = request.file.lock().await.sync().await {
                tracing::warn!(request = %request.id, "cannot sync the request: {error}");
            }
            pending().await
        };
        let ended = tokio::select! {
            biased;
            () = request.stopped() => return,
            ended = self.finish(request, origin) => ended,
            never = sync_soon => never,
        };
        drop(unfinished);
        match ended {
            Ok(answer) => conclude(request, Arc::new(answer)).await,
            Err(error) => request.interrupt(error.to_string()).await,
        }
    }

    async fn finish(&self, request: &Request, origin: Origin) -> Result<Answer> {
        let session = self.provider.connected().await;
        let _turn = session.window.acquire().await;
        let (job, terms) = match origin {
            Origin::New { job, arrived } => (*job, session.terms_after(arrived).await?),
            Origin::Resumed => match resume(session, request).await? {
                Resumed::Under(job, terms) => (job, terms),
                Resumed::Ended(answer) => return Ok(answer),
            },
        };
        let mut plan = self.plan(session, request, &job, terms).await?;
        loop {
            let refusal = match self.follow(session, request, &plan).await {
                Err(error) if is_about_terms(&error) => error,
                ended => return ended,
            };
            let terms = session.terms_after(Instant::now()).await?;
            let renewed = self.plan(session, request, &plan.job, terms).await?;
            if renewed.job.task == plan.job.task {
                return Err(refusal);
            }
            plan = renewed;
        }
    }

    /// Under other terms than its own a job gets another task, since the host would refuse the one that it has.
    async fn plan(&self, session: &Session, request: &Request, earlier: &Job, terms: Arc<Terms>) -> Result<Plan> {
        let mut input = terms.input(&earlier.text, self.oversize).map_err(|failure| anyhow!("{failure}"))?;
        input.truncated |= earlier.truncated;
        input.descriptions_cut += earlier.descriptions_cut;
        let job = Job::new(terms.task(session.client.address(), earlier.task.salt, &input), &input);
        request.update(|state| state.trace = Trace::new(state.trace.file, &job.task));
        if job.task != earlier.task {
            request.save(Stage::Unfinished(job.clone())).await.context("cannot save the request")?;
        }
        Ok(Plan { terms, job, input })
    }

    async fn follow(&self, session: &Session, request: &Request, Plan { terms, job, input }: &Plan) -> Result<Answer> {
        self.check_wanted(request)?;
        request.update(|state| state.may_be_sent = true);
        let status = session.client.deliver(&job.task, input).await?;
        self.check_wanted(request)?;
        let delivered = Job { task_height: Some(status.task_height), ..job.clone() };
        let save_soon = async {
            sleep(SYNC_DELAY).await;
            self.check_wanted(request)?;
            if let Err(error) = request.save(Stage::Unfinished(delivered)).await {
                tracing::warn!(request = %request.id, "cannot save that the host has the task: {error}");
            }
            pending().await
        };
        let collected = tokio::select! {
            collected = session.client.collect(terms, &job.task, input, status, false) => collected,
            forgotten = save_soon => forgotten,
        };
        self.check_wanted(request)?;
        match collected? {
            (_, Some(report)) if report.outcome == Outcome::NotReady => {
                Err(ClientError::Absent(report.fault().unwrap_or_else(|| "the result cannot be checked yet".into())))
            }
            (status, report) => Ok(Answer::new(terms, job, status, report)),
        }
    }

    fn check_wanted(&self, request: &Request) -> Result<()> {
        if request.state().trace.is_forgotten(&self.forgotten)? { Err(ClientError::Forgotten) } else { Ok(()) }
    }
}

async fn resume(session: &Session, request: &Request) -> Result<Resumed> {
    let record = request.file.lock().await.read().await.context("cannot read the request")?;
    let Stage::Unfinished(job) = record.stage else { return Err(anyhow!("the request has no task to resume").into()) };
    if session.client.held(&job.task).await?.is_some() {
        let terms = session.terms_of(&job.task)?;
        session.check(&terms).context("the request keeps an earlier task until it is deleted")?;
        return Ok(Resumed::Under(job, terms));
    }
    let terms = session.terms_after(Instant::now()).await?;
    if let Some(task_height) = job.task_height
        && terms.executor == job.task.executor
        && session.client.has_dropped(&job.task).await?
    {
        return Ok(Resumed::Ended(Answer::dropped(&*session.terms_of(&job.task)?, &job, task_height)));
    }
    Ok(Resumed::Under(job, terms))
}

fn is_about_terms(error: &ClientError) -> bool {
    use ErrorCode::{ExecutorNotServed, InputTooLarge, InvalidInputFormat, UnsupportedExecutionSpec};
    matches!(error.code(), Some(UnsupportedExecutionSpec | ExecutorNotServed | InvalidInputFormat | InputTooLarge))
}

/// Gives the answer to those who wait, and then saves it in place of the text.
async fn conclude(request: &Request, answer: Arc<Answer>) {
    let at_ms = clock::now_ms();
    request.set(Progress::Ended { at_ms, unsaved: Some(answer.clone()) });
    sleep(SYNC_DELAY).await;
    let (task, outcome) = (answer.task_id, answer.outcome);
    match request.save(Stage::Ended { at_ms, answer }).await {
        Ok(()) if request.state().is_withdrawn() => {}
        Ok(()) => {
            request.set(Progress::Ended { at_ms, unsaved: None });
            tracing::info!(request = %request.id, %task, %outcome, "saved the answer");
        }
        // Memory would grow for as long as the disk is full. The host still has the result.
        Err(error) => request.interrupt(format!("cannot save the answer: {error}")).await,
    }
}
