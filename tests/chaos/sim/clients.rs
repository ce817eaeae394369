//! Our real client in the simulation. It reaches the real front without a socket, and the checker sees every answer.
//! A crash ends it too, and the next life runs it again on the same `--out` folder.

use std::{
    fmt,
    ops::RangeInclusive,
    pin::pin,
    sync::{Arc, LazyLock},
};

use async_trait::async_trait;
use axum::{body::to_bytes, extract::Request, response::Response};
use futures_util::StreamExt;
use mbongo_worker::{
    chain::{Block, Chain, ChainError, Key, Network, Refusal, Transaction},
    client::{
        Client, ClientError, FrontClient, Outcome, Oversize, Terms, Transport,
        batch::{Batch, Earlier},
        manifest::{Entry, FORMAT, Folder},
        sources::Source,
    },
    front::Routes,
    ids::{Address, Hash, Sha256, TaskId},
    protocol::{ErrorCode, State, Status, Watch},
};
use tokio::time::sleep;

use super::{
    Life, SECOND, Sim,
    world::{Shared, Trouble},
};

/// Made once, since that loads the system's certificates. Its own HTTP client is never used.
static FRONT_CLIENT: LazyLock<FrontClient> =
    LazyLock::new(|| FrontClient::new("http://127.0.0.1:0", Key::dev_funder(), Vec::new()).unwrap());

struct Wire {
    routes: Arc<Routes>,
    world: Shared,
}

impl fmt::Debug for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Wire")
    }
}

#[async_trait]
impl Transport for Wire {
    async fn carry(&self, sent: reqwest::Request) -> anyhow::Result<reqwest::Response> {
        self.world.io("front").await;
        let body = sent.body().and_then(reqwest::Body::as_bytes).unwrap_or_default().to_vec();
        let mut request = Request::new(body.into());
        *request.method_mut() = sent.method().clone();
        *request.uri_mut() = sent.url().as_str().parse()?;
        *request.headers_mut() = sent.headers().clone();

        let (head, body) = self.routes.answer(request).await.into_parts();
        let body = to_bytes(body, usize::MAX).await?;
        if let Ok(status) = serde_json::from_slice::<Status>(&body) {
            let world = &mut *self.world.lock();
            world.checker.verdicts.told(&status);
            let text = world.texts.iter().find(|(_, id)| **id == status.task_id).unwrap().0;
            if status.state != State::NotRegistered {
                world.checker.acknowledged(status.task_id, text);
            }
        }
        anyhow::ensure!(!self.world.has(Trouble::FrontRepliesLost), "simulated");
        Ok(Response::from_parts(head, body).into())
    }
}

pub fn front_client(routes: Arc<Routes>, world: Shared) -> FrontClient {
    FRONT_CLIENT.clone().through(Arc::new(Wire { routes, world }))
}

/// The node as clients reach it. It may lag when the host's does not.
struct ClientsNode(Shared);

impl ClientsNode {
    fn tip(&self) -> u64 {
        self.0.visible_tip(self.0.has(Trouble::ClientsNodeLags))
    }
}

#[async_trait]
impl Chain for ClientsNode {
    async fn height(&self) -> Result<u64, ChainError> {
        self.0.reach_node("client").await.map(|()| self.tip())
    }

    async fn blocks(&self, heights: RangeInclusive<u64>) -> Result<Vec<Block>, ChainError> {
        self.0.reach_node("client").await?;
        self.0.blocks_below(self.tip(), heights)
    }

    async fn nonce(&self, account: Address) -> Result<Option<u64>, ChainError> {
        self.0.reach_node("client").await?;
        Ok(self.0.lock().ledger.account(account).map(|account| account.nonce))
    }

    async fn submit(&self, transactions: &[Transaction]) -> Result<Vec<Result<Hash, Refusal>>, ChainError> {
        self.0.reach_node("client").await?;
        self.0.admit(transactions).await
    }
}

