//! Hosts and nodes that keep dying, and who gets the blame.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use mbongo_worker::{
    actors::{FreeEngine, WorkOrder},
    admin::web::obstacles,
    ids::{Generation, TaskId},
    journal::{EngineTag, Owner, State, Task},
};
use tokio::time::sleep;

use super::{Life, SECOND, Sim};
use crate::{checker::CANARY, support::Act};

const LONG_ANSWER: Act = Act::Answer(20, SECOND);
const CRASH_LOOP: &str = "work keeps being lost";

/// A host that was stopped with these tasks queued and none begun. A task takes 20 s, and a probe 1 s.
fn queued(engines: usize, texts: &[&str]) -> (Sim, Vec<TaskId>) {
    let mut sim = Sim::new(0);
    sim.on_text(|text| if text.contains(CANARY) { LONG_ANSWER } else { Sim::ANSWER });
    sim.engines = 0;
    let ids = sim.live(async |life, _| {
        let mut ids = Vec::new();
        for text in texts {
            ids.push(life.submit(text).await);
        }
        ids
    });
    sim.engines = engines;
    (sim, ids.unwrap())
}

impl Life {
    fn count_in(&self, state: State, ids: &[TaskId]) -> usize {
        ids.iter().filter(|id| self.task(**id).state == state).count()
    }

    fn attempts_of(&self, ids: &[TaskId]) -> usize {
        ids.iter().map(|id| self.task(*id).attempts.len()).sum()
    }

    fn shows_crash_loop(&self) -> bool {
        self.context.health.read(obstacles).iter().any(|obstacle| obstacle.starts_with(CRASH_LOOP))
    }
}

/// Leaves a host alone, which must then anchor every task and be ready.
fn assert_recovers(mut sim: Sim, ids: &[TaskId]) {
    sim.live(async |life, _| {
        for id in ids {
            life.until(*id, |task| task.state == State::Anchored).await;
        }
        assert!(!life.shows_crash_loop());
    });
    sim.assert_sound();
}

#[test]
fn a_host_that_never_lives_long_enough_for_a_task_parks_none_and_is_not_ready() {
    let (too_short_for_a_probe, enough_for_probes) = (Duration::from_millis(1700), 10 * SECOND);
    for uptime in [too_short_for_a_probe, enough_for_probes] {
        for (engines, tasks) in [(1, 1), (1, 3), (2, 3)] {
            let (mut sim, ids) = queued(engines, &vec![""; tasks]);
            for crashes in 0..40 {
                sim.live(async |life, _| {
                    sleep(uptime).await;
                    assert_eq!(life.count_in(State::Parked, &ids), 0, "after {crashes} lives of {uptime:?}");
                    assert_eq!(life.shows_crash_loop(), crashes >= 2, "after {crashes} lives of {uptime:?}");
                });
            }
            assert_recovers(sim, &ids);
        }
    }
}

#[test]
fn fifteen_kills_that_each_strike_one_of_three_tasks_park_none() {
    let (mut sim, ids) = queued(1, &[""; 3]);
    for kills in 0..15 {
        sim.live(async |life, _| assert!(life.wait(|| life.attempts_of(&ids) > kills).await));
    }
    assert_recovers(sim, &ids);
}

#[test]
fn an_engine_that_is_killed_every_few_seconds_parks_nothing() {
    let (mut sim, ids) = queued(1, &[""]);
    sim.live(async |life, _| {
        for _ in 0..100 {
            life.wait(|| !life.sim.engine.alive().is_empty()).await;
            sleep(10 * SECOND).await;
            life.sim.engine.kill();
        }
        assert!(life.attempts_of(&ids) > 5);
    });
    assert_recovers(sim, &ids);
}

/// Restarts the host whenever its engine is given a poisonous text, until no task is unfinished. Gives the tasks.
fn outlast_poison(sim: &mut Sim, ids: &[TaskId]) -> Vec<Task> {
    let poisoned = Arc::new(AtomicBool::new(false));
    let flag = poisoned.clone();
    sim.on_text(move |text| {
        flag.fetch_or(text.ends_with("poison"), Ordering::SeqCst);
        if text.contains(CANARY) { LONG_ANSWER } else { Sim::ANSWER }
    });
    for _ in 0..30 {
        poisoned.store(false, Ordering::SeqCst);
        let ended = sim.live(async |life, _| {
            let is_done = || life.context.journal.unfinished(|tasks| tasks.is_empty());
            assert!(life.wait(|| poisoned.load(Ordering::SeqCst) || is_done()).await);
            is_done().then(|| ids.iter().map(|id| life.task(*id)).collect())
        });
        if let Some(tasks) = ended.unwrap() {
            return tasks;
        }
    }
    panic!("the host never got over its poison\n{}", sim.world.lock().log);
}

