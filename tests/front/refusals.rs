//! Each route's own refusals. A request has the named fault and, where it can, the later ones too.

use futures_util::future::join_all;
use mbongo_worker::{
    ids::{Address, ObjectRef, TaskId},
    journal::{Event, State},
};
use serde_json::{Value, json};

use crate::{
    site::Site,
    support::eventually,
    wire::{Client, Job},
};

const CONTRACT: &str = "kaayu-cv-extract-input:v1";
const ELSEWHERE: Address = Address([9; 32]);

#[tokio::test]
async fn an_upload_is_checked_for_shape_then_id_then_contract_and_text_then_size() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let taken = site.submit(&client, "a text").await.id.to_string();
    let upload =
        |id: &str, contract, text: &str| json!({"task_id": id, "input": {"contract": contract, "cv_text": text}});
    let long = "x".repeat(10_000);
    let cases = [
        (json!("no object"), "400 INVALID_INPUT_FORMAT"),
        (json!({"task_id": "bad"}), "400 INVALID_INPUT_FORMAT"),
        (json!({"task_id": "bad", "input": "text"}), "400 INVALID_INPUT_FORMAT"),
        (json!({"task_id": "bad", "input": {"contract": CONTRACT}}), "400 INVALID_INPUT_FORMAT"),
        (json!({"task_id": "bad", "input": {"contract": CONTRACT, "cv_text": 1}}), "400 INVALID_INPUT_FORMAT"),
        (
            json!({"task_id": "bad", "input": {"contract": CONTRACT, "cv_text": "a", "b": "c"}}),
            "400 INVALID_INPUT_FORMAT",
        ),
        (
            json!({"task_id": "bad", "input": {"contract": CONTRACT, "cv_text": "a"}, "b": 1}),
            "400 INVALID_INPUT_FORMAT",
        ),
        (upload("bad", "other:v1", &long), "400 INVALID_TASK_ID"),
        (upload(&taken, "other:v1", &long), "400 INVALID_INPUT_FORMAT"),
        (upload(&taken, CONTRACT, " \r\n\t"), "400 INVALID_INPUT_FORMAT"),
        (upload(&taken, CONTRACT, &format!("\u{c}{long}")), "400 INVALID_INPUT_FORMAT"),
        (upload(&taken, CONTRACT, &long), "413 INPUT_TOO_LARGE"),
        (upload(&taken, CONTRACT, "a"), "409 TASK_ALREADY_REGISTERED"),
    ];
    for (body, verdict) in cases {
        assert_eq!(client.call("PUT", "/v1/inputs", &body.to_string()).await.verdict(), verdict, "{body:.120}");
    }
    let twice = format!(r#"{{"task_id":"bad","input":{{"contract":"{CONTRACT}","cv_text":"a","cv_text":"b"}}}}"#);
    client.call("PUT", "/v1/inputs", &twice).await.is("400 INVALID_INPUT_FORMAT");
}

#[tokio::test]
async fn an_input_is_measured_in_its_canonical_form_however_it_is_spelled() {
    let site = Site::start().await;
    let (client, id) = (site.stranger(), TaskId([0xab; 32]));
    let room = 10_000 - format!(r#"{{"contract":"{CONTRACT}","cv_text":"\u000a"}}"#).len();
    for (letters, verdict) in [(room, "201"), (room + 1, "413 INPUT_TOO_LARGE")] {
        let (id_text, text) = ("AB".repeat(32), "\\u0078".repeat(letters));
        let body =
            format!(r#"{{ "input": {{"cv_text": "{text}\n", "contract": "{CONTRACT}"}}, "task_id": "0x{id_text}" }}"#);
        let answer = client.call("PUT", "/v1/inputs", &body).await.is(verdict);
        if verdict == "201" {
            let job = client.job(&site.profiles[0], &format!("{}\n", "x".repeat(letters)));
            let expected = [json!(id), json!(10_000), json!(job.task.input_commitment)];
            assert_eq!(["task_id", "input_bytes", "input_commitment"].map(|field| answer[field].clone()), expected);
        }
    }
}

#[tokio::test]
async fn a_mutated_upload_is_refused_or_committed_to_exactly_the_text_that_it_spells() {
    let site = Site::start().await;
    let (client, mut rng, mut accepted) = (site.stranger(), fastrand::Rng::with_seed(1), 0);
    let seed = client.job(&site.profiles[0], &"Soudeuse\t\"é\"\r\n\\ 名 🔧 ".repeat(8));
    let pieces =
        ["", "\"", "\\", "\\u0000", "\\ud83d", "\\u00e9", "\\/", "\n", "{", "}", "[", ",", ":", "0", "\u{feff}"];
    for _ in 0..500 {
        let mut body = json!({"task_id": TaskId::default(), "input": seed.input}).to_string();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..body.len());
            let span = body.floor_char_boundary(at)..body.ceil_char_boundary(at + rng.usize(..2));
            body.replace_range(span, rng.choice(pieces).unwrap());
        }
        let answer = client.call("PUT", "/v1/inputs", &body).await;
        if answer.status != 400 {
            let sent: Value = serde_json::from_str(&body).unwrap();
            let job = client.job(&site.profiles[0], sent["input"]["cv_text"].as_str().unwrap());
            assert_eq!(answer.is("201")["input_commitment"], json!(job.task.input_commitment), "{body}");
            accepted += 1;
        }
    }
    assert!((50..450).contains(&accepted), "{accepted} of 500 were accepted");
}

