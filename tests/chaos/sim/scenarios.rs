//! One fault at a time, with what the design promises for it.

use mbongo_worker::{
    actors::Pause,
    chain::Key,
    contract::Code,
    journal::{Event, Owner, Party, State, Task},
    vault::{Kind, Payload},
};
use tokio::time::sleep;

use super::{EXECUTOR_SEED, Life, SECOND, Sim, schedules::PANIC_SITES, world::Trouble};
use crate::support::Act;

/// Tells one story on one host, and then has the checker judge it.
pub fn story(mut sim: Sim, story: impl AsyncFnOnce(&Life, &Sim)) {
    sim.live(async |life, _| story(life, &life.sim).await).unwrap();
    sim.assert_sound();
}

pub fn is(state: State) -> impl Fn(&Task) -> bool {
    move |task| task.state == state
}

fn causes(task: &Task) -> Vec<&str> {
    task.attempts.iter().map(|attempt| attempt.failure.as_ref().map_or("ok", |failure| &failure.cause)).collect()
}

/// An engine that does these things first, and answers from then on.
pub fn sim_doing(acts: impl IntoIterator<Item = Act, IntoIter: Send + 'static>) -> Sim {
    let (sim, mut acts) = (Sim::new(0), acts.into_iter());
    sim.on_text(move |_| acts.next().unwrap_or(Sim::ANSWER));
    sim
}

impl Life {
    fn is_paused_for(&self, pause: Pause) -> bool {
        self.context.health.read(|health| health.pauses.contains_key(&pause))
    }

    fn receipts_problem(&self) -> String {
        self.context.health.read(|health| health.chain.receipts_problem.clone().unwrap_or_default())
    }
}

#[test]
fn each_engine_fault_is_retried_and_keeps_its_own_cause() {
    let faults = [
        (Act::Die, "engine exited: signal 9"),
        (Act::Stall, "engine stalled: no progress in generation for 1m"),
        (Act::Garble, "the engine's stream is not valid"),
        (Act::Panic, "interrupted: the actor that held the attempt ended"),
    ];
    for (act, cause) in faults {
        story(sim_doing([act]), async |life, _| {
            let task = life.until(life.submit("").await, is(State::Anchored)).await;
            assert_eq!(causes(&task), [cause, "ok"]);
            assert!(task.attempts[0].engine.generation < task.attempts[1].engine.generation);
        });
    }
}

#[test]
fn a_slow_engine_that_makes_progress_is_never_killed() {
    story(sim_doing([Act::Answer(40, 59 * SECOND)]), async |life, _| {
        assert_eq!(causes(&life.until(life.submit("").await, is(State::Anchored)).await), ["ok"]);
    });
}

#[test]
fn an_invalid_answer_parks_its_task_at_once() {
    let answers = [
        (Act::CutOff, Code::OutputNotJson),
        (Act::Say("no".into()), Code::OutputNotJson),
        (Act::Say("{}".into()), Code::OutputSchemaInvalid),
    ];
    for (act, code) in answers {
        let cut_off = matches!(act, Act::CutOff);
        story(sim_doing([act]), async |life, _| {
            let task = life.until(life.submit("").await, is(State::Parked)).await;
            assert!(task.parked_for(code) && task.attempts.len() == 1);
            assert_eq!(causes(&task) == ["token budget"], cut_off);
        });
    }
}

#[test]
fn tasks_that_kill_the_engine_every_time_are_parked_and_the_next_proceeds() {
    let sim = Sim::new(0);
    sim.on_text(|text| if text.ends_with("poison") { Act::Die } else { Sim::ANSWER });
    story(sim, async |life, _| {
        let poisons = [life.submit("poison").await, life.submit("poison").await];
        life.until(life.submit("sound").await, is(State::Anchored)).await;
        for id in poisons {
            assert_eq!(causes(&life.until(id, is(State::Parked)).await), ["engine exited: signal 9"; 5]);
        }
    });
}

