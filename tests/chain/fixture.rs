//! A devnet that makes blocks on request, with a submitter and an executor who have accounts.

use std::time::Duration;

use mbongo_worker::{
    chain::{Chain, ComputeTask, Genesis, Key, Network, NodeClient, Payload, Receipt, Refusal, Transaction},
    devnet::{Devnet, Options},
    ids::{Commitment, Hash},
};
use serde_json::{Value, json};

pub fn eras() -> [Network; 2] {
    [Network::V04, Genesis::dev().into()]
}

pub fn submitter() -> Key {
    Key::from_seed([1; 32])
}

pub fn executor() -> Key {
    Key::from_seed([2; 32])
}

pub fn stranger() -> Key {
    Key::from_seed([3; 32])
}

pub fn task(salt: u8) -> ComputeTask {
    ComputeTask {
        version: ComputeTask::VERSION,
        submitter: submitter().address(),
        executor: executor().address(),
        salt: [salt; 32],
        input_commitment: Commitment([7; 32]),
        execution_spec: b"spec".to_vec(),
    }
}

pub fn receipt(task: &ComputeTask) -> Receipt {
    Receipt::signed(&executor(), task.id(), task.input_commitment, Commitment([8; 32]))
}

pub fn manual(network: &Network) -> Options {
    Options { network: network.clone(), block_time: Duration::ZERO, ..Options::default() }
}

pub fn web() -> reqwest::Client {
    mbongo_worker::http::direct().build().unwrap()
}

pub struct Net {
    pub devnet: Devnet,
    pub client: NodeClient,
    pub network: Network,
    pub web: reqwest::Client,
}

impl Net {
    /// At height 1, with 100 coins in each of the two accounts.
    pub async fn start(network: Network) -> Self {
        Self::start_with(manual(&network)).await
    }

    pub async fn start_with(options: Options) -> Self {
        let network = options.network.clone();
        let devnet = Devnet::start(options).await.unwrap();
        let net = Self { client: devnet.client().unwrap(), devnet, network, web: web() };
        let fund = |nonce, key: Key| Transaction::transfer(&Key::dev_funder(), &net.network, nonce, key.address(), 100);
        net.include(&[fund(0, submitter()), fund(1, executor())]).await;
        net
    }

    pub fn pay(&self, nonce: u64, amount: u128) -> Transaction {
        Transaction::transfer(&submitter(), &self.network, nonce, stranger().address(), amount)
    }

    pub fn register(&self, nonce: u64, task: ComputeTask) -> Transaction {
        Transaction::signed(&submitter(), &self.network, nonce, Payload::ComputeTask(task))
    }

    pub fn anchor(&self, nonce: u64, receipt: Receipt) -> Transaction {
        Transaction::signed(&executor(), &self.network, nonce, Payload::AnchorReceipt(receipt))
    }

    pub async fn submit(&self, transaction: &Transaction) -> Result<Hash, Refusal> {
        self.client.submit(std::slice::from_ref(transaction)).await.unwrap().remove(0)
    }

    pub async fn admit(&self, transactions: &[Transaction]) {
        let hashes: Vec<_> = transactions.iter().map(|transaction| Ok(transaction.hash())).collect();
        assert_eq!(self.client.submit(transactions).await.unwrap(), hashes);
    }

    pub async fn include(&self, transactions: &[Transaction]) {
        self.admit(transactions).await;
        self.devnet.produce_block().unwrap();
    }

    pub async fn post(&self, body: &Value) -> (u16, Value) {
        let response = self.web.post(&self.devnet.rpc_url).json(body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn call(&self, method: &str, params: Value) -> (u16, Value) {
        self.post(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).await
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        let response = self.web.get(format!("{}{path}", self.devnet.rest_url)).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }
}
