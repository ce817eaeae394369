//! Tasks from upload to deletion, as their submitter sees them.

use std::time::Duration;

use mbongo_worker::{
    chain::Chain,
    clock::now_ms,
    decode::READER_REVISION,
    ids::{Commitment, blake3_of},
    profile::Profile,
};
use serde_json::{Value, json};

use crate::{site::Site, support::Act};

#[track_caller]
fn assert_fields(status: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&status[field], value, "{field} of {status}");
    }
}

#[tokio::test]
async fn a_completed_task_has_every_field_and_a_result_that_its_receipt_commits_to() {
    let mut site = Site::start().await;
    let (client, began_s) = (site.submitter().await, now_ms() / 1000);
    let job = site.submit(&client, "Welder\nsix years").await;
    let status = client.until(job.id, "state", "completed").await;
    assert_fields(
        &status,
        json!({
            "task_id": job.id, "attempts": 1, "attempts_exhausted": false, "result_available": true,
            "receipt_submitted": true, "worker_busy": false, "last_failure": null, "failure_code": null, "cause": null,
            "input_tokens": 100, "output_tokens": 20, "finish_reason": "stop",
        }),
    );
    let number = |field: &str| status[field].as_u64().unwrap();
    let times = [
        began_s,
        number("uploaded_at"),
        number("registered_at"),
        number("started_at_ms") / 1000,
        number("completed_at_ms") / 1000,
        number("expires_at") - 7 * 24 * 3600,
        number("as_of"),
        now_ms() / 1000,
    ];
    assert!(times.is_sorted(), "{times:?}");
    assert_eq!(number("inference_ms"), number("completed_at_ms") - number("started_at_ms"));

    let result = client.result(job.id).await;
    assert_eq!(result.headers["content-type"], "application/octet-stream");
    assert_eq!(result.headers["cache-control"], "no-store");
    let block = async |field| site.chain.blocks(number(field)..=number(field)).await.unwrap().remove(0);
    assert!(block("task_height").await.transactions().iter().any(|transaction| transaction.task() == Some(&job.task)));
    let receipt = block("receipt_height").await.transactions()[0].receipt().unwrap().clone();
    assert_eq!(receipt.output_commitment, Commitment(blake3_of(&[b"mbongo:compute-output:v1", &result.body])));

    site.restart().await;
    let path = format!("/v1/tasks/0x{}/result", job.id.to_string().to_uppercase());
    assert_eq!(client.call("GET", &path, "").await.body, result.body);
}

#[tokio::test]
async fn a_failure_is_final_only_when_no_attempt_follows() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let mut acts = vec![Act::Stall, Act::Die];
    site.engine.on_text(move |text| match text {
        "unlucky" => acts.pop().unwrap(),
        "endless" => Act::CutOff,
        _ => Act::INSTANT,
    });

    let id = site.submit(&client, "endless").await.id;
    let expected = json!({
        "state": "failed", "attempts": 1, "last_failure": "execution", "failure_code": "OUTPUT_NOT_JSON",
        "finish_reason": "length", "result_available": false, "receipt_submitted": false,
    });
    assert_fields(&client.until(id, "attempts_exhausted", true).await, expected);
    client.result(id).await.is("409 RESULT_NOT_READY");

    let id = site.submit(&client, "unlucky").await.id;
    let expected = json!({
        "state": "executing", "attempts_exhausted": false, "failure_code": "INFERENCE_FAILED", "completed_at_ms": null,
    });
    assert_fields(&client.until(id, "attempts", 2).await, expected);
}

#[tokio::test]
async fn two_profiles_are_offered_and_served_interleaved() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let offer = client.send(client.unsigned("GET", "/v1/profiles")).await.is("200");
    assert_fields(&offer, json!({"executor": client.executor, "chain_id": null}));

    let jobs: Vec<_> = (0..6).map(|index| client.job(&site.profiles[index % 2], &format!("text {index}"))).collect();
    site.submit_all(&client, &jobs).await;
    for (index, job) in jobs.iter().enumerate() {
        let (profile, offered) = (&site.profiles[index % 2], &offer["profiles"][index % 2]);
        let digest = blake3_of(&[b"mbongo:infer-job-spec:v1", offered["job_spec"].to_string().as_bytes()]);
        assert_eq!((digest, &offered["digest"]), (profile.job.digest.0, &json!(profile.job.digest)));
        client.until(job.id, "state", "completed").await;
        assert_eq!(client.result(job.id).await.is("200"), json!({"echo": format!("text {index}")}));
    }
}

#[tokio::test]
async fn one_submitters_backlog_does_not_starve_anothers_task() {
    let site = Site::start().await;
    let (heavy, light) = (site.submitter().await, site.submitter().await);
    let blocker = site.occupy_engine(&heavy).await;
    let backlog: Vec<_> = (0..30).map(|_| heavy.job(&site.profiles[0], "one of many")).collect();
    site.submit_all(&heavy, &backlog).await;
    let single = site.submit(&light, "the only one").await;

    site.engine.on_text(|text| if text == "the only one" { Act::Stall } else { Act::INSTANT });
    heavy.cancel(blocker).await.is("200");
    light.until(single.id, "state", "executing").await;
    let page = heavy.call("GET", "/v1/tasks", "").await.is("200");
    let waiting = page["tasks"].as_array().unwrap().iter().filter(|task| task["state"] == "queued").count();
    assert_eq!(waiting, 30);
}