#[test]
fn an_engine_that_dies_on_every_task_pauses_the_queue_and_parks_nothing() {
    for tasks in [1, 3] {
        story(sim_doing(std::iter::repeat(Act::Die)), async |life, sim| {
            let mut ids = Vec::new();
            for _ in 0..tasks {
                ids.push(life.submit("").await);
            }
            sleep(1800 * SECOND).await;
            assert!(life.is_paused_for(Pause::EngineFailing));
            assert!(
                ids.iter()
                    .map(|id| life.task(*id))
                    .all(|task| task.state == State::Queued && task.spent_attempts() == 0)
            );
            sim.on_text(|_| Sim::ANSWER);
            life.until(ids[0], is(State::Anchored)).await;
            assert_eq!(life.context.health.read(|health| health.pause_reason().cloned()), None);
        });
    }
}

#[test]
fn an_engine_that_dies_at_every_start_is_retried_ever_more_slowly() {
    let sim = Sim::new(0);
    sim.engine.script().dies_at_start = true;
    story(sim, async |life, sim| {
        let id = life.submit("").await;
        sleep(600 * SECOND).await;
        assert!(life.is_paused_for(Pause::RestartIntensity));
        assert!((15..40).contains(&sim.engine.script().starts));
        sim.engine.script().dies_at_start = false;
        assert_eq!(causes(&life.until(id, is(State::Anchored)).await), ["ok"]);
    });
}

#[test]
fn drift_pauses_the_queue_and_voids_the_answer_under_way() {
    for code in [Code::ModelNotFound, Code::ModelDigestMismatch, Code::RuntimeRevisionMismatch] {
        story(Sim::new(0), async |life, sim| {
            let id = life.submit("").await;
            life.wait(|| sim.engine.script().calls == 1).await;
            sim.engine.drift(Some(code));
            sleep(300 * SECOND).await;
            assert_eq!(life.context.health.read(|health| health.drift.clone()).unwrap().code, code);
            assert!(life.is_paused_for(Pause::Drift) && sim.engine.alive().is_empty());
            assert_eq!((life.task(id).state, life.task(id).spent_attempts()), (State::Queued, 0));
            sim.engine.drift(None);
            life.until(id, is(State::Anchored)).await;
        });
    }
}

#[test]
fn an_engine_whose_memory_creeps_is_recycled_between_tasks() {
    story(Sim::new(0), async |life, sim| {
        let mut generations = Vec::new();
        for gib in [1, 2, 4, 4] {
            sim.engine.script().memory_bytes = gib << 30;
            let task = life.until(life.submit("").await, is(State::Anchored)).await;
            generations.extend(task.attempts.iter().map(|attempt| attempt.engine.generation.0));
        }
        assert_eq!(generations, [1, 1, 1, 2]);
    });
}

#[test]
fn a_retry_keeps_the_preset_of_the_first_attempt() {
    story(sim_doing([Act::Stall]), async |life, sim| {
        let id = life.submit("").await;
        life.until(id, is(State::Running)).await;
        sim.engine.script().preset = "tuned".into();
        let presets = |task: Task| task.attempts.into_iter().map(|attempt| attempt.engine.preset).collect::<Vec<_>>();
        assert_eq!(presets(life.until(id, is(State::Anchored)).await), ["plain", "plain"]);
        assert_eq!(presets(life.until(life.submit("").await, is(State::Anchored)).await), ["tuned"]);
    });
}

#[test]
fn a_task_whose_preset_no_longer_starts_does_not_hold_up_the_queue() {
    story(sim_doing([Act::Stall]), async |life, sim| {
        let stuck = life.until(life.submit("").await, is(State::Running)).await.id;
        sim.engine.script().preset = "tuned".into();
        sim.engine.script().broken_preset = Some("plain".into());
        life.until(stuck, |task| task.spent_attempts() == 1).await;
        life.until(life.submit("").await, is(State::Anchored)).await;
        assert!(
            life.until(stuck, is(State::Parked)).await.parked.unwrap().cause.contains("no engine starts with plain")
        );
        life.context.journal.append(stuck, Event::Retried).await.unwrap();
        life.until(stuck, is(State::Anchored)).await;
    });
}

