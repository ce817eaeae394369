//! Many clients at once, at the default limits. `benches/front.rs` measures the time.

use futures_util::future::join_all;
use serde_json::json;

use crate::site::Site;

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_pollers_are_answered_while_the_engine_is_busy_and_each_gets_their_own_result() {
    let site = Site::start().await;
    let holder = site.submitter().await;
    let blocker = site.occupy_engine(&holder).await;
    let crowd = site.crowd(200).await;

    join_all(crowd.iter().map(async |(client, id)| {
        for _ in 0..5 {
            let status = client.status(*id).await.is("200");
            assert_eq!((&status["task_id"], &status["state"]), (&json!(id), &json!("queued")));
        }
    }))
    .await;

    let finishes = join_all(crowd.iter().map(async |(client, id)| {
        assert_eq!(client.until(*id, "state", "completed").await["attempts"], 1);
        let own_text = &client.key.address().to_string()[..40];
        assert_eq!(client.result(*id).await.is("200"), json!({"echo": own_text}));
    }));
    tokio::join!(finishes, holder.cancel(blocker)).1.is("200");
}