#[test]
fn a_lone_task_that_kills_its_host_is_parked_after_its_five_attempts() {
    let (mut sim, ids) = queued(1, &["poison"]);
    let task = &outlast_poison(&mut sim, &ids)[0];
    assert_eq!((task.state, task.attempts.len()), (State::Parked, 5));
    sim.assert_sound();
}

#[test]
fn tasks_that_kill_their_host_neither_block_nor_park_the_others() {
    for engines in [1, 2] {
        let (mut sim, ids) = queued(engines, &["poison", "poison", "sound", "sound"]);
        let tasks = outlast_poison(&mut sim, &ids);
        let states: Vec<_> = tasks.iter().map(|task| task.state).collect();
        assert_eq!(states, [State::Parked, State::Parked, State::Anchored, State::Anchored]);
        let first_parked_ms = tasks[0].state_since_ms.min(tasks[1].state_since_ms);
        assert!(tasks[2].attempts.last().unwrap().started_at_ms < first_parked_ms, "{tasks:#?}");
        sim.assert_sound();
    }
}

#[test]
fn a_host_that_dies_with_no_task_running_clears_them_and_a_clean_stop_does_not() {
    for (clean, spent) in [(false, 0), (true, 1)] {
        let (mut sim, ids) = queued(1, &[""]);
        sim.live(async |life, _| life.wait(|| life.attempts_of(&ids) == 1).await);
        sim.engines = 0;
        sim.live(async |life, tree| {
            life.until(ids[0], |task| task.spent_attempts() == 1).await;
            if clean {
                tree.take().unwrap().stop().await;
            }
        });
        sim.live(async |life, _| {
            sleep(SECOND).await;
            assert_eq!(life.task(ids[0]).spent_attempts(), spent);
        });
    }
}

/// Claims the next ticket as a fleet's node does, and dies with whatever it is given.
async fn claim_and_die(life: &Life, node: String) {
    let job = &life.sim.profile.job;
    let offer = FreeEngine {
        task: life.context.next_in_line(job.digest, 1).await.unwrap().pop(),
        engine: EngineTag { node: Some(node), generation: Generation(1), preset: "plain".into() },
        job_specs: Vec::new(),
        preferred_preset: "plain".into(),
        reader_revision: mbongo_worker::decode::READER_REVISION,
        runtime: job.spec.runtime.clone(),
        model: job.spec.model.artifact_sha256.parse().unwrap(),
    };
    if offer.task.is_some() {
        let order = life.context.work_source().claim(offer).await;
        assert!(matches!(order, Some(WorkOrder::Run(_))));
        sleep(8 * SECOND).await;
    }
    sleep(SECOND).await;
}

#[test]
fn a_fleets_only_node_that_keeps_dying_parks_nothing_even_if_its_name_changes() {
    for renamed in [false, true] {
        let (mut sim, ids) = queued(0, &[""; 3]);
        sim.live(async |life, _| {
            for kills in 0..60 {
                claim_and_die(life, format!("node-{}", if renamed { kills } else { 0 })).await;
            }
            assert!(life.attempts_of(&ids) >= 2 && life.shows_crash_loop());
        });
        sim.engines = 1;
        assert_recovers(sim, &ids);
    }
}

/// The engine's end reaches the Scheduler first, since the Supervisor needs several steps to stop an actor.
#[test]
fn an_engine_that_ends_during_a_clean_stop_costs_its_task_nothing() {
    let (mut sim, ids) = queued(1, &[""]);
    sim.live(async |life, tree| {
        life.wait(|| life.sim.engine.script().calls == 1).await;
        drop(tree.take());
        life.sim.engine.kill();
        let task = life.until(ids[0], |task| task.state == State::Queued).await;
        assert_eq!(task.last_failure().unwrap().cause, "interrupted: the host was asked to stop");
        assert_eq!(task.attempts[0].owner, Some(Owner::Host));
    });
    assert_recovers(sim, &ids);
}