#[test]
fn a_cancelled_attempt_is_stopped_and_its_late_answer_goes_nowhere() {
    story(sim_doing([Act::Answer(10, SECOND)]), async |life, _| {
        let id = life.submit("").await;
        life.until(id, is(State::Running)).await;
        life.context.journal.append(id, Event::Cancelled { by: Party::Submitter }).await.unwrap();
        let next = life.until(life.submit("").await, is(State::Anchored)).await;
        sleep(60 * SECOND).await;
        assert_eq!((life.task(id).state, life.task(id).result), (State::Cancelled, None));
        assert_eq!((next.attempts.len(), next.attempts[0].engine.generation.0), (1, 2));
        assert!(life.context.journal.append(next.id, Event::Cancelled { by: Party::Submitter }).await.is_err());
    });
}

#[test]
fn a_panic_in_any_actor_is_survived() {
    for (site, actor) in PANIC_SITES {
        story(sim_doing([Act::Die]), async |life, sim| {
            sim.world.lock().panics.insert(site);
            life.until(life.submit("").await, is(State::Anchored)).await;
            let world = sim.world.lock();
            let noticed =
                if actor == "journal" { "the store panicked".into() } else { format!("actor failed: {actor} it") };
            assert!(world.panics.is_empty() && world.log.contains(&noticed), "{site}\n{}", world.log);
        });
    }
}

#[test]
fn a_crash_spends_an_attempt_and_a_clean_stop_does_not() {
    for (clean, owner) in [(false, Owner::Attempt), (true, Owner::Host)] {
        let mut sim = Sim::new(0);
        let id = sim.live(async |life, tree| {
            let id = life.until(life.submit("").await, is(State::Running)).await.id;
            if clean {
                tree.take().unwrap().stop().await;
            }
            id
        });
        story(sim, async |life, _| {
            let task = life.until(id.unwrap(), is(State::Anchored)).await;
            assert!(causes(&task)[0].starts_with("interrupted"));
            assert_eq!(task.attempts.iter().map(|attempt| attempt.owner).collect::<Vec<_>>(), [Some(owner), None]);
        });
    }
}

#[test]
fn a_failing_disk_acknowledges_nothing_and_recovers() {
    for trouble in [Trouble::DiskFull, Trouble::FsyncFails] {
        story(Sim::new(0), async |life, sim| {
            let late = life.until(sim.commit("late"), is(State::Seen)).await.id;
            let id = life.until(life.submit("").await, is(State::Running)).await.id;
            sim.world.lock().troubles.insert(trouble);
            sleep(300 * SECOND).await;
            assert!(life.is_paused_for(Pause::Disk) && !life.register(late, "late").await);
            assert_eq!(life.task(id).signature, None);
            sim.world.lock().troubles.clear();
            let task = life.until(id, is(State::Anchored)).await;
            assert_eq!((task.last_failure().unwrap().code, task.spent_attempts()), (Code::ResultPersistFailed, 0));
            assert!(life.register(late, "late").await);
        });
    }
}

#[test]
fn a_damaged_payload_parks_its_task_and_gets_no_receipt() {
    for (kind, code) in [(Kind::Input, Code::InputCommitmentMismatch), (Kind::Result, Code::ResultPersistFailed)] {
        let mut sim = Sim::unfunded(0);
        let reached = if kind == Kind::Input { State::Queued } else { State::Signed };
        let task = sim.live(async |life, _| life.until(life.submit("").await, is(reached)).await.id).unwrap();
        sim.world.lock().disk.files.get_mut(&Payload { task, kind }).unwrap()[30] ^= 1;
        sim.fund_executor();
        sim.live(async |life, _| {
            sleep(60 * SECOND).await;
            assert!(life.task(task).parked_for(code) && life.task(task).nonce.is_none());
        });
    }
}

