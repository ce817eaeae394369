//! The demo's steps, each with the observation that it rests on.

use std::{fmt::Display, fs, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use parity_scale_codec::Encode;

use crate::{
    actors::EngineHealth,
    admin::view::{Jobs, TaskView},
    chain::{Chain, Key, Network},
    cli::output,
    client::{Client, FrontClient, Outcome, Oversize, Report, Terms},
    contract::Code,
    data_dir::DataDir,
    devnet::Devnet,
    files,
    host::Host,
    ids::{TaskId, random},
    journal::{State, Task},
    vault::{Kind, Payload},
};

const TOKENS_BEFORE_KILL: u32 = 5;
/// Enough for a large model on a slow build.
const STEP_LIMIT: Duration = Duration::from_secs(1800);
/// A shorter piece of a CV could turn up anywhere by chance.
const TELLING_CHARS: usize = 16;

pub struct Story<'a> {
    pub host: &'a Host,
    pub devnet: &'a Devnet,
    pub data_dir: &'a DataDir,
    pub log: &'a Path,
    pub json: bool,
}

impl Story<'_> {
    pub async fn tell(&self, text: &str) -> anyhow::Result<(Report, TaskView)> {
        let first = self.engine().with_context(|| format!("the engine did not start: {}", self.last_failure()))?;
        let spec = &self.host.context.profiles.get().offered[0].job.spec;
        self.say(format_args!(
            "the host proved {} and llama.cpp {}, and serves {}",
            spec.model.name,
            spec.runtime.revision,
            spec.name()
        ));

        let key = Key::from_seed(files::read_key(&self.data_dir.client_key())?);
        let front = FrontClient::new(&self.host.front_url, key, Vec::new())?;
        let client = Client::connect(front, Arc::new(self.devnet.client()?), Network::V04).await?;
        let terms = Terms::choose(client.front.offer().await?.as_ref(), &Network::V04, Some(&spec.name()), None)?;
        let input = terms.input(text, Oversize::Refuse)?;
        let task = terms.task(client.address(), random(), &input);
        let (id, status) = (task.id(), client.deliver(&task, &input).await?);
        self.say(format_args!(
            "a client committed task {id:.12} in block {} and handed over the CV",
            status.task_height
        ));

        self.kill_in_mid_answer(id, &first).await?;
        self.see_recovery(id, &first).await?;

        let status = client.wait(&task, &input, status).await?;
        let report = client.verify(&terms, id, &input, &status, false).await?;
        self.observed(
            report.receipt_height.is_some(),
            format_args!("the receipt is in block {}", report.receipt_height.unwrap_or(0)),
        )?;
        // The screen for obeyed instructions judges the model's answer, not the host.
        let verified = matches!(report.outcome, Outcome::Verified | Outcome::ContentFlagged);
        self.observed(verified, "the client verified the receipt, the result's commitment and its schema")?;
        self.see_no_leak(&input.text).await?;
        Ok((report, TaskView::new(&self.task(id)?, &Jobs::read(&self.host.context.journal)?)))
    }

    async fn kill_in_mid_answer(&self, id: TaskId, engine: &EngineHealth) -> anyhow::Result<()> {
        let written = || self.host.context.health.read(|health| Some(health.running.get(&id)?.borrow().output_tokens));
        let tokens = self.until(id, |_| written().filter(|tokens| *tokens >= TOKENS_BEFORE_KILL)).await?;
        kill(Pid::from_raw(engine.pid.try_into()?), Signal::SIGKILL)?;
        self.say(format_args!("SIGKILL sent to llama-server (pid {}), {tokens} tokens into its answer", engine.pid));

        let attempt =
            self.until(id, |task| task.attempts.first().filter(|first| first.ended_at_ms.is_some()).cloned()).await?;
        let failure = attempt.failure.context("the answer was finished before the signal arrived")?;
        self.observed(failure.code == Code::InferenceFailed, format_args!("attempt 1 failed with {failure}"))?;
        let result_file = self.data_dir.vault().join(Payload { task: id, kind: Kind::Result }.to_string());
        let task = self.task(id)?;
        self.observed(
            !result_file.exists() && task.result.is_none() && task.signature.is_none(),
            "nothing was stored: no result, no receipt",
        )
    }

    async fn see_recovery(&self, id: TaskId, killed: &EngineHealth) -> anyhow::Result<()> {
        let next = self.until(id, |_| self.engine().filter(|engine| engine.tag != killed.tag)).await?;
        let restarts: u64 =
            self.host.context.health.read(|health| health.actors.values().map(|actor| actor.restarts).sum());
        self.observed(
            restarts == 1,
            format_args!("the supervisor restarted the server: generation {}, pid {}", next.tag.generation, next.pid),
        )?;

        let attempt =
            self.until(id, |task| task.attempts.get(1).filter(|second| second.ended_at_ms.is_some()).cloned()).await?;
        if let Some(failure) = attempt.failure {
            return Err(anyhow::Error::from(failure).context("attempt 2 failed too"));
        }
        let (tokens, seconds) =
            (attempt.usage.unwrap_or_default().output_tokens, attempt.duration_ms().unwrap_or(0) as f64 / 1000.0);
        self.observed(self.task(id)?.has_result, format_args!("attempt 2 succeeded: {tokens} tokens in {seconds:.1} s"))
    }

    async fn see_no_leak(&self, text: &str) -> anyhow::Result<()> {
        let lines = text.lines().map(|line| line.trim().chars().take(2 * TELLING_CHARS).collect::<String>());
        let pieces: Vec<_> =
            lines.filter(|piece| piece.chars().count() >= TELLING_CHARS).chain([text.trim().to_owned()]).collect();
        let is_clean = |bytes: &[u8]| {
            let searched = String::from_utf8_lossy(bytes);
            !pieces.iter().any(|piece| searched.contains(piece))
        };
        let (chain, log) = (self.devnet.client()?, fs::read_to_string(self.log)?);
        let tip = chain.height().await?;
        let mut clean = is_clean(log.as_bytes()) && log.contains("attempt failed");
        for height in 0..=tip {
            clean &= chain.blocks(height..=height).await?.iter().all(|block| is_clean(&block.transactions().encode()));
        }
        for file in walkdir::WalkDir::new(self.data_dir.path())
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            // A payload may be deleted between the listing and the read.
            clean &= fs::read(file.path()).map_or(true, |bytes| is_clean(&bytes));
        }
        self.observed(
            clean,
            format_args!(
                "no CV text is in the {} blocks, the {} log lines or the data folder",
                tip + 1,
                log.lines().count()
            ),
        )
    }

    fn observed(&self, holds: bool, what: impl Display) -> anyhow::Result<()> {
        ensure!(holds, "this did not hold: {what}");
        self.say(what);
        Ok(())
    }

    fn say(&self, what: impl Display) {
        if self.json { eprintln!("ok  {what}") } else { output::line(format_args!("ok  {what}")) }
    }

    async fn until<T>(&self, id: TaskId, found: impl Fn(&Task) -> Option<T>) -> anyhow::Result<T> {
        let poll = async {
            loop {
                let task = self.task(id)?;
                if let Some(found) = found(&task) {
                    return Ok(found);
                }
                if let Some(failure) = task.parked {
                    return Err(anyhow::Error::from(failure).context("the task was parked"));
                }
                ensure!(task.state != State::Anchored, "the task ended before the demo could follow it");
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        tokio::time::timeout(STEP_LIMIT, poll)
            .await
            .with_context(|| format!("the host is stuck: {}", self.last_failure()))?
    }

    fn task(&self, id: TaskId) -> anyhow::Result<Task> {
        self.host.context.journal.task(id)?.context("the journal does not hold the task")
    }

    fn engine(&self) -> Option<EngineHealth> {
        self.host.context.health.read(|health| health.engines.values().next().cloned())
    }

    fn last_failure(&self) -> String {
        self.host
            .context
            .health
            .read(|health| health.actors.values().find_map(|actor| actor.last_failure.clone()))
            .unwrap_or_default()
    }
}
