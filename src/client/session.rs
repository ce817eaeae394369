//! The steps of one task, in order: upload, commit, register, wait, verify. Each is safe to repeat and
//! waits out a host or node that is down or busy, so a caller who has a deadline must apply it.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::{
    ClientError, Evidence, Fetched, FrontClient, Input, Report, Result, Terms,
    locate::{Hints, locate},
};
use crate::{
    chain::{Chain, ChainError, ComputeTask, Network, Payload, Refusal, Transaction, check_network},
    ids::{Address, ObjectRef, TaskId},
    protocol::{CLOCK_SKEW_S, ErrorCode, MAX_WAIT_S, State, Status, Watch},
};

/// How long a task may take to reach a block, and then the host. Mbongo's client allows the same.
const INCLUSION_TIMEOUT: Duration = Duration::from_secs(180);
/// A host refuses what is dated before its machine booted, and a clock may be slow by the whole allowed skew.
const STALE_TIMEOUT: Duration = Duration::from_secs(CLOCK_SKEW_S + 1);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const WARNING_INTERVAL: Duration = Duration::from_secs(15);
/// Each needs another restart of the host, or an expiry, between an upload and its registration.
const MAX_UPLOADS: usize = 20;
/// Another process may send with the same key.
const MAX_NONCE_RACES: usize = 8;

pub struct Client {
    pub front: FrontClient,
    pub chain: Arc<dyn Chain>,
    network: Network,
    /// Held while sending, because a node takes one sender's nonces only in order.
    next_nonce: Mutex<u64>,
    next_warning: Mutex<Instant>,
}

impl Client {
    /// Fails unless the node answers, is on `network` and has the key's account.
    pub async fn connect(front: FrontClient, chain: Arc<dyn Chain>, network: Network) -> Result<Self> {
        check_network(&*chain, &network).await?;
        let address = front.key().address();
        let nonce = chain.nonce(address).await?.ok_or(ClientError::NoAccount(address))?;
        Ok(Self { front, chain, network, next_nonce: nonce.into(), next_warning: Instant::now().into() })
    }

    pub fn address(&self) -> Address {
        self.front.key().address()
    }

    pub async fn upload(&self, task: TaskId, input: &Input) -> Result<ObjectRef> {
        self.patiently(|| self.front.upload(task, input)).await
    }

    /// Returns once a block holds the task. The node says so when it is sent the task again, so no
    /// block is scanned, and a node that lost its pool gets the task back.
    pub async fn commit(&self, task: &ComputeTask) -> Result<()> {
        let (mut sent, mut backoff) = (None, Backoff::default());
        while backoff.slept < INCLUSION_TIMEOUT {
            match self.patiently(|| self.send(task, sent.as_ref())).await? {
                Ok(transaction) => sent = Some(transaction),
                Err(Refusal::AlreadyRegistered) => return Ok(()),
                Err(Refusal::TaskPending | Refusal::TooManyPending | Refusal::MempoolFull { .. }) => {}
                Err(Refusal::InvalidNonce { .. }) => sent = None,
                Err(Refusal::InsufficientBalance) => return Err(ClientError::NoAccount(self.address())),
                Err(refusal) => return Err(ClientError::NodeRefused(refusal)),
            }
            backoff.pause().await;
        }
        Err(ClientError::NeverIncluded(INCLUSION_TIMEOUT))
    }