#[tokio::test]
async fn a_registration_is_checked_in_mbongos_order() {
    let site = Site::start().await;
    let (client, stranger) = (site.submitter().await, site.stranger());
    let body = |executor: Address| json!({"object_ref": ObjectRef::default(), "executor": executor});
    let altered = |alter: fn(&mut Job)| {
        let mut job = client.job(&site.profiles[0], "a text");
        alter(&mut job);
        Job { id: job.task.id(), ..job }
    };
    let (job, foreign) = (altered(|_| {}), altered(|job| job.task.executor = ELSEWHERE));
    let unserved =
        altered(|job| (job.task.executor, job.task.execution_spec[20]) = (ELSEWHERE, !job.task.execution_spec[20]));
    let (id, us) = (job.id, client.executor);

    client.call("POST", "/v1/tasks/bad/register", "bad").await.is("400 INVALID_TASK_ID");
    client.register(id, &json!({"object_ref": "bad"})).await.is("400 INVALID_REQUEST");
    client.register(id, &json!({"object_ref": "bad", "executor": "bad", "a": 1})).await.is("400 INVALID_REQUEST");
    client.register(id, &json!({"object_ref": "bad", "executor": "bad"})).await.is("400 INVALID_OBJECT_REF");
    client.register(id, &json!({"object_ref": id, "executor": "bad"})).await.is("400 INVALID_EXECUTOR");
    stranger.register(id, &body(ELSEWHERE)).await.is("404 TASK_NOT_ON_CHAIN");

    site.commit(&client, [&job, &foreign, &unserved]).await;
    stranger.register(unserved.id, &body(us)).await.is("403 NOT_TASK_SUBMITTER");
    client.register(unserved.id, &body(us)).await.is("422 UNSUPPORTED_EXECUTION_SPEC");
    client.register(foreign.id, &body(us)).await.is("422 EXECUTOR_MISMATCH");
    client.register(id, &body(ELSEWHERE)).await.is("422 EXECUTOR_MISMATCH");
    client.register(foreign.id, &body(ELSEWHERE)).await.is("422 EXECUTOR_NOT_SERVED");
    let strangers_upload = stranger.hand_over(&job).await;
    client.register(id, &strangers_upload).await.is("404 INPUT_NOT_UPLOADED");
    let wrong_text = client.hand_over(&Job { id, ..client.job(&site.profiles[0], "another text") }).await;
    client.register(id, &body(us)).await.is("422 OBJECT_REF_MISMATCH");
    client.register(id, &wrong_text).await.is("422 INPUT_COMMITMENT_MISMATCH");
    assert_eq!(site.payloads(), 0, "nothing is stored before its commitment");

    let right = client.hand_over(&job).await;
    client.register(id, &wrong_text).await.is("422 OBJECT_REF_MISMATCH");
    client.register(id, &right).await.is("200");
    stranger.register(id, &right).await.is("403 NOT_TASK_SUBMITTER");
    client.register(id, &body(ELSEWHERE)).await.is("422 EXECUTOR_MISMATCH");
    client.register(id, &body(us)).await.is("422 OBJECT_REF_MISMATCH");
    client.register(id, &right).await.is("200");
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_registrations_all_succeed_and_queue_the_task_once() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let job = client.job(&site.profiles[0], "a text");
    let body = client.hand_over(&job).await;
    site.commit(&client, [&job]).await;
    for answer in join_all((0..20).map(|_| client.register(job.id, &body))).await {
        answer.is("200");
    }
    assert_eq!(client.until(job.id, "state", "completed").await["attempts"], 1);
}

