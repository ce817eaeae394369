//! Faults of a fleet, on a real `nats-server`. A spy on the broker hands the checker all that crosses it.

mod cluster;
mod readiness;
mod real_nodes;
mod relay;
mod soak;
mod tickets;

use std::{
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
use mbongo_worker::{
    contract::{Code, finish},
    fleet::{Link, LinkOptions},
    ids::TaskId,
    journal::{Event, Owner, Party, State, Task},
    profile::Profile,
    vault::SealKey,
};
use nix::sys::signal::Signal;
use tempfile::NamedTempFile;
use tokio::time::sleep;

use crate::{
    checker::{Checker, canary},
    evidence,
    support::{
        Act, Scripted, TestHost, answer_to, eventually,
        fleet::{Broker, FLEET_KEY, TestNode, coordinator},
        note_profile,
    },
};

const LOST: &str = "node lost: silent for 8s";
const SLOW: Act = Act::Answer(30, Duration::from_millis(100));

/// All that the hosts and nodes in this process log.
static LOG: LazyLock<NamedTempFile> = LazyLock::new(|| {
    let log = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_env_filter("mbongo_worker=debug")
        .with_writer(Mutex::new(log.reopen().unwrap()))
        .init();
    log
});

struct Fleet {
    broker: Broker,
    /// Between the coordinator and the broker.
    cable: relay::Relay,
    host: TestHost,
    checker: Checker,
    traffic: Arc<Mutex<Vec<u8>>>,
    submitted: usize,
}

async fn spy_on(broker: &Broker) -> Arc<Mutex<Vec<u8>>> {
    let (spy, traffic) = (async_nats::connect(&broker.address).await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (mut messages, seen) = (spy.subscribe(">").await.unwrap(), traffic.clone());
    spy.flush().await.unwrap();
    tokio::spawn(async move {
        while let Some(message) = messages.next().await {
            seen.lock().unwrap().extend(message.subject.as_bytes().iter().chain(&message.payload));
        }
    });
    traffic
}

impl Fleet {
    async fn start() -> Self {
        LazyLock::force(&LOG);
        let broker = Broker::start(&[]).await;
        let (traffic, cable) = (spy_on(&broker).await, relay::Relay::to(&broker.address).await);
        let host = coordinator(&cable.address).await;
        Self { broker, cable, host, checker: Checker::default(), traffic, submitted: 0 }
    }

    fn node(&self, name: &str, act: Act) -> TestNode {
        node_at(&self.broker.address, name, act)
    }

    async fn submit(&mut self) -> TaskId {
        let (text, profile) = (canary(self.submitted), note_profile());
        self.submitted += 1;
        let id = self.host.submit(&text).await;
        self.checker.acknowledged(id, &text);
        self.checker
            .expect_answer(&text, finish(&profile.job, answer_to(&profile, &text).as_bytes()).unwrap().commitment());
        id
    }

    /// Submits a task, and returns once this node is at work on it.
    async fn occupy(&mut self, node: &TestNode) -> TaskId {
        let id = self.submit().await;
        eventually("the node to begin", async || (node.engine.script().calls > 0).then_some(())).await;
        id
    }

    async fn assert_attempts(&self, id: TaskId, expected: &[(&str, &str)]) -> Task {
        let task = self.host.until(id, State::Anchored).await;
        let causes =
            task.attempts.iter().map(|attempt| attempt.failure.as_ref().map_or("ok", |failure| &failure.cause));
        let attempts: Vec<_> =
            task.attempts.iter().map(|attempt| attempt.engine.node.as_deref().unwrap()).zip(causes).collect();
        assert_eq!(attempts, expected);
        task
    }

    async fn judge(mut self) {
        self.host.stop().await;
        let log = std::fs::read_to_string(LOG.path()).unwrap();
        assert!(log.contains("attempt started"), "the log was not kept");
        let mut evidence = evidence::gather(&self.host.data_dir, &self.host.chain, &log).await;
        let traffic = self.traffic.lock().unwrap().clone();
        assert!(String::from_utf8_lossy(&traffic).contains(".desk"), "the spy saw nothing");
        evidence.public.push(("the broker's traffic".into(), traffic));
        self.checker.assert_holds(&evidence);
    }
}

fn node_at(url: &str, name: &str, act: Act) -> TestNode {
    let engine = Scripted::new(&note_profile());
    engine.on_text(move |_| act.clone());
    TestNode::start(url, name, note_profile(), engine)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn nodes_share_the_work_and_a_long_answer_keeps_its_lease() {
    let mut fleet = Fleet::start().await;
    let patient = fleet.node("patient", Act::Answer(12, Duration::from_secs(1)));
    let long = fleet.occupy(&patient).await;
    let _quick = fleet.node("quick", Act::INSTANT);
    for _ in 0..3 {
        let id = fleet.submit().await;
        fleet.assert_attempts(id, &[("quick", "ok")]).await;
    }
    fleet.assert_attempts(long, &[("patient", "ok")]).await;
    let engines = fleet.host.context().health.read(|health| health.engines.keys().cloned().collect::<Vec<_>>());
    assert_eq!(engines, ["patient/server-1", "quick/server-1"]);
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_killed_nodes_task_runs_elsewhere_and_a_stopped_nodes_spends_no_attempt() {
    let mut fleet = Fleet::start().await;
    let killed = fleet.node("killed", Act::Stall);
    let id = fleet.occupy(&killed).await;
    let stopped = fleet.node("stopped", Act::Stall);
    drop(killed);
    eventually("the second node", async || (stopped.engine.script().calls > 0).then_some(())).await;
    stopped.stop();
    let _last = fleet.node("last", Act::INSTANT);
    let task = fleet
        .assert_attempts(
            id,
            &[("killed", LOST), ("stopped", "interrupted: the node was asked to stop"), ("last", "ok")],
        )
        .await;
    assert_eq!(
        task.attempts.iter().map(|attempt| attempt.owner).collect::<Vec<_>>(),
        [Some(Owner::Attempt), Some(Owner::Host), None]
    );
    let loss = format!(r#"node killed lost: silent for 8s · task <a class="id" href="/tasks/{id}""#);
    readiness::until_shown(&fleet.host, "/events", &loss).await;
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_node_that_comes_back_with_a_stale_answer_is_ignored() {
    for cut_off in [false, true] {
        let mut fleet = Fleet::start().await;
        let relay = relay::Relay::to(&fleet.broker.address).await;
        let away = node_at(&relay.address, "away", SLOW);
        let id = fleet.occupy(&away).await;
        let absence = if cut_off { (None, Some(relay.cut().await)) } else { (Some(away.freeze()), None) };
        let other = fleet.node("other", SLOW);
        eventually("the other node", async || (other.engine.script().calls > 0).then_some(())).await;
        drop(absence);
        fleet.assert_attempts(id, &[("away", LOST), ("other", "ok")]).await;

        other.stop();
        sleep(Duration::from_secs(1)).await;
        let next = fleet.submit().await;
        fleet.assert_attempts(next, &[("away", "ok")]).await;
        fleet.judge().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_restarted_broker_is_refilled_and_costs_no_attempt() {
    let mut fleet = Fleet::start().await;
    let node = fleet.node("only", SLOW);
    let mut ids = vec![fleet.occupy(&node).await, fleet.submit().await];
    fleet.broker.end(Signal::SIGKILL).await;
    ids.push(fleet.submit().await);
    // Longer than a lease.
    sleep(Duration::from_secs(10)).await;
    assert!(fleet.host.context().health.read(|health| health.fleet_problem.is_some()));
    fleet.broker.restart().await;
    for id in ids {
        fleet.assert_attempts(id, &[("only", "ok")]).await;
    }
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_coordinator_that_is_cut_off_blames_no_node() {
    let mut fleet = Fleet::start().await;
    let node = fleet.node("only", SLOW);
    let id = fleet.occupy(&node).await;
    let cut = fleet.cable.cut().await;
    sleep(Duration::from_secs(11)).await;
    drop(cut);
    fleet.assert_attempts(id, &[("only", "ok")]).await;
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_cancellation_stops_the_nodes_engine() {
    let mut fleet = Fleet::start().await;
    let node = fleet.node("only", Act::Stall);
    let id = fleet.occupy(&node).await;
    node.engine.on_text(|_| Act::INSTANT);
    fleet.host.journal().append(id, Event::Cancelled { by: Party::Operator }).await.unwrap();
    let next = fleet.submit().await;
    assert_eq!(fleet.assert_attempts(next, &[("only", "ok")]).await.attempts[0].engine.generation.0, 2);
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_node_with_the_wrong_model_or_a_broken_engine_parks_nothing() {
    let mut fleet = Fleet::start().await;
    let (pinned, address) = (note_profile(), fleet.broker.address.clone());
    let mut model = pinned.job.spec.model.clone();
    model.artifact_sha256 = "1".repeat(64);
    let other: Profile = pinned.derive(&model, &pinned.job.spec.runtime).unwrap();
    // One names its own model truthfully; the other holds the pinned job spec and the other model's file.
    let mut honest = TestNode::start(&address, "honest", other.clone(), Scripted::new(&other));
    let drifted = TestNode::start(&address, "drifted", pinned, Scripted::new(&other));
    let broken = fleet.node("broken", Act::Die);
    let id = fleet.occupy(&broken).await;
    assert_eq!((&mut honest.mismatch).await.unwrap().code, Code::ModelDigestMismatch);
    fleet
        .host
        .until_task(id, |task| task.attempts.len() == 2 && task.state == State::Queued && task.spent_attempts() == 0)
        .await;

    let _sound = fleet.node("sound", Act::INSTANT);
    let died = ("broken", "engine exited: signal 9");
    fleet.assert_attempts(id, &[died, died, ("sound", "ok")]).await;
    assert_eq!(honest.engine.script().calls + drifted.engine.script().calls, 0);
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_broker_with_tls_and_a_password_admits_only_those_who_have_both() {
    let (folder, key_pair) = (tempfile::tempdir().unwrap(), rcgen::KeyPair::generate().unwrap());
    // As `openssl req -x509` makes it. It serves the broker and its clients.
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, params.self_signed(&key_pair).unwrap().pem()).unwrap();
    std::fs::write(&key, key_pair.serialize_pem()).unwrap();
    let tls = ["--tls", "--tlscert", certificate.to_str().unwrap(), "--tlskey", key.to_str().unwrap()];
    let verify = ["--tlsverify", "--tlscacert", certificate.to_str().unwrap()];
    let broker = Broker::start(&[&tls[..], &verify[..], &["--user", "fleet", "--pass", "secret"]].concat()).await;
    let connect = async |password: &str, trusted: bool| {
        let options = LinkOptions {
            url: format!("tls://fleet:{password}@{}", broker.address),
            ca: trusted.then(|| certificate.clone()),
            identity: Some((certificate.clone(), key.clone())),
            ..Default::default()
        };
        Link::connect(&options, SealKey::new(FLEET_KEY)).await
    };
    assert!(format!("{:#}", connect("wrong", true).await.err().unwrap()).contains("authorization"));
    assert!(format!("{:#}", connect("secret", false).await.err().unwrap()).contains("certificate"));

    let engines = mbongo_worker::actors::EngineSettings { engines: 0, ..Default::default() };
    let host = TestHost::with(crate::support::Config {
        engines,
        fleet: connect("secret", true).await.ok(),
        ..Default::default()
    })
    .await;
    let (link, engine) = (connect("secret", true).await.unwrap(), Arc::new(Scripted::new(&note_profile())));
    let _node = mbongo_worker::fleet::Node::start(
        link,
        "safe".parse().unwrap(),
        engine,
        [note_profile()].into(),
        Default::default(),
    );
    host.until(host.submit("over TLS").await, State::Anchored).await;
}
