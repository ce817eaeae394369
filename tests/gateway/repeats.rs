//! However a request is repeated, it has one task.

use futures_util::future::join_all;
use reqwest::Method;

use crate::{
    answers::relayed,
    site::{Site, send, send_async, task_of},
};

#[tokio::test]
async fn repeats_with_a_key_share_one_task_and_those_without_do_not() {
    let site = Site::start().await;
    let answers = join_all((0..20).map(|_| send(site.keyed("one", "a note")))).await;
    let first = send(site.keyed("one", "a note")).await.is("200");
    assert!(answers.iter().all(|answer| answer.is("200") == first));
    send(site.keyed("one", "another note")).await.is("422 IDEMPOTENCY_KEY_REUSED");
    assert_eq!(site.tasks().await, [task_of(&first)]);
    for request in [site.keyed("two", "a note"), site.post("a note"), site.post("a note")] {
        send(request).await.is("200");
    }
    assert_eq!(site.tasks().await.len(), 4);
}

#[tokio::test]
async fn a_client_that_hangs_up_gets_the_same_task_when_it_asks_again() {
    let (site, relay) = relayed().await;
    let requests = [site.keyed("one", "a note"), site.post("a note")];
    for (earlier_tasks, request) in requests.into_iter().enumerate() {
        let mark = site.log.mark();
        relay.hold("/register");
        tokio::select! {
            _ = request.try_clone().unwrap().send() => panic!("answered without a registration"),
            _ = relay.held(1) => {}
        }
        site.log.wait(mark, "hung up").await;
        relay.open();
        let answer = send(request).await.is("200");
        assert_eq!(site.tasks().await[earlier_tasks..], [task_of(&answer)]);
    }
}

/// The gateway acts on the world only by its calls, so a kill after each of them is a kill at every moment.
#[tokio::test]
async fn a_sigkill_after_any_call_makes_no_second_task() {
    let (mut site, relay) = relayed().await;
    let mut told = Vec::new();
    for calls in 0.. {
        let note = format!("note {calls}");
        relay.hold_answer_after(calls);
        let was_answered = tokio::select! {
            _ = send(site.keyed(&note, note.clone())) => true,
            _ = relay.held(1) => false,
        };
        site.kill().await;
        relay.open();
        site.restart().await;
        send(site.keyed(&note, "another note")).await.is("422 IDEMPOTENCY_KEY_REUSED");
        let answer = send(site.keyed(&note, note.clone())).await.is("200");
        told.push(task_of(&answer));
        // Or the next start would check this task again, and its calls would be counted.
        send(site.about(Method::DELETE, &answer)).await.is("200");
        if was_answered {
            break;
        }
    }
    assert!(told.len() > 8, "a task takes more calls than {}", told.len());
    assert_eq!(site.tasks().await, told);
}

#[tokio::test]
async fn an_accepted_request_ends_after_a_sigkill_without_being_sent_again() {
    let (mut site, relay) = relayed().await;
    relay.hold_answer_after(0);
    let pending = send_async(site.post("a note")).await.is("202");
    site.kill().await;
    relay.open();
    site.restart().await;
    let answer = site.await_end(&pending).await.is("200");
    assert_eq!(answer["checks"]["content_screen"]["status"], "VERIFIED");
    assert_eq!(site.tasks().await, [task_of(&pending)]);
}
