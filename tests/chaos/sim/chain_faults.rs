//! A node that lags, loses blocks or words its refusals anew, and what clients are told meanwhile.

use mbongo_worker::{
    client::{Outcome, Oversize, Terms},
    contract::Code,
    journal::{Change, Cursor, Event, State},
    protocol::{self, ErrorCode},
};
use tokio::time::{sleep, timeout};

use super::{
    Life, SECOND, Sim,
    scenarios::{is, story},
    world::Trouble,
};

/// A chain with some history, on which every lag shows.
fn grown(blocks: usize) -> Sim {
    let sim = Sim::new(0);
    (0..blocks).for_each(|_| sim.produce_block());
    sim
}

impl Life {
    fn trouble(&self, trouble: Trouble) {
        self.sim.world.lock().troubles.insert(trouble);
    }

    fn clear_troubles(&self) {
        self.sim.world.lock().troubles.clear();
    }

    fn lag(&self) -> Option<u64> {
        self.context.health.read(|health| health.chain.lag)
    }

    fn has_logged(&self, words: &str) -> bool {
        self.sim.world.lock().log.contains(words)
    }
}

#[test]
fn a_node_that_lags_is_shown_and_changes_no_task() {
    for trouble in [Trouble::NodeLagsALittle, Trouble::NodeLags] {
        story(grown(30), async |life, _| {
            let anchored = life.until(life.submit("").await, is(State::Anchored)).await;
            life.trouble(trouble);
            assert!(life.wait(|| life.lag().is_some()).await);
            let status = life.status(anchored.id).await.unwrap();
            assert!(status.state == protocol::State::Completed && status.node_behind.is_some());
            assert!(life.wait(|| life.lag().is_none()).await);
            assert_eq!(life.task(anchored.id), anchored);
        });
    }
}

#[test]
fn a_client_waits_out_a_lag_of_either_node_whenever_it_begins() {
    for trouble in [Trouble::NodeLagsALittle, Trouble::NodeLags, Trouble::ClientsNodeLags] {
        for begins_after_s in 0..7 {
            story(grown(30), async |life, sim| {
                let id = life.start_client("a note");
                sleep(begins_after_s * SECOND).await;
                life.trouble(trouble);
                assert_eq!(life.outcome(id).await, Outcome::Verified);
                assert_eq!((life.task(id).attempts.len(), sim.world.lock().client_reruns), (1, 0));
            });
        }
    }
}

#[test]
fn a_drain_waits_for_the_node_and_for_every_task() {
    story(grown(30), async |life, _| {
        life.until(life.submit("").await, is(State::Anchored)).await;
        life.trouble(Trouble::NodeLags);
        assert!(
            timeout(10 * SECOND, async { tokio::join!(life.context.drain(), life.context.drained()) }).await.is_err()
        );
        life.context.drained().await;
    });
    story(grown(30), async |life, _| {
        let id = life.submit("").await;
        life.trouble(Trouble::NodeLags);
        life.context.drain().await;
        life.context.drained().await;
        assert_eq!(life.task(id).state, State::Anchored);
    });
}

#[test]
fn a_wiped_chain_is_recognised_by_its_first_block_even_if_the_journal_kept_only_recent_hashes() {
    let mut sim = grown(1000);
    let id = sim.live(async |life, tree| {
        let id = life.until(life.submit("").await, is(State::Anchored)).await.id;
        tree.take().unwrap().stop().await;
        let mut cursor: Cursor = life.context.journal.meta().unwrap().unwrap();
        cursor.blocks.drain(..cursor.blocks.len() - 16);
        life.context.journal.write(vec![Change::meta(&cursor)]).await.unwrap();
        id
    });
    sim.live(async |_, _| sleep(5 * SECOND).await);
    sim.world.lock().lose_blocks_above(0);
    story(sim, async |life, sim| {
        life.until(id.unwrap(), |task| task.parked_for(Code::TaskNotOnChain)).await;
        assert!(sim.world.lock().ledger.height() < 5);
    });
}