impl Sim {
    fn out_folder(&self, id: TaskId) -> Folder {
        Folder::at(self.files.path().join(id.to_string()))
    }
}

impl Life {
    /// Starts `submit --wait --out` for this text. Its manifest is written here, so that the salt is not a random one.
    pub fn start_client(&self, text: &str) -> TaskId {
        let task = self.sim.task_for(text);
        let entry = Entry {
            format: FORMAT,
            task_id: task.id(),
            path: task.id().to_string(),
            content_sha256: Sha256::of(text.as_bytes()),
            input_commitment: task.input_commitment,
            salt: Hash(task.salt),
            job_spec: self.sim.profile.job.digest,
            submitter: task.submitter,
            executor: task.executor,
            ..Entry::default()
        };
        self.sim.out_folder(task.id()).lock().unwrap().append(&[entry]).unwrap();
        self.sim.world.lock().clients.insert(text.to_owned(), None);
        tokio::task::spawn_local(self.clone().run_client(text.to_owned()));
        task.id()
    }

    pub(super) fn resume_clients(&self) {
        for (text, _) in self.sim.world.lock().clients.iter().filter(|(_, outcome)| outcome.is_none()) {
            tokio::task::spawn_local(self.clone().run_client(text.clone()));
        }
    }

    pub async fn connect(&self) -> Result<Client, ClientError> {
        Client::connect(self.front.clone(), Arc::new(ClientsNode(self.sim.world.clone())), Network::V04).await
    }

    /// Runs the command until it gives an outcome. Between runs, only a wait that took too long may have ended it.
    async fn run_client(self, text: String) {
        let id = self.sim.world.lock().texts[&text];
        loop {
            if let Ok(client) = self.connect().await {
                let ended = self.submit_and_wait(&client, id, &text).await;
                let world = &mut *self.sim.world.lock();
                match ended {
                    Ok(outcome) => {
                        world.checker.verdicts.concluded(id, outcome);
                        world.clients.insert(text, Some(outcome));
                        return;
                    }
                    Err(ClientError::NeverIncluded(_) | ClientError::Absent(_)) => {}
                    Err(error) if error.code() == Some(ErrorCode::TaskNotOnChain) => {}
                    Err(error) => world.checker.client_stopped(id, &error.to_string()),
                }
                world.client_reruns += 1;
            }
            sleep(5 * SECOND).await;
        }
    }

    async fn submit_and_wait(&self, client: &Client, id: TaskId, text: &str) -> Result<Outcome, ClientError> {
        let terms = Terms::new(self.context.key.address(), self.sim.profile.clone());
        let input = terms.input(text, Oversize::Refuse).unwrap();
        let source =
            Source { path: id.to_string().into(), content_sha256: Sha256::of(text.as_bytes()), encoding: None, input };
        let folder = self.sim.out_folder(id);
        let batch = Batch {
            client,
            terms: &terms,
            folder: &folder,
            earlier: Earlier::Resume,
            demands: &Default::default(),
            forgotten: &Default::default(),
            wait: true,
        };
        let items = batch.plan(vec![source])?;
        assert_eq!(items[0].entry.task_id, id);
        let (item, ended) = pin!(batch.run(items, 1)).next().await.unwrap();
        ended.map(|()| item.outcome())
    }

    /// Waits for the outcome of the task's client.
    pub async fn outcome(&self, id: TaskId) -> Outcome {
        let outcome = || {
            let world = self.sim.world.lock();
            world.clients.iter().find(|(text, _)| world.texts[*text] == id).and_then(|(_, outcome)| *outcome)
        };
        assert!(self.wait(|| outcome().is_some()).await, "{}", self.sim.world.lock().log);
        outcome().unwrap()
    }

    pub async fn status(&self, id: TaskId) -> Result<Status, ClientError> {
        self.front.status(id, Watch::default()).await
    }
}