#[tokio::test]
async fn only_a_task_on_chain_is_found_and_only_by_its_submitter() {
    let site = Site::start().await;
    let (client, stranger) = (site.submitter().await, site.stranger());
    let job = client.job(&site.profiles[0], "a text");
    let verdicts = async |who: &Client| {
        let answers =
            [who.status(job.id).await, who.result(job.id).await, who.cancel(job.id).await, who.delete(job.id).await];
        answers.map(|answer| answer.verdict())
    };
    let body = client.hand_over(&job).await;
    assert_eq!(verdicts(&client).await, ["404 TASK_NOT_FOUND"; 4]);

    site.commit(&client, [&job]).await;
    assert_eq!(verdicts(&stranger).await, ["403 NOT_TASK_SUBMITTER"; 4]);
    assert_eq!(verdicts(&client).await[1..], ["404 TASK_NOT_REGISTERED"; 3]);
    let status = client.status(job.id).await.is("200");
    assert_eq!((&status["state"], &status["uploaded_at"]), (&json!("not_registered"), &Value::Null));

    client.register(job.id, &body).await.is("200");
    client.until(job.id, "state", "completed").await;
    assert_eq!(verdicts(&stranger).await, ["403 NOT_TASK_SUBMITTER"; 4]);
}

#[tokio::test]
async fn with_the_node_down_only_an_unseen_task_is_refused() {
    let mut site = Site::start().await;
    let client = site.submitter().await;
    let [seen, unseen] = ["one", "two"].map(|text| client.job(&site.profiles[0], text));
    site.commit(&client, [&seen]).await;
    site.stop_chain().await;
    client.register(unseen.id, &client.hand_over(&unseen).await).await.is("502 CHAIN_UNAVAILABLE");
    client.register(seen.id, &client.hand_over(&seen).await).await.is("200");

    let status = client.until(seen.id, "result_available", true).await;
    assert_eq!((&status["receipt_height"], &status["expires_at"]), (&Value::Null, &Value::Null));
    client.result(seen.id).await.is("200");
    client.delete(seen.id).await.is("409 RESULT_NOT_READY");
    client.cancel(seen.id).await.is("409 TOO_LATE_TO_CANCEL");
}

#[tokio::test]
async fn a_draining_host_takes_no_new_task_and_still_answers_for_the_old() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let [old, new] = ["one", "two"].map(|text| client.job(&site.profiles[0], text));
    let bodies = [client.hand_over(&old).await, client.hand_over(&new).await];
    site.commit(&client, [&old, &new]).await;
    client.register(old.id, &bodies[0]).await.is("200");

    site.context().drain().await;
    client.register(new.id, &bodies[1]).await.is("503 DRAINING");
    client.upload(&new).await.is("503 DRAINING");
    client.register(old.id, &bodies[0]).await.is("200");
    client.until(old.id, "state", "completed").await;
}

#[tokio::test]
async fn a_failing_disk_acknowledges_nothing_and_the_same_registration_succeeds_later() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let job = client.job(&site.profiles[0], "a text");
    let body = client.hand_over(&job).await;
    site.commit(&client, [&job]).await;

    let (vault, aside) = (site.data_dir.vault(), site.data_dir.path().join("aside"));
    std::fs::rename(&vault, &aside).unwrap();
    client.register(job.id, &body).await.is("503 STORAGE_UNAVAILABLE");
    client.upload(&job).await.is("503 STORAGE_UNAVAILABLE");
    assert_eq!(client.status(job.id).await.is("200")["state"], "not_registered");

    std::fs::rename(&aside, &vault).unwrap();
    eventually("the disk", async || site.journal().fault().is_none().then_some(())).await;
    client.register(job.id, &body).await.is("200");
}

#[tokio::test]
async fn a_damaged_result_is_never_served() {
    let site = Site::start().await;
    let client = site.submitter().await;
    let id = site.submit(&client, "a text").await.id;
    client.until(id, "state", "completed").await;
    let path = site.data_dir.vault().join(format!("{id}.result"));
    let mut sealed = std::fs::read(&path).unwrap();
    sealed[40] ^= 1;
    std::fs::write(path, sealed).unwrap();
    client.result(id).await.is("500 RESULT_UNAVAILABLE");
}

#[tokio::test]
async fn a_result_that_the_chain_contradicts_is_never_served() {
    let mut site = Site::start().await;
    let client = site.submitter().await;
    let job = client.job(&site.profiles[0], "a text");
    site.commit(&client, [&job]).await;
    site.stop_chain().await;
    client.register(job.id, &client.hand_over(&job).await).await.is("200");
    client.until(job.id, "result_available", true).await;

    let other = Event::Anchored { height: 99, commitment: Default::default() };
    assert_eq!(site.context().journal.append(job.id, other).await.unwrap().state, State::Anchored);
    client.result(job.id).await.is("500 RESULT_UNAVAILABLE");
    let status = client.status(job.id).await.is("200");
    let fields = ["state", "attempts_exhausted", "result_available"].map(|field| status[field].clone());
    assert_eq!(fields, [json!("failed"), json!(true), json!(false)]);
}