    /// Sends `again` unchanged while its nonce holds, or else the task under the nonce that the node expects.
    async fn send(&self, task: &ComputeTask, again: Option<&Transaction>) -> Result<Result<Transaction, Refusal>> {
        let mut next_nonce = self.next_nonce.lock().await;
        let sign =
            |nonce| Transaction::signed(self.front.key(), &self.network, nonce, Payload::ComputeTask(task.clone()));
        let mut transaction = again.cloned().unwrap_or_else(|| sign(*next_nonce));
        for _ in 0..MAX_NONCE_RACES {
            let answer = self.chain.submit(std::slice::from_ref(&transaction)).await?.pop();
            match answer.ok_or_else(|| ChainError::BadAnswer("no answer to a transaction".into()))? {
                Err(Refusal::InvalidNonce { expected }) => (*next_nonce, transaction) = (expected, sign(expected)),
                Err(refusal) => return Ok(Err(refusal)),
                Ok(_) => {
                    *next_nonce = transaction.nonce.saturating_add(1).max(*next_nonce);
                    return Ok(Ok(transaction));
                }
            }
        }
        Ok(Err(Refusal::InvalidNonce { expected: *next_nonce }))
    }

    /// Waits for the host to see the block that holds the task.
    pub async fn register(&self, task: &ComputeTask, upload: ObjectRef) -> Result<Status> {
        let mut backoff = Backoff::default();
        loop {
            let answer = self.patiently(|| self.front.register(task.id(), upload, task.executor)).await;
            if code(&answer) != Some(ErrorCode::TaskNotOnChain) || backoff.slept > INCLUSION_TIMEOUT {
                return answer;
            }
            backoff.pause().await;
        }
    }

    /// Upload, commit and register, as far as they are still needed.
    pub async fn deliver(&self, task: &ComputeTask, input: &Input) -> Result<Status> {
        use ErrorCode::{InputNotUploaded, ObjectRefMismatch, TaskAlreadyRegistered};
        for _ in 0..MAX_UPLOADS {
            if let Some(status) = self.known_status(task.id(), Watch::default()).await? {
                return Ok(status);
            }
            let answer = async {
                let upload = self.upload(task.id(), input).await?;
                self.commit(task).await?;
                self.register(task, upload).await
            };
            let answer = answer.await;
            if !matches!(code(&answer), Some(InputNotUploaded | ObjectRefMismatch | TaskAlreadyRegistered)) {
                return answer;
            }
        }
        Err(ClientError::BadAnswer(format!("it lost the upload {MAX_UPLOADS} times")))
    }

    /// As [`Self::deliver`], for a task that the host once had. `None` if it has dropped it from its history.
    pub async fn redeliver(&self, task: &ComputeTask, input: &Input) -> Result<Option<Status>> {
        if let Some(status) = self.known_status(task.id(), Watch::default()).await? {
            return Ok(Some(status));
        }
        // A host catches up with the chain before it refuses a registration, even one without an upload.
        let answer = self.patiently(|| self.front.register(task.id(), ObjectRef::default(), task.executor)).await;
        if code(&answer) == Some(ErrorCode::TaskNotOnChain) {
            return Ok(None);
        }
        self.deliver(task, input).await.map(Some)
    }

    /// The status of a task whose input the host has. Nothing is uploaded.
    pub async fn held(&self, task: &ComputeTask) -> Result<Option<Status>> {
        self.known_status(task.id(), Watch::default()).await
    }

    /// Follows a delivered task to its last status. A host that has forgotten it gets it again.
    pub async fn wait(&self, task: &ComputeTask, input: &Input, mut status: Status) -> Result<Status> {
        let mut backoff = Backoff::default();
        while !status.is_final() {
            let watch = Watch { wait: status.version.map(|_| MAX_WAIT_S), after: status.version };
            status = match self.known_status(task.id(), watch).await {
                Ok(Some(status)) => status,
                Ok(None) => self.deliver(task, input).await?,
                // As in Mbongo's client, no error ends a wait.
                Err(error) => {
                    self.warn(&error).await;
                    status
                }
            };
            if !status.is_final() && status.version == watch.after {
                backoff.pause().await;
            }
        }
        Ok(status)
    }

    /// `None` while the host still needs the task's input.
    async fn known_status(&self, task: TaskId, watch: Watch) -> Result<Option<Status>> {
        let answer = self.patiently(|| self.front.status(task, watch)).await;
        if code(&answer) == Some(ErrorCode::TaskNotFound) {
            return Ok(None);
        }
        Ok(Some(answer?).filter(|status| status.state != State::NotRegistered || status.is_final()))
    }

