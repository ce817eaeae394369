//! Every payload has an end, and none comes early because of the clock.

use std::time::Duration;

use mbongo_worker::{
    clock::millis,
    contract::Code,
    ids::TaskId,
    journal::{Event, State},
    protocol::ErrorCode,
};
use tokio::time::sleep;

use super::{
    Life, SECOND, Sim,
    scenarios::{is, sim_doing, story},
    world::Trouble,
};
use crate::support::Act;

/// Stands for a day, so that a week passes quickly.
const DAY: Duration = Duration::from_secs(240);
/// Two of the Janitor's trials, and some of its rounds.
const UNTIL_BELIEVED: Duration = Duration::from_secs(140);

fn with_short_days(mut sim: Sim) -> Sim {
    (sim.settings.retention, sim.settings.history) = (7 * DAY, 90 * DAY);
    sim
}

impl Life {
    fn payloads(&self) -> usize {
        self.sim.world.lock().disk.files.len()
    }

    fn set_clock_error(&self, days: i64) {
        self.sim.world.lock().clock_error_ms = days * millis(DAY) as i64;
    }

    /// A task with its input and its result stored, which the chain loses before any receipt is in a block.
    async fn lost_with_result(&self) -> TaskId {
        let id = self.submit("").await;
        self.sim.world.lock().troubles.insert(Trouble::Follower);
        self.until(id, is(State::Sent)).await;
        self.sim.world.lock().lose_blocks_above(1);
        self.until(id, |task| task.parked_for(Code::TaskNotOnChain)).await;
        self.wait(|| !self.context.chain_view.is_reconciling()).await;
        self.sim.world.lock().troubles.clear();
        id
    }
}

#[test]
fn the_result_of_a_lost_task_can_be_fetched_and_then_deleted_or_cancelled() {
    for cancels in [false, true] {
        story(Sim::new(0), async |life, sim| {
            let id = life.lost_with_result().await;
            let status = life.status(id).await.unwrap();
            assert!(status.is_off_chain() && status.result_available && status.expires_at.is_some());
            life.front.result(id).await.unwrap();
            for _ in 0..2 {
                let ended = if cancels { life.front.cancel(id).await } else { life.front.delete_result(id).await };
                assert!(ended.unwrap().gave_up());
            }
            assert_eq!(life.payloads(), 0);

            let text = sim.world.lock().texts.keys().next().unwrap().clone();
            life.until(sim.commit(&text), |task| task.height.is_some()).await;
            sleep(30 * SECOND).await;
            assert_eq!(life.task(id).anchor, None, "a receipt for a result that is gone");
        });
    }
}

#[test]
fn the_result_of_a_lost_task_expires_even_if_its_input_has_gone_before() {
    for input_has_gone in [false, true] {
        story(with_short_days(Sim::new(0)), async |life, _| {
            let id = life.lost_with_result().await;
            if input_has_gone {
                life.context.journal.append(id, Event::InputExpired).await.unwrap();
            }
            sleep(6 * DAY).await;
            life.front.result(id).await.unwrap();
            life.until(id, |task| !task.has_result).await;
            assert_eq!(life.front.result(id).await.unwrap_err().code(), Some(ErrorCode::ResultExpired));
            assert!(life.wait(|| life.payloads() == 0).await);
        });
    }
}

#[test]
fn a_result_expires_even_if_the_chain_has_lost_its_receipt() {
    let mut sim = with_short_days(Sim::new(0));
    let id = sim.live(async |life, _| {
        let id = life.until(life.submit("").await, is(State::Anchored)).await.id;
        life.sim.world.lock().lose_blocks_above(0);
        life.until(id, |task| task.state == State::Parked && task.can_deliver()).await.id
    });
    sim.epoch_ms += millis(8 * DAY);
    sim.live(async |life, _| life.until(id.unwrap(), |task| !task.has_result).await);
}

#[test]
fn payloads_expire_and_then_histories_but_never_a_result_whose_receipt_is_on_its_way() {
    let mut sim = with_short_days(sim_doing([Act::CutOff]));
    let ids = sim.live(async |life, _| {
        let parked = life.until(life.submit("").await, is(State::Parked)).await.id;
        let anchored = life.until(life.submit("").await, is(State::Anchored)).await.id;
        life.sim.world.lock().troubles.insert(Trouble::Follower);
        [parked, anchored, life.until(life.submit("").await, is(State::Sent)).await.id]
    });
    for (days, lasts, files, histories) in [(5, UNTIL_BELIEVED, 4, 3), (2, UNTIL_BELIEVED, 2, 3), (91, 8 * DAY, 2, 1)] {
        sim.epoch_ms += millis(days * DAY);
        sim.live(async |life, _| {
            sleep(lasts).await;
            let known = ids.unwrap().into_iter().filter(|id| life.context.journal.task(*id).unwrap().is_some());
            assert_eq!((known.count(), life.payloads()), (histories, files), "after {days} more days");
        });
    }
}

#[test]
fn a_clock_that_jumps_ahead_for_a_moment_deletes_nothing_even_across_restarts() {
    let mut sim = with_short_days(Sim::new(0));
    let unregistered = sim.commit("no input");
    sim.live(async |life, _| {
        life.until(life.submit("").await, is(State::Anchored)).await;
        life.set_clock_error(100);
        sleep(9 * SECOND).await;
    });
    for _ in 0..3 {
        sim.live(async |_, _| sleep(9 * SECOND).await);
    }
    story(sim, async |life, _| {
        life.set_clock_error(0);
        sleep(UNTIL_BELIEVED).await;
        assert_eq!((life.payloads(), life.task(unregistered).state), (1, State::Seen));
    });
}

#[test]
fn a_result_that_a_wrong_clock_dated_is_kept_for_the_usual_time() {
    for error_days in [-100, 100] {
        story(with_short_days(Sim::new(0)), async |life, _| {
            sleep(SECOND).await;
            life.set_clock_error(error_days);
            let id = life.until(life.submit("").await, is(State::Anchored)).await.id;
            sleep(5 * SECOND).await;
            life.set_clock_error(0);
            sleep(6 * DAY).await;
            assert!(life.task(id).has_result);
            life.until(id, |task| !task.has_result).await;
        });
    }
}
