//! What keeps tickets from flowing, on a single server.

use std::fs;

use async_nats::jetstream::{self, stream};
use mbongo_worker::{
    fleet::{Link, LinkOptions},
    journal::State,
    vault::{Kind, Payload, SealKey},
};

use super::Fleet;
use crate::support::{
    Act, eventually,
    fleet::{Broker, FLEET_KEY, coordinator, stream_name},
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn unreadable_tasks_do_not_block_their_job_spec() {
    let mut fleet = Fleet::start().await;
    let mut inputs = Vec::new();
    for _ in 0..9 {
        let task = fleet.submit().await;
        let path = fleet.host.data_dir.vault().join(Payload { task, kind: Kind::Input }.to_string());
        // Reading a folder fails even for root.
        let sealed = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        fs::create_dir(&path).unwrap();
        inputs.push((task, path, sealed));
    }
    let readable = fleet.submit().await;
    let _node = fleet.node("only", Act::INSTANT);
    fleet.assert_attempts(readable, &[("only", "ok")]).await;

    for (_, path, sealed) in &inputs {
        let draft = path.with_extension("draft");
        fs::write(&draft, sealed).unwrap();
        fs::remove_dir(path).unwrap();
        fs::rename(draft, path).unwrap();
    }
    for (task, ..) in inputs {
        fleet.assert_attempts(task, &[("only", "ok")]).await;
    }
    fleet.judge().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn a_stream_that_refuses_tickets_is_reported() {
    let broker = Broker::start(&[]).await;
    let name = stream_name();
    let too_narrow =
        stream::Config { subjects: vec![format!("{name}.work.>")], name, max_message_size: 1, ..Default::default() };
    jetstream::new(async_nats::connect(&broker.address).await.unwrap()).create_stream(too_narrow).await.unwrap();
    let host = coordinator(&broker.address).await;
    host.until(host.submit("a note").await, State::Queued).await;
    let problem = async || host.context().health.read(|health| health.fleet_problem.clone());
    let problem = eventually("the refusal", problem).await;
    assert!(problem.contains("10054"), "{problem}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs nats-server"]
async fn credentials_in_the_url_reach_the_broker_as_they_were_meant() {
    let logins: [(&[&str], &[&str]); 2] = [
        (&["--user", "me@fleet", "--pass", "p@ss/w=="], &["me%40fleet:p%40ss%2Fw==", "me@fleet:p@ss%2Fw%3D%3D"]),
        (&["--auth", "t0ken=="], &["t0ken=="]),
    ];
    for (flags, spellings) in logins {
        let broker = Broker::start(flags).await;
        for login in spellings {
            let options = LinkOptions { url: format!("nats://{login}@{}", broker.address), ..Default::default() };
            let refusal = Link::connect(&options, SealKey::new(FLEET_KEY)).await.err();
            assert!(refusal.is_none(), "{login}: {refusal:?}");
        }
    }
}
