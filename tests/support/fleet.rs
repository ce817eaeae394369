//! A real `nats-server`, and fleet nodes with scripted engines that can be killed or frozen.

use std::{
    sync::{Arc, mpsc},
    thread,
};

use mbongo_worker::{
    actors::EngineSettings,
    contract::Failure,
    fleet::{Link, LinkOptions, Node},
    profile::Profile,
    vault::SealKey,
};
use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::{
    process::Command,
    runtime::{Builder, Handle},
    sync::oneshot,
};

use super::{
    Config, Scripted, TestHost,
    process::{Log, Process},
};

pub const FLEET_KEY: [u8; 32] = [3; 32];

pub fn stream_name() -> String {
    format!("mbongo-{:.16}", SealKey::new(FLEET_KEY).fingerprint())
}

pub struct Broker {
    /// As `127.0.0.1:port`.
    pub address: String,
    flags: Vec<String>,
    process: Option<Process>,
    folder: TempDir,
}

impl Broker {
    pub async fn start(flags: &[&str]) -> Self {
        let flags = flags.iter().map(ToString::to_string).collect();
        let mut broker = Self { address: "127.0.0.1:-1".into(), flags, process: None, folder: TempDir::new().unwrap() };
        broker.restart().await;
        broker
    }

    pub async fn end(&mut self, with: Signal) {
        self.process.take().unwrap().end(with).await;
    }

    pub async fn restart(&mut self) {
        let (mut command, log) = (Command::new("nats-server"), Log::quiet());
        command
            .args(["-js", "-a", "127.0.0.1", "-p", self.address.rsplit(':').next().unwrap(), "-sd"])
            .arg(self.folder.path());
        self.process = Some(Process::spawn(command.args(&self.flags), &log));
        self.address = log.wait(0, "Listening for client connections on").await.rsplit(' ').next().unwrap().to_owned();
        log.wait(0, "Server is ready").await;
    }
}

/// A coordinator with no engine of its own.
pub async fn coordinator(url: &str) -> TestHost {
    let engines = EngineSettings { engines: 0, ..EngineSettings::default() };
    TestHost::with(Config { engines, fleet: Some(link(url).await), ..Config::default() }).await
}

pub async fn link(url: &str) -> Link {
    Link::connect(&LinkOptions { url: url.into(), ..LinkOptions::default() }, SealKey::new(FLEET_KEY)).await.unwrap()
}

/// A node on a thread of its own. Dropping it kills it: no farewell reaches the broker.
pub struct TestNode {
    pub engine: Scripted,
    /// Why the node gave up, if it does.
    pub mismatch: oneshot::Receiver<Failure>,
    runtime: Handle,
    stop: oneshot::Sender<()>,
}

impl TestNode {
    pub fn start(url: &str, name: &str, profile: Profile, engine: Scripted) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let ((stop, stopped), (tell, mismatch)) = (oneshot::channel(), oneshot::channel());
        let (url, name) = (url.to_owned(), name.parse().unwrap());
        let node = Self { engine: engine.clone(), mismatch, runtime: runtime.handle().clone(), stop };
        thread::spawn(move || {
            let _killed = runtime.block_on(async {
                let node =
                    Node::start(link(&url).await, name, Arc::new(engine), [profile].into(), EngineSettings::default());
                let report = async {
                    let _ = tell.send(node.report().await);
                    std::future::pending().await
                };
                let asked = tokio::select! {
                    asked = stopped => asked.is_ok(),
                    never = report => never,
                };
                if asked {
                    node.stop().await
                } else {
                    return Some(node);
                }
                None
            });
            drop(runtime);
        });
        node
    }

    pub fn stop(self) {
        self.stop.send(()).unwrap();
    }

    /// Blocks the node's only thread until the returned value drops.
    pub fn freeze(&self) -> mpsc::Sender<()> {
        let (thaw, frozen) = mpsc::channel();
        self.runtime.spawn(async move { frozen.recv() });
        thaw
    }
}
