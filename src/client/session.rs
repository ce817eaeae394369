//! The steps of one task, in order: upload, commit, register, wait, verify. Each is safe to repeat and
//! waits out a host or node that is down or busy, so a caller who has a deadline must apply it.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    ClientError, Demands, Evidence, Fetched, FrontClient, Input, Report, Result, Submitted, Terms,
    commit::{Committer, INCLUSION_TIMEOUT},
    locate::{Hints, await_blocks, locate},
    manifest::{Forgotten, Mark},
    patience::{Patience, Pauses},
};
use crate::{
    chain::{Chain, ComputeTask, Network, check_network},
    ids::{Address, ObjectRef, TaskId},
    protocol::{ErrorCode, MAX_WAIT_S, State, Status, Watch},
};

/// Each needs another restart of the host, or an expiry, between an upload and its registration.
const MAX_UPLOADS: usize = 20;
/// How long a host may disagree with the client's node before either is asked whether a block was lost.
const LOSS_CHECK_INTERVAL: Duration = Duration::from_secs(10);

pub struct Client {
    pub front: FrontClient,
    pub chain: Arc<dyn Chain>,
    committer: Committer,
    patience: Patience,
    forgotten: Forgotten,
}

impl Client {
    /// Fails unless the node answers, is on `network` and has the key's account.
    pub async fn connect(front: FrontClient, chain: Arc<dyn Chain>, network: Network) -> Result<Self> {
        check_network(&*chain, &network).await?;
        let address = front.key().address();
        let nonce = chain.nonce(address).await?.ok_or(ClientError::NoAccount(address))?;
        let committer = Committer::new(chain.clone(), network, front.key().clone(), nonce);
        Ok(Self { front, chain, committer, patience: Patience::default(), forgotten: Forgotten::default() })
    }

    /// The same client, which uploads no text that has one of these marks.
    pub fn heeding(self, forgotten: Forgotten) -> Self {
        Self { forgotten, ..self }
    }

    pub fn address(&self) -> Address {
        self.front.key().address()
    }

    /// Each try looks for the mark, since a file may be forgotten while the host is down.
    pub async fn upload(&self, task: TaskId, input: &Input) -> Result<ObjectRef> {
        let upload = || async {
            if self.forgotten.has(Mark::of_input(input.commitment()))? {
                return Err(ClientError::Forgotten);
            }
            self.front.upload(task, input).await
        };
        self.patiently(upload).await
    }

    /// Returns once a block holds the task, with its height.
    pub async fn commit(&self, task: &ComputeTask) -> Result<u64> {
        self.committer.commit(task, &self.patience).await
    }

    /// Waits for the host to see the block that holds the task, and sends the task again if the chain loses that block.
    pub async fn register(&self, task: &ComputeTask, upload: ObjectRef) -> Result<Status> {
        let mut pauses = Pauses::default();
        let mut check_after = LOSS_CHECK_INTERVAL;
        let mut waited = Duration::ZERO;
        let mut known_height = None;
        loop {
            let answer = self.patiently(|| self.front.register(task.id(), upload, task.executor)).await;
            if code(&answer) != Some(ErrorCode::TaskNotOnChain) || waited > INCLUSION_TIMEOUT {
                return answer;
            }
            waited += pauses.take().await;
            if pauses.slept >= check_after {
                check_after += LOSS_CHECK_INTERVAL;
                let height = self.commit(task).await?;
                if known_height.replace(height) != Some(height) {
                    waited = Duration::ZERO;
                }
            }
        }
    }