#[tokio::test]
async fn cancelling_ends_a_running_or_queued_task_and_deletes_its_input() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let running = site.occupy_engine(&client).await;
    let queued = site.submit(&client, "a text").await.id;
    client.result(queued).await.is("409 RESULT_NOT_READY");
    client.delete(queued).await.is("409 RESULT_NOT_READY");
    assert_eq!(site.payloads(), 2);
    for id in [queued, queued, running] {
        assert_fields(&client.cancel(id).await.is("200"), json!({"state": "cancelled", "attempts_exhausted": true}));
    }
    assert_eq!(site.payloads(), 0);
}

#[tokio::test]
async fn a_deleted_result_is_gone_and_its_task_stays_completed() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let id = site.submit(&client, "a text").await.id;
    client.until(id, "state", "completed").await;
    client.cancel(id).await.is("409 TOO_LATE_TO_CANCEL");
    for _ in 0..2 {
        let expected = json!({"state": "completed", "result_available": false, "expires_at": null});
        assert_fields(&client.delete(id).await.is("200"), expected);
    }
    client.result(id).await.is("410 RESULT_EXPIRED");
    assert_eq!(site.payloads(), 0);
}

#[tokio::test]
async fn a_result_expires_after_its_retention() {
    let site = Site::with(|config| config.settings.retention = Duration::ZERO).await;
    let client = site.submitter().await;
    let id = site.submit(&client, "a text").await.id;
    client.until(id, "state", "completed").await;
    client.until(id, "result_available", false).await;
    client.result(id).await.is("410 RESULT_EXPIRED");
}

#[tokio::test]
async fn a_listing_pages_through_the_signers_own_tasks() {
    let site = Site::start().await;
    let (client, other) = (site.submitter().await, site.submitter().await);
    let (mut expected, not_mine) = (Vec::new(), site.submit(&other, "not mine").await.id);
    for _ in 0..4 {
        expected.insert(0, json!(site.submit(&client, "mine").await.id));
    }
    let page = async |query: &str| client.call("GET", &format!("/v1/tasks?{query}"), "").await;
    let first = page("limit=2").await.is("200");
    let second = page(&format!("limit=2&after={}", first["next"].as_str().unwrap())).await.is("200");
    let listed = [&first, &second].into_iter().flat_map(|page| page["tasks"].as_array().unwrap());
    assert_eq!(listed.map(|task| task["task_id"].clone()).collect::<Vec<_>>(), expected);
    assert_eq!(second["next"], Value::Null);

    page(&format!("after={not_mine}")).await.is("404 TASK_NOT_FOUND");
    for query in ["limit=0", "limit=-1", "after=bad"] {
        page(query).await.is("400 INVALID_REQUEST");
    }
}

#[tokio::test]
async fn a_wait_ends_with_a_change_of_its_own_task_or_with_its_time() {
    let site = Site::start().await;
    let client = site.submitter().await;
    site.occupy_engine(&client).await;
    let (watched, unrelated) = (site.submit(&client, "one").await.id, site.submit(&client, "two").await.id);
    let version = client.status(watched).await.is("200")["version"].clone();
    let wait = async |seconds: &str| {
        client.call("GET", &format!("/v1/tasks/{watched}?after={version}&wait={seconds}"), "").await
    };

    let changes = async {
        client.cancel(unrelated).await.is("200");
        assert_fields(&wait("1").await.is("200"), json!({"state": "queued", "version": version}));
        client.cancel(watched).await.is("200");
    };
    let (woken, ()) = tokio::join!(wait("18446744073709551615"), changes);
    assert_eq!(woken.is("200")["state"], "cancelled");
    wait("soon").await.is("400 INVALID_REQUEST");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_readers_revision_shows_where_a_profile_has_a_policy() {
    let plain = crate::support::note_profile();
    let with_policy = Profile { has_policy: true, ..crate::support::profile("memo", "memo-input:v1", "memo_text") };
    let site = Site::with(|config| config.profiles = vec![plain.clone(), with_policy.clone()]).await;
    let client = site.submitter().await;
    let offer = client.send(client.unsigned("GET", "/v1/profiles")).await.is("200");
    for (index, (profile, revision)) in [(plain, json!(null)), (with_policy, json!(READER_REVISION))].iter().enumerate()
    {
        let jobs = [client.job(profile, "text")];
        site.submit_all(&client, &jobs).await;
        assert_eq!(&client.until(jobs[0].id, "state", "completed").await["reader_revision"], revision);
        assert_eq!(&offer["profiles"][index]["reader_revision"], revision);
    }
}
