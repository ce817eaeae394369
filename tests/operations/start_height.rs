//! A key that moves to a new data folder while the chain holds older tasks for it.

use mbongo_worker::{
    chain::{Chain, Key},
    clock::now_ms,
    ids::{ObjectRef, TaskId, random},
    journal::{Change, Cursor, Extension, Forgotten, Start, State},
};

use crate::{
    run,
    support::{TestHost, eventually},
    with_keys_of,
};

/// More than a new folder looks back by itself.
const LONG_AGO_BLOCKS: usize = 100;
const TEXT: &str = "an old note";

struct Moved {
    host: TestHost,
    /// In the order of their blocks, with their heights. The last was anchored by the key's former host.
    tasks: [(TaskId, u64); 3],
}

impl Moved {
    /// The host is stopped, on an empty folder.
    async fn new() -> Self {
        let host = TestHost::start().await;
        let mut tasks = [(TaskId::default(), 0); 3];
        for slot in &mut tasks {
            let task = host.task_for(&Key::dev_funder(), &host.config.profiles[0], TEXT);
            host.commit(&Key::dev_funder(), std::slice::from_ref(&task)).await;
            *slot = (task.id(), host.until(task.id(), State::Seen).await.height.unwrap());
        }
        let mut moved = Self { host, tasks };
        moved.pass_time();
        moved.run(tasks[2].0).await;
        moved.pass_time();
        let host = &mut moved.host;
        host.stop().await;
        host.data_dir = with_keys_of(&host.data_dir, &host.data_dir.path().with_extension("new"));
        moved
    }

    fn pass_time(&self) {
        (0..LONG_AGO_BLOCKS).for_each(|_| _ = self.host.devnet.produce_block().unwrap());
    }

    async fn run(&self, id: TaskId) {
        let input = self.host.config.profiles[0].job.input.envelope(TEXT);
        self.host.journal().register(id, input.as_bytes(), ObjectRef(random()), 0).await.unwrap();
        self.host.until(id, State::Anchored).await;
    }

    /// Makes the folder one that has read the chain, has none of the tasks, and does not know where it began.
    async fn leave_start_unrecorded(&self, forgotten: Forgotten) {
        let tip = self.host.chain.height().await.unwrap();
        let hash = self.host.chain.blocks(tip..=tip).await.unwrap()[0].hash();
        let cursor = Cursor { blocks: vec![(tip, hash)], ..Cursor::default() };
        let journal = self.host.data_dir.open_journal().await.unwrap();
        journal.write(vec![Change::meta(&cursor), Change::meta(&forgotten)]).await.unwrap();
    }

    /// The states of the three tasks, once the host has read to the tip.
    async fn start_at(&mut self, height: Option<u64>) -> [Option<State>; 3] {
        self.host.config.settings.start_height = height;
        self.host.restart().await;
        eventually("the tip", async || self.host.context().chain_view.sync().await.ok()).await;
        assert!(!self.host.context().chain_view.is_reconciling());
        self.tasks.map(|(id, _)| self.host.journal().task(id).unwrap().map(|task| task.state))
    }
}

const SEEN: Option<State> = Some(State::Seen);
const ANCHORED: Option<State> = Some(State::Anchored);

#[tokio::test(flavor = "multi_thread")]
async fn tasks_are_taken_from_the_start_height_on_and_a_later_one_skips_nothing() {
    let mut moved = Moved::new().await;
    let (waiting, height) = moved.tasks[1];
    moved.host.config.front.allowed = vec![Key::from_seed([7; 32]).address()];
    assert_eq!(moved.start_at(Some(height)).await, [None; 3]);
    moved.host.config.front.allowed.push(Key::dev_funder().address());
    assert_eq!(moved.start_at(Some(height + 1)).await, [None, SEEN, ANCHORED]);
    moved.run(waiting).await;

    moved.host.stop().await;
    let meanwhile = moved.host.task_for(&Key::dev_funder(), &moved.host.config.profiles[0], TEXT);
    moved.host.commit(&Key::dev_funder(), std::slice::from_ref(&meanwhile)).await;
    moved.pass_time();
    let tip = moved.host.chain.height().await.unwrap();
    assert_eq!(moved.start_at(Some(tip)).await, [None, ANCHORED, ANCHORED]);
    assert!(moved.host.journal().task(meanwhile.id()).unwrap().is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lower_height_adds_older_tasks_once_and_brings_back_no_forgotten_one() {
    let mut moved = Moved::new().await;
    assert_eq!(moved.start_at(None).await, [None; 3]);
    let (forgotten, height) = moved.tasks[1];
    assert_eq!(moved.start_at(Some(height)).await, [None, SEEN, ANCHORED]);
    moved.host.journal().write(vec![Change::Forget(forgotten, 1)]).await.unwrap();

    let export = moved.host.data_dir.path().with_extension("jsonl");
    run(&moved.host.data_dir, &format!("journal export {}", export.display())).await.ok();
    moved.host.stop().await;
    moved.host.data_dir = with_keys_of(&moved.host.data_dir, &export.with_extension("restored"));
    run(&moved.host.data_dir, &format!("journal import {}", export.display())).await.ok();
    assert_eq!(moved.start_at(Some(height)).await, [None, None, ANCHORED]);
    assert_eq!(moved.start_at(Some(0)).await, [SEEN, None, ANCHORED]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_that_does_not_know_where_it_began_takes_only_tasks_that_it_cannot_have_forgotten() {
    let mut old = Moved::new().await;
    old.leave_start_unrecorded(Forgotten::Before(now_ms())).await;
    assert_eq!(old.start_at(Some(old.tasks[2].1)).await, [None; 3]);
    assert_eq!(old.start_at(Some(0)).await, [None; 3]);

    let mut young = Moved::new().await;
    young.leave_start_unrecorded(Forgotten::Unknown).await;
    assert_eq!(young.start_at(Some(0)).await, [SEEN, SEEN, ANCHORED]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reading_of_older_blocks_that_was_cut_short_is_finished_without_the_setting() {
    let mut moved = Moved::new().await;
    moved.start_at(None).await;
    moved.host.stop().await;
    let (journal, first) = (moved.host.data_dir.open_journal().await.unwrap(), moved.tasks[1].1);
    let start: Start = journal.meta().unwrap().unwrap();
    let extension = Some(Extension { first, read_to: first - 1 });
    journal.write(vec![Change::meta(&Start { extension, ..start })]).await.unwrap();
    drop(journal);
    assert_eq!(moved.start_at(None).await, [None, SEEN, ANCHORED]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_height_that_the_node_has_not_reached_is_named_and_can_be_corrected() {
    let mut moved = Moved::new().await;
    moved.host.config.settings.start_height = Some(1_000_000);
    moved.host.restart().await;
    assert!(moved.host.context().chain_view.sync().await.unwrap_err().contains("start_height is 1000000"));
    assert_eq!(moved.start_at(Some(0)).await, [SEEN, SEEN, ANCHORED]);
}