    /// Upload, commit and register, as far as they are still needed.
    pub async fn deliver(&self, task: &ComputeTask, input: &Input) -> Result<Status> {
        use ErrorCode::{InputNotUploaded, ObjectRefMismatch, TaskAlreadyRegistered};
        for _ in 0..MAX_UPLOADS {
            let status = self.status(task, Watch::default()).await?;
            let is_on_chain = status.is_some();
            if let Some(status) = status.filter(has_input) {
                return Ok(status);
            }
            let answer = async {
                let upload = self.upload(task.id(), input).await?;
                if !is_on_chain {
                    self.commit(task).await?;
                }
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
        if let Some(status) = self.held(task).await? {
            return Ok(Some(status));
        }
        if self.has_dropped(task).await? {
            return Ok(None);
        }
        self.deliver(task, input).await.map(Some)
    }

    /// Whether a task that the host once had, and does not hold, has left its history.
    pub async fn has_dropped(&self, task: &ComputeTask) -> Result<bool> {
        // A host catches up with the chain before it refuses a registration, even one without an upload.
        let answer = self.patiently(|| self.front.register(task.id(), ObjectRef::default(), task.executor)).await;
        Ok(code(&answer) == Some(ErrorCode::TaskNotOnChain))
    }

    /// The status of a task whose input the host has. Nothing is uploaded.
    pub async fn held(&self, task: &ComputeTask) -> Result<Option<Status>> {
        Ok(self.status(task, Watch::default()).await?.filter(has_input))
    }

    /// Follows a delivered task to its last status. A host that has forgotten it gets it again.
    pub async fn wait(&self, task: &ComputeTask, input: &Input, mut status: Status) -> Result<Status> {
        let mut pauses = Pauses::default();
        while !status.is_final() {
            let watch = Watch { wait: status.version.map(|_| MAX_WAIT_S), after: status.version };
            if let Some(blocks) = status.node_behind {
                self.patience.warn(&ClientError::HostBehind(blocks)).await;
            }
            // A host that waits for the chain to hold the task again has nothing more to say until then.
            let watch = if status.is_off_chain() { Watch::default() } else { watch };
            status = match self.status(task, watch).await {
                Ok(Some(status)) if has_input(&status) => status,
                Ok(_) => self.deliver(task, input).await?,
                Err(error) if error.bars_every_call() => return Err(error),
                // As in Mbongo's client, no other error ends a wait.
                Err(error) => {
                    self.patience.warn(&error).await;
                    status
                }
            };
            if !status.is_final() && (status.version == watch.after || status.is_off_chain()) {
                pauses.take().await;
            }
        }
        Ok(status)
    }

    /// `None` if the host does not know the task. One that the chain has lost is sent to the node again.
    async fn status(&self, task: &ComputeTask, watch: Watch) -> Result<Option<Status>> {
        let answer = self.patiently(|| self.front.status(task.id(), watch)).await;
        if code(&answer) == Some(ErrorCode::TaskNotFound) {
            return Ok(None);
        }
        let status = answer?;
        if status.is_off_chain() {
            self.commit(task).await?;
        }
        Ok(Some(status))
    }

    /// Follows a delivered task to its last status, and checks its result unless the host gave up.
    pub async fn collect(
        &self,
        terms: &Terms,
        task: &ComputeTask,
        input: &Input,
        mut status: Status,
        was_flagged: bool,
    ) -> Result<(Status, Option<Report>)> {
        loop {
            status = self.wait(task, input, status).await?;
            if status.gave_up() {
                return Ok((status, None));
            }
            let verified = self.verify(terms, task.id(), input, &status, was_flagged).await;
            let is_behind = matches!(verified, Err(ClientError::NodeBehind { .. }));
            let lacks_receipt = match &verified {
                Ok(report) => report.receipt_height.is_none(),
                Err(error) => matches!(error, ClientError::Absent(_)),
            };
            if is_behind || lacks_receipt {
                // The chain may have lost the receipt's block. The host then takes its word back, and anchors again.
                sleep(LOSS_CHECK_INTERVAL).await;
                let told = status.version;
                status = self.deliver(task, input).await?;
                if is_behind || status.version != told {
                    continue;
                }
            }
            return Ok((status, Some(verified?)));
        }
    }

    /// Checks the result of a task that has a receipt. `status` only says which blocks to read first.
    pub async fn verify(
        &self,
        terms: &Terms,
        task: TaskId,
        input: &Input,
        status: &Status,
        was_flagged: bool,
    ) -> Result<Report> {
        let result = match self.patiently(|| self.front.result(task)).await {
            // Mbongo's front loses its results when it restarts.
            answer if code(&answer) == Some(ErrorCode::TaskNotRegistered) => Fetched::Expired,
            answer => Fetched::from_answer(answer)?,
        };
        self.assess(terms, task, input, status.into(), result, was_flagged).await
    }

    /// Checks a result that is at hand, without the host. `input` must come from the task's own file.
    /// `was_flagged` is the screen's earlier verdict, which stands if `input` is not the text that was sent.
    pub async fn assess(
        &self,
        terms: &Terms,
        task: TaskId,
        input: &Input,
        hints: Hints,
        result: Fetched,
        was_flagged: bool,
    ) -> Result<Report> {
        self.patiently(|| await_blocks(&*self.chain, hints, INCLUSION_TIMEOUT, &self.patience)).await?;
        let on_chain = self.patiently(|| locate(&*self.chain, task, hints)).await?;
        let demands = &Demands { executor: Some(terms.executor), ..Demands::default() };
        let input = if input.commitment() == on_chain.task.input_commitment {
            Submitted::Text(input.text.clone())
        } else {
            Submitted::SameFile { was_flagged }
        };
        Ok(Evidence { on_chain, result, demands, profile: terms.profile.as_ref(), input: Some(input) }.assess())
    }

    async fn patiently<T, F: Future<Output = Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        self.patience.retry(call).await
    }
}

fn has_input(status: &Status) -> bool {
    status.state != State::NotRegistered || status.is_final()
}

fn code<T>(answer: &Result<T>) -> Option<ErrorCode> {
    answer.as_ref().err()?.code()
}
