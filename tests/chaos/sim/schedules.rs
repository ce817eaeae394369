//! Seeded random schedules of every fault. `CHAOS_SEEDS=a..b` chooses the seeds.

use std::{panic::AssertUnwindSafe, sync::Mutex, time::Duration};

use mbongo_worker::{
    chain::Key,
    contract::Code,
    ids::TaskId,
    journal::{Event, Owner, Party, Record},
};
use tokio::time::sleep;

use super::{EXECUTOR_SEED, Life, SECOND, Sim, world::Trouble};
use crate::{
    checker::{Ending, canary, ending, has_vanished},
    support::Act,
};

const DEFAULT_SEEDS: std::ops::Range<u64> = 0..200;
const TROUBLES: [Trouble; 12] = [
    Trouble::DiskFull,
    Trouble::FsyncFails,
    Trouble::VaultUnreadable,
    Trouble::NodeDown,
    Trouble::NodeLags,
    Trouble::NodeLagsALittle,
    Trouble::ClientsNodeLags,
    Trouble::NodeStorageFails,
    Trouble::RefusalsReworded,
    Trouble::FrontRepliesLost,
    Trouble::RepliesLost,
    Trouble::Follower,
];

/// A call or a log line inside each actor, and inside the journal's writer.
pub const PANIC_SITES: [(&str, &str); 11] = [
    ("actor failed", "supervisor"),
    ("chain.height", "watcher"),
    ("chain.nonce", "receipts"),
    ("vault.get input", "preflight"),
    ("attempt started", "scheduler"),
    ("result stored", "scheduler"),
    ("vault.list", "janitor"),
    ("engine.measure", "verifier"),
    ("engine.start", "server-1"),
    ("engine ready", "server-1"),
    ("store.commit", "journal"),
];

/// The clients: the texts that they have committed, and not yet had acknowledged.
type Unregistered = Vec<(TaskId, String)>;

fn run(seed: u64, removed_guard: Option<Trouble>) -> (Sim, Vec<String>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut sim = if rng.u8(..8) == 0 { Sim::unfunded(seed) } else { Sim::new(seed) };
    sim.engines = rng.usize(1..=2);
    let (mut dice, flakiness) = (rng.fork(), rng.u8(..30));
    sim.on_text(move |text| match dice.u8(..100) {
        _ if text.ends_with("poison") => Act::Die,
        _ if text.ends_with("long") => Act::CutOff,
        roll if roll < flakiness => dice.choice([Act::Die, Act::Die, Act::Stall, Act::Garble, Act::Panic]).unwrap(),
        _ => Act::Answer(5, Duration::from_millis(dice.u64(..300))),
    });

    let mut clients = Unregistered::new();
    for _ in 0..rng.u8(1..=6) {
        sim.live(async |life, tree| {
            life.sim.world.lock().troubles.extend(removed_guard);
            // Some lives are so short that they end during recovery.
            for _ in 0..rng.choice([0, 1, 10, 40]).unwrap() {
                disturb(life, &mut rng, &mut clients).await;
            }
            sleep(Duration::from_millis(rng.u64(..400))).await;
            if let Some(tree) = tree.take_if(|_| rng.u8(..4) == 0) {
                tree.stop().await;
            }
        });
        sim.world.lock().troubles.retain(|trouble| TROUBLES.contains(trouble) && rng.bool());
    }
    sim.on_text(|text| if text.ends_with("poison") { Act::Die } else { Sim::ANSWER });
    let mut violations = sim.violations();
    let world = sim.world.lock();
    violations
        .extend(world.texts.iter().filter_map(|(text, id)| wrongly_parked(text, &world.disk.durable_records(*id))));
    drop(world);
    (sim, violations)
}