    /// Checks the result of a task that has a receipt. `status` only says which blocks to read first.
    pub async fn verify(&self, terms: &Terms, task: TaskId, input: &Input, status: &Status) -> Result<Report> {
        let result = match self.patiently(|| self.front.result(task)).await {
            // Mbongo's front loses its results when it restarts.
            answer if code(&answer) == Some(ErrorCode::TaskNotRegistered) => Fetched::Expired,
            answer => Fetched::from_answer(answer)?,
        };
        self.assess(terms, task, input, status.into(), result).await
    }

    /// Checks a result that is at hand, without the host.
    pub async fn assess(
        &self,
        terms: &Terms,
        task: TaskId,
        input: &Input,
        hints: Hints,
        result: Fetched,
    ) -> Result<Report> {
        let on_chain = self.patiently(|| locate(&*self.chain, task, hints)).await?;
        let (executor, profile) = (Some(terms.executor), terms.profile.as_ref());
        Ok(Evidence { on_chain, result, executor, wanted: &[], profile, input: Some(&input.text) }.assess())
    }

    async fn patiently<T, F: Future<Output = Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        let (mut backoff, mut stale_since) = (Backoff::default(), None);
        let mut may_pass = |error: &ClientError| match error.code() {
            Some(ErrorCode::AuthStale) => stale_since.get_or_insert_with(Instant::now).elapsed() < STALE_TIMEOUT,
            _ => error.is_transient(),
        };
        loop {
            let error = match call().await {
                Err(error) if may_pass(&error) => error,
                answer => return answer,
            };
            self.warn(&error).await;
            if let ClientError::Refused { retry_after: Some(asked), .. } = error {
                sleep(asked.min(LONGEST_RETRY_AFTER)).await;
            }
            backoff.pause().await;
        }
    }

    /// Every task of a batch meets the same outage, and one of them reports it.
    async fn warn(&self, error: &ClientError) {
        let mut next = self.next_warning.lock().await;
        if *next <= Instant::now() && error.code() != Some(ErrorCode::RateLimited) {
            *next = Instant::now() + WARNING_INTERVAL;
            tracing::warn!("still trying: {error}");
        }
    }
}

fn code<T>(answer: &Result<T>) -> Option<ErrorCode> {
    answer.as_ref().err()?.code()
}

/// Pauses that grow. Their sum leaves out the time that a peer was down, which a deadline would count.
#[derive(Default)]
struct Backoff {
    slept: Duration,
}

impl Backoff {
    async fn pause(&mut self) {
        let pause = (self.slept / 3).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        sleep(pause).await;
        self.slept += pause;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::{Key, NodeClient};

    /// A call that is refused as stale for so long.
    async fn stale_for(seconds: u64) -> Result<()> {
        let unused = "http://127.0.0.1:0";
        let client = Client {
            front: FrontClient::new(unused, Key::dev_funder(), Vec::new())?,
            chain: Arc::new(NodeClient::new(unused, unused)?),
            network: Network::V04,
            next_nonce: 0.into(),
            next_warning: Instant::now().into(),
        };
        let (code, signer, start) = (ErrorCode::AuthStale, client.address(), Instant::now());
        let stale =
            || ClientError::Refused { code: code.to_string(), status: code.status(), retry_after: None, signer };
        client.patiently(|| async { if start.elapsed().as_secs() < seconds { Err(stale()) } else { Ok(()) } }).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_clock_is_waited_out_after_a_reboot_and_a_wrong_one_is_named() {
        stale_for(CLOCK_SKEW_S).await.unwrap();
        assert!(stale_for(CLOCK_SKEW_S + 5).await.unwrap_err().to_string().contains("clock"));
    }
}
