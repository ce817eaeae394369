//! Random events thrown at the task state machine, legal or not.

use crate::checker::{self, Ending};
use mbongo_worker::{
    chain::Signature,
    contract::Code,
    ids::{AttemptNo, Commitment, Generation, TaskId},
    journal::{EngineTag, Event, History, Owner, Party, Record, State, Task, Usage},
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

fn events() -> Vec<Event> {
    let (ours, failure) = (Commitment([1; 32]), Code::InferenceFailed.because("test"));
    let engine = EngineTag { node: None, generation: Generation(1), preset: "plain".into() };
    let mut events = vec![
        Event::Registered { object_ref: Default::default(), uploaded_at_ms: 0 },
        Event::ReceiptSigned { signature: Signature([7; 64]) },
        Event::ReceiptSent { nonce: 0 },
        Event::Anchored { height: 6, commitment: ours },
        Event::Unwound { height: 4 },
        Event::Unwound { height: 5 },
        Event::Parked { failure: failure.clone() },
        Event::Retried,
        Event::ReaderNoted { revision: 2 },
        Event::TrailNoted { number: AttemptNo(1), trail: "Az".into() },
        Event::Cancelled { by: Party::Operator },
        Event::InputExpired,
        Event::ResultDeleted { by: Party::Retention },
        Event::Anchored { height: 6, commitment: Commitment([2; 32]) },
    ];
    for number in (1..=3).map(AttemptNo) {
        let failed = |owner| Event::AttemptFailed { number, failure: failure.clone(), owner, usage: None };
        events.extend([Owner::Task, Owner::Attempt, Owner::Host].map(failed));
        events.extend([
            seen(),
            Event::AttemptStarted { number, engine: engine.clone() },
            Event::AttemptExcused { number },
            Event::ResultCommitted { number, commitment: ours, usage: Usage::default() },
        ]);
    }
    events
}

fn seen() -> Event {
    Event::Seen {
        height: 5,
        submitter: Default::default(),
        input_commitment: Default::default(),
        execution_spec: vec![],
    }
}

/// Most random events are illegal, and the chain's are nearly always legal, so those are thinned out.
fn storm() -> impl Strategy<Value = Vec<Event>> {
    let rare =
        |event: &Event| matches!(event, Event::Anchored { .. } | Event::Unwound { .. } | Event::Cancelled { .. });
    let (rare, usual): (Vec<_>, Vec<_>) = events().into_iter().partition(rare);
    prop::collection::vec(prop_oneof![40 => select(usual), 1 => select(rare)], 0..300)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_order_of_events_gives_a_second_result_or_a_state_without_its_facts(storm in storm()) {
        let (mut task, mut records) = (Task::new(TaskId([9; 32])), Vec::<Record>::new());
        for (at_ms, event) in (0..).zip([seen()].into_iter().chain(storm)) {
            let (before, record) = (task.clone(), Record { at_ms, event });
            if task.apply(&record).is_err() {
                prop_assert_eq!(&task, &before, "a refused event changed the task");
                continue;
            }
            let had_result = records.iter().any(|record| matches!(record.event, Event::ResultCommitted { .. }));
            let works_again = matches!(record.event, Event::AttemptStarted { .. } | Event::ResultCommitted { .. });
            prop_assert!(!(had_result && works_again), "{record:?} after a result");
            records.push(record);

            let open_attempts = task.attempts.iter().filter(|attempt| attempt.ended_at_ms.is_none()).count();
            prop_assert_eq!(open_attempts, usize::from(task.state == State::Running));
            prop_assert_eq!(task.parked.is_some(), task.state == State::Parked);
            prop_assert_eq!(task.anchor.is_some(), task.state == State::Anchored);
            prop_assert!(task.height.is_some() || !task.state.is_unfinished(), "work on a task that is not on chain");
            let holds_idle_payload = (task.has_input || task.has_result) && !task.state.is_unfinished();
            prop_assert_eq!(holds_idle_payload, task.kept_since_ms().is_some(), "a payload without an end");
            match task.state {
                State::Queued | State::Running => prop_assert!(task.has_input && task.result.is_none()),
                State::Stored => prop_assert!(task.has_result && task.signature.is_none()),
                State::Signed | State::Sent => prop_assert!(task.result.is_some() && task.signature.is_some()),
                State::Anchored => prop_assert!(!task.has_input && (!task.has_result || task.result == task.anchor.map(|a| a.commitment))),
                State::Cancelled => prop_assert!(!task.has_input && !task.has_result),
                State::Seen | State::Parked => {}
            }
            prop_assert_eq!(task.state == State::Anchored, checker::ending(&records) == Some(Ending::Anchored));
        }
        prop_assert_eq!(History::replay(task.id, records).unwrap().task, task, "recovery differs from live work");
    }
}

#[test]
fn a_task_that_0_1_0_cancelled_twice_around_a_lost_receipt_replays() {
    let cancelled = Event::Cancelled { by: Party::Operator };
    let events = [
        seen(),
        Event::Registered { object_ref: Default::default(), uploaded_at_ms: 0 },
        cancelled.clone(),
        Event::Anchored { height: 6, commitment: Commitment([2; 32]) },
        Event::Unwound { height: 5 },
        cancelled,
    ];
    let records = events.map(|event| Record { at_ms: 0, event }).into();
    assert_eq!(History::replay(TaskId([9; 32]), records).unwrap().task.state, State::Cancelled);
}