#[test]
fn a_deep_loss_never_shows_in_the_status_of_a_task_below_it() {
    story(grown(70), async |life, sim| {
        let task = life.until(life.submit("").await, is(State::Anchored)).await;
        sleep(100 * SECOND).await;
        life.status(task.id).await.unwrap();
        sim.world.lock().lose_blocks_above(task.anchor.unwrap().height);
        while !life.has_logged("has lost the blocks") || life.context.chain_view.is_reconciling() {
            let status = life.status(task.id).await;
            assert!(status.is_err() || status.unwrap().state == protocol::State::Completed);
        }
        assert!(life.task(task.id).version > task.version, "the task lay between two remembered blocks");
        assert_eq!(life.status(task.id).await.unwrap().receipt_height, task.anchor.map(|anchor| anchor.height));
    });
}

#[test]
fn a_task_that_the_chain_loses_is_not_final_and_its_client_sends_it_again() {
    for lost_after_ms in (1000..7000).step_by(250) {
        story(Sim::new(lost_after_ms), async |life, sim| {
            let id = life.start_client("a note");
            sleep(std::time::Duration::from_millis(lost_after_ms)).await;
            sim.world.lock().lose_blocks_above(1);
            assert_eq!(life.outcome(id).await, Outcome::Verified, "{}", sim.world.lock().log);
        });
    }
}

#[test]
fn a_registration_that_meets_the_loss_of_its_task_is_told_to_wait() {
    story(Sim::new(0), async |life, sim| {
        let id = life.until(sim.commit("a note"), is(State::Seen)).await.id;
        let executor = life.context.key.address();
        let input = Terms::new(executor, sim.profile.clone()).input("a note", Oversize::Refuse).unwrap();
        let upload = life.front.upload(id, &input).await.unwrap();
        // With its input half stored, the task is taken back before its record can be written.
        let take_back = async {
            while sim.world.lock().disk.files.is_empty() {
                tokio::task::yield_now().await;
                tokio::time::advance(SECOND / 2000).await;
            }
            life.context.journal.append(id, Event::Unwound { height: 1 }).await.unwrap();
        };
        let (answer, ()) = tokio::join!(life.front.register(id, upload, executor), take_back);
        assert_eq!(answer.unwrap_err().code(), Some(ErrorCode::TaskNotOnChain));
        life.until(life.submit("").await, is(State::Anchored)).await;
    });
}

#[test]
fn a_storage_error_is_waited_out_by_client_and_host() {
    for begins_after_s in 0..5 {
        story(Sim::new(0), async |life, sim| {
            let id = life.start_client("a note");
            sleep(begins_after_s * SECOND).await;
            life.trouble(Trouble::NodeStorageFails);
            sleep(300 * SECOND).await;
            life.clear_troubles();
            assert_eq!((life.outcome(id).await, sim.world.lock().client_reruns), (Outcome::Verified, 0));
        });
    }
}

#[test]
fn no_text_of_a_refusal_is_needed() {
    story(Sim::new(0), async |life, sim| {
        life.trouble(Trouble::RefusalsReworded);
        // An earlier run committed this one long ago.
        sim.commit("early");
        (0..600).for_each(|_| sim.produce_block());
        assert_eq!(life.connect().await.unwrap().commit(&sim.task_for("early")).await.unwrap(), 2);
        let ids = ["one", "two", "three"].map(|text| life.start_client(text));
        for id in ids {
            assert_eq!(life.outcome(id).await, Outcome::Verified);
        }
        assert_eq!(sim.world.lock().client_reruns, 0);
    });
}

#[test]
fn a_refusal_that_the_blocks_do_not_bear_out_parks_nothing() {
    story(Sim::new(0), async |life, _| {
        let id = life.submit("").await;
        life.trouble(Trouble::NodeBlamesReceipts);
        sleep(60 * SECOND).await;
        assert_eq!(life.task(id).state, State::Sent);
    });
}
