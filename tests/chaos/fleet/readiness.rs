//! What the operator is told of a fleet's profiles and nodes.

use mbongo_worker::{
    actors::EngineSettings,
    admin::{view::Moment, web::obstacles},
    http,
};

use super::node_at;
use crate::support::{
    Act, Config, Scripted, TestHost, eventually,
    fleet::{Broker, TestNode, link},
    note_profile, profile,
};

pub async fn until_shown(host: &TestHost, path: &str, text: &str) {
    let (client, url) = (http::direct().build().unwrap(), format!("{}{path}", host.host().admin_url));
    eventually(text, async || client.get(&url).send().await.unwrap().text().await.unwrap().find(text)).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_served_profile_that_no_node_has_is_an_obstacle_until_one_joins() {
    let (broker, memo) = (Broker::start(&[]).await, profile("memo", "note-input:v1", "text"));
    let config = Config {
        profiles: vec![note_profile(), memo.clone()],
        engines: EngineSettings { engines: 0, ..EngineSettings::default() },
        fleet: Some(link(&broker.address).await),
        ..Config::default()
    };
    let host = TestHost::with(config).await;
    let _notes = node_at(&broker.address, "notes", Act::INSTANT);
    until_shown(&host, "/readyz", "no engine can run memo:v1;").await;
    until_shown(&host, "/metrics", "mbongo_worker_profile_engines{profile=\"memo:v1\"} 0\n").await;
    until_shown(&host, "/metrics", "mbongo_worker_profile_engines{profile=\"note:v1\"} 1\n").await;
    until_shown(&host, "/", ">no engine<").await;
    until_shown(&host, "/events", "<span>no engine can run memo:v1<").await;

    let _memos = TestNode::start(&broker.address, "memos", memo.clone(), Scripted::new(&memo));
    until_shown(&host, "/events", "memo:v1 has an engine again").await;
    assert_eq!(host.context().health.read(obstacles), [""; 0]);
    let mut events = Moment::of_host(host.journal(), 0..u64::MAX, 100).unwrap();
    events.retain(|moment| moment.event.starts_with("node") || moment.event.starts_with("profile"));
    let kinds: Vec<_> = events.iter().map(|moment| &moment.event).collect();
    assert_eq!(kinds, ["node_joined", "profile_unrunnable", "node_joined", "profile_cleared"]);
}