async fn disturb(life: &Life, rng: &mut fastrand::Rng, clients: &mut Unregistered) {
    let (sim, executor) = (&life.sim, Key::from_seed(EXECUTOR_SEED));
    let known: Vec<_> = sim.world.lock().texts.clone().into_iter().collect();
    match rng.u8(..40) {
        0..10 => {
            let kind = rng.choice(["poison", "long", "a", "b", "c", "d", "e", "f", "g", "h"]).unwrap();
            let text = format!("{} {kind}", canary(known.len()));
            // Our client costs many signatures, so the others hand their input straight to the journal.
            match rng.u8(..3) {
                0 => _ = life.start_client(&text),
                _ => clients.push((sim.commit(&text), text)),
            }
        }
        10..13 => sim.engine.kill(),
        13..18 => _ = sim.world.lock().troubles.insert(rng.choice(TROUBLES).unwrap()),
        18..24 => {
            sim.world.lock().troubles.retain(|trouble| !TROUBLES.contains(trouble));
            sim.engine.script().dies_at_start = false;
            sim.engine.drift(None);
        }
        24 => sim.engine.script().dies_at_start = true,
        25 => sim.engine.drift(rng.choice([
            Code::ModelNotFound,
            Code::ModelDigestMismatch,
            Code::RuntimeRevisionMismatch,
        ])),
        26 => sim.engine.script().memory_bytes += 2 << 30,
        27 => sim.engine.script().preset = format!("preset-{}", rng.u8(..3)),
        28..31 => _ = sim.world.lock().panics.insert(rng.choice(PANIC_SITES).unwrap().0),
        31 | 32 => sim.world.lock().ledger.clear_mempool(),
        33 => sim.transfer(&executor, &Key::dev_funder()),
        34 => {
            let world = &mut *sim.world.lock();
            world.lose_blocks_above(world.ledger.height().saturating_sub(rng.choice([1, 3, 8, 40, u64::MAX]).unwrap()));
        }
        35 => sim.fund_executor(),
        // Its client sends a task again, which matters if the chain has lost it.
        36 => _ = rng.choice(&known).map(|(text, _)| sim.commit(text)),
        37 | 38 => {
            if let Some((_, id)) = rng.choice(&known) {
                let action = if rng.bool() { Event::Cancelled { by: Party::Operator } } else { Event::Retried };
                let _ = life.context.journal.append(*id, action).await;
            }
        }
        _ => sleep(rng.choice([10, 10, 10, 200]).unwrap() * SECOND).await,
    }
    sleep(Duration::from_millis(rng.u64(..1500))).await;
    if let Some((_, id)) = rng.choice(&known) {
        _ = life.status(*id).await;
    }
    for (id, text) in std::mem::take(clients) {
        if !life.register(id, &text).await {
            clients.push((id, text));
        }
    }
}

/// A sound task may be parked only for having vanished, or after five attempts that were really lost.
fn wrongly_parked(text: &str, records: &[Record]) -> Option<String> {
    let tally = |matches: fn(&Event) -> bool| records.iter().filter(|record| matches(&record.event)).count();
    let lost = tally(|event| matches!(event, Event::AttemptFailed { owner: Owner::Attempt, .. }));
    let excused = tally(|event| matches!(event, Event::AttemptExcused { .. }));
    let has_reason = text.ends_with("long") || lost - excused >= 5 || has_vanished(records);
    (ending(records) == Some(Ending::Parked) && !has_reason).then(|| format!("parked for no reason: {records:#?}"))
}

#[test]
fn the_invariants_hold_under_random_faults() {
    let parse =
        |range: String| range.split_once("..").map(|(from, to)| from.parse().unwrap()..to.parse().unwrap()).unwrap();
    let seeds = std::env::var("CHAOS_SEEDS").map_or(DEFAULT_SEEDS, parse);
    let threads = std::thread::available_parallelism().unwrap().get();
    let counts = Mutex::new(Counts::default());
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let (seeds, counts) = (seeds.clone().skip(thread).step_by(threads), &counts);
            scope.spawn(move || seeds.for_each(|seed| judge(seed, counts)));
        }
    });
    let Counts { tasks, anchored, final_answers, client_outcomes } = counts.into_inner().unwrap();
    println!("seeds {seeds:?}: {tasks} tasks ended, {anchored} of them anchored; none lost, none duplicated");
    println!("{final_answers} final statuses and {client_outcomes} outcomes of our client; none changed by itself");
    let is_thorough = anchored * 3 > tasks && final_answers >= tasks / 2 && client_outcomes * 5 > tasks;
    assert!(seeds.count() < 20 || is_thorough, "so few tasks get through that the schedules test little");
}

/// In these schedules a commit fails and is on disk all the same, while a client waits for that task to change.
#[test]
fn a_wait_that_times_out_gives_no_stale_status() {
    [621, 2034].into_iter().for_each(|seed| judge(seed, &Mutex::default()));
}

#[derive(Default)]
struct Counts {
    tasks: usize,
    anchored: usize,
    final_answers: usize,
    client_outcomes: usize,
}

fn judge(seed: u64, counts: &Mutex<Counts>) {
    let replay = format!("seed {seed} failed; replay it with CHAOS_SEEDS={seed}..{}", seed + 1);
    let (sim, violations) = std::panic::catch_unwind(AssertUnwindSafe(|| run(seed, None))).expect(&replay);
    let world = sim.world.lock();
    assert!(violations.is_empty(), "{}\n{}\n{replay}", world.log, violations.join("\n"));
    let endings: Vec<_> = world.texts.values().filter_map(|id| ending(&world.disk.durable_records(*id))).collect();
    let mut counts = counts.lock().unwrap();
    counts.tasks += endings.len();
    counts.anchored += endings.iter().filter(|ending| **ending == Ending::Anchored).count();
    counts.final_answers += sim.final_answers;
    counts.client_outcomes += world.clients.len();
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..15 {
        let [first, second] = [(); 2].map(|()| std::mem::take(&mut run(seed, None).0.world.lock().log));
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn the_checker_catches_a_removed_fsync() {
    let catches =
        |guard, words| (0..40).any(|seed| run(seed, Some(guard)).1.iter().any(|violation| violation.contains(words)));
    assert!(catches(Trouble::VaultSkipsFsync, "is signed before its result is on disk"));
    assert!(catches(Trouble::StoreSkipsFsync, "invariant 2"));
}
