//! Which tasks on chain reach the journal: anyone can name the executor.

use mbongo_worker::{
    chain::Key,
    journal::{State, Tally},
};

use crate::{
    site::Site,
    support::{TestHost, eventually},
};

async fn unregistered(site: &Site) -> u64 {
    eventually("the Watcher", async || site.context().chain_view.sync().await.ok()).await;
    site.journal().meta::<Tally>().unwrap().unwrap_or_default().of(State::Seen)
}

#[tokio::test]
async fn a_key_off_the_list_leaves_no_trace_and_its_tasks_are_found_once_it_is_allowed() {
    let mut site = Site::with(|config| config.front.allowed = vec![Key::dev_funder().address()]).await;
    let client = site.submitter().await;
    let jobs = [(); 3].map(|()| client.job(&site.profiles[0], "a text"));
    site.commit(&client, &jobs).await;
    // Moves the saved cursor past them.
    site.until(TestHost::submit(&site, "allowed").await, State::Anchored).await;
    assert_eq!(unregistered(&site).await, 0);
    site.restart().await;
    assert_eq!(unregistered(&site).await, 0);

    site.config.front.allowed.push(client.key.address());
    site.restart().await;
    assert_eq!(unregistered(&site).await, 3);
    client.register(jobs[0].id, &client.hand_over(&jobs[0]).await).await.is("200");
}

#[tokio::test]
async fn a_flood_on_an_open_host_is_bounded_and_spares_the_tasks_of_others() {
    let site = Site::with(|config| config.settings.max_unregistered = 100).await;
    let (client, spammer) = (site.submitter().await, site.submitter().await);
    let [uploaded, waiting] = ["one", "two"].map(|text| client.job(&site.profiles[0], text));
    let body = client.hand_over(&uploaded).await;
    site.commit(&client, [&uploaded, &waiting]).await;
    let flood: Vec<_> = (0..256).map(|_| spammer.job(&site.profiles[0], "spam")).collect();
    site.commit(&spammer, &flood).await;
    assert!((75..=100).contains(&unregistered(&site).await));
    client.register(uploaded.id, &body).await.is("200");
    client.register(waiting.id, &client.hand_over(&waiting).await).await.is("200");
}