#[test]
fn inference_goes_on_while_receipts_cannot_be_anchored() {
    let troubles = [(Trouble::NodeDown, "simulated"), (Trouble::Follower, "no block includes them")];
    for (trouble, problem) in troubles {
        let sim = Sim::new(0);
        sim.engine.script().load_time = 200 * SECOND;
        story(sim, async |life, sim| {
            let mut ids = Vec::new();
            for _ in 0..70 {
                ids.push(life.submit("").await);
            }
            sim.world.lock().troubles.insert(trouble);
            sleep(600 * SECOND).await;
            assert!(ids.iter().all(|id| matches!(life.task(*id).state, State::Signed | State::Sent)));
            assert!(life.receipts_problem().contains(problem), "{}", life.receipts_problem());
            sim.world.lock().troubles.clear();
            sleep(15 * SECOND).await;
            assert!(ids.iter().all(|id| life.task(*id).state == State::Anchored), "many receipts go out at once");
        });
    }
}

#[test]
fn a_missing_account_is_named_and_waited_for() {
    story(Sim::unfunded(0), async |life, sim| {
        let id = life.submit("").await;
        sleep(60 * SECOND).await;
        assert!(life.receipts_problem().contains("no account"));
        sim.fund_executor();
        life.until(id, is(State::Anchored)).await;
    });
}

#[test]
fn a_receipt_whose_nonce_was_used_elsewhere_takes_the_next() {
    story(Sim::new(0), async |life, sim| {
        sim.world.lock().troubles.insert(Trouble::Follower);
        let task = life.until(life.submit("").await, is(State::Sent)).await;
        sim.transfer(&Key::from_seed(EXECUTOR_SEED), &Key::dev_funder());
        sim.world.lock().troubles.clear();
        assert_eq!((task.nonce, life.until(task.id, is(State::Anchored)).await.nonce), (Some(0), Some(1)));
    });
}

#[test]
fn a_lost_receipt_is_sent_again_and_a_lost_task_parks_until_it_returns() {
    story(Sim::new(0), async |life, sim| {
        let task = life.until(life.submit("").await, is(State::Anchored)).await;
        let lost_at = task.anchor.unwrap();
        sim.world.lock().lose_blocks_above(lost_at.height - 1);
        life.until(task.id, |task| task.anchor.is_some_and(|anchor| anchor.at_ms > lost_at.at_ms)).await;

        sim.world.lock().lose_blocks_above(0);
        life.until(task.id, |task| task.parked_for(Code::TaskNotOnChain)).await;
        sim.fund_executor();
        let text = sim.world.lock().texts.keys().next().unwrap().clone();
        assert_eq!(life.until(sim.commit(&text), is(State::Anchored)).await.attempts.len(), 1);
    });
}

#[test]
fn a_crash_while_the_node_lags_loses_no_receipt() {
    for crash_after_ms in (0..1400).step_by(20) {
        let mut sim = Sim::new(crash_after_ms);
        sim.live(async |life, _| {
            life.until(life.submit("").await, is(State::Anchored)).await;
            life.sim.world.lock().troubles.insert(Trouble::NodeLags);
            sleep(std::time::Duration::from_millis(crash_after_ms)).await;
        });
        sim.assert_sound();
    }
}

#[test]
fn a_new_folder_starts_near_the_tip() {
    let sim = Sim::new(0);
    let old = sim.commit("old");
    (0..1000).for_each(|_| sim.produce_block());
    story(sim, async |life, _| {
        life.until(life.submit("").await, is(State::Anchored)).await;
        assert_eq!(life.context.journal.task(old), Ok(None));
    });
}
