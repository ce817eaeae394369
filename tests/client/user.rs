//! Someone with an empty home folder who runs the real binary.

use std::{fs, path::PathBuf, process::Stdio};

use mbongo_worker::{
    chain::{Chain, Key, Transaction},
    devnet::Devnet,
    files,
    ids::TaskId,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::support::{PATIENCE, TestHost};

/// Nothing can listen on port 0.
pub const NOWHERE: &str = "http://127.0.0.1:0";

pub struct User {
    home: TempDir,
    /// Empty if none is configured.
    pub front_url: String,
    pub rpc_url: String,
    rest_url: String,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl User {
    pub fn offline() -> Self {
        let [front_url, rpc_url, rest_url] = [NOWHERE; 3].map(String::from);
        Self { home: TempDir::new().unwrap(), front_url, rpc_url, rest_url }
    }

    pub fn at(front_url: &str, devnet: &Devnet) -> Self {
        let (rpc_url, rest_url) = (devnet.rpc_url.clone(), devnet.rest_url.clone());
        Self { front_url: front_url.into(), rpc_url, rest_url, ..Self::offline() }
    }

    pub fn of(host: &TestHost) -> Self {
        Self::at(host.front_url(), &host.devnet)
    }

    /// Goes over to the other's host and chain.
    pub fn move_to(&mut self, other: &Self) {
        self.front_url.clone_from(&other.front_url);
        self.rpc_url.clone_from(&other.rpc_url);
        self.rest_url.clone_from(&other.rest_url);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn key(&self) -> Key {
        fs::create_dir_all(self.path("data")).unwrap();
        Key::from_seed(files::read_or_create_key(&self.path("data/client.key")).unwrap())
    }

    pub fn spawn(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
        command.args(line.split(' ')).current_dir(self.home.path()).env_clear().env("HOME", self.home.path());
        let (front, rpc, rest) = (&*self.front_url, &*self.rpc_url, &*self.rest_url);
        let settings = [
            ("DATA_DIR", "data"),
            ("FRONT_URL", front),
            ("RPC_URL", rpc),
            ("REST_URL", rest),
            ("GITHUB_MIRROR", front),
        ];
        let given = settings.into_iter().filter(|(_, value)| !value.is_empty());
        command.envs(given.map(|(name, value)| (format!("MBONGO_WORKER_{name}"), value)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
    }

    pub async fn run(&self, line: &str) -> Ran {
        tokio::time::timeout(PATIENCE, finish(self.spawn(line))).await.expect(line)
    }
}

pub async fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stdout.contains(words) || self.stderr.contains(words), "no `{words}` in {self:#?}");
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        self.lines()[0][name].as_str().unwrap_or_else(|| panic!("no {name} in {self:#?}")).into()
    }
}

pub async fn transactions(chain: &dyn Chain) -> Vec<(u64, Transaction)> {
    let blocks = chain.blocks(0..=chain.height().await.unwrap()).await.unwrap();
    let of = |block: &mbongo_worker::chain::Block| {
        block.transactions().iter().map(|transaction| (block.header.height, transaction.clone())).collect::<Vec<_>>()
    };
    blocks.iter().flat_map(of).collect()
}

pub async fn tasks_on(chain: &dyn Chain) -> Vec<TaskId> {
    transactions(chain).await.iter().filter_map(|(_, transaction)| Some(transaction.task()?.id())).collect()
}
