//! Every fault at every system call that changes the data folder, on the real binary, sled and vault.
//!
//! Each scenario is first played with no fault, to find its calls. Then it is played again for each call and fault.
//! `SWEEP=all` plays all of those cases, and any other text is a regular expression for their names. By default a sample is
//! played, which `SWEEP_SEED` chooses.

mod scenarios;
mod tracer;
mod trap;
mod trial;

use std::{collections::BTreeMap, env, sync::Arc, time::Instant};

use futures_util::{StreamExt, stream};
use regex::Regex;
use strum::VariantArray;
use tokio::sync::Semaphore;

use self::{
    scenarios::Scenario,
    trap::{Call, Fault, Trap},
    trial::Trial,
};
use crate::{
    loop_disk::LoopDisk,
    support::{PATIENCE, process::Log, stand_in::StandIn},
};

const SAMPLE: usize = 32;
/// A trial mostly waits: for a block, for the journal's next test of its disk, for the janitor.
const TRIALS_AT_ONCE: usize = 24;
/// Some machines have only eight loop devices.
static LOOP_DEVICES: Semaphore = Semaphore::const_new(6);
/// How often a case is played before its call counts as one that only the first play made, as a timer's fsync may be.
const PLAYS_TO_REACH: usize = 2;
/// Names no call, so its power cut comes when the scenario disarms the trap.
const AFTER_LAST_CALL: &str = "after the last call";
const PROGRESS_EVERY: usize = 100;
const SHOWN_LOG_LINES: usize = 25;

struct Case {
    scenario: Scenario,
    fault: Fault,
    call: Call,
}

impl Case {
    fn name(&self) -> String {
        format!("{:?} {:?} {}", self.scenario, self.fault, self.call)
    }
}

#[derive(PartialEq)]
enum Outcome {
    Survived,
    NotReached,
    Failed,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs seccomp's user notification, and for power cuts root and loop devices"]
async fn no_fault_at_any_call_loses_or_repeats_a_task() {
    let (began, engine) = (Instant::now(), Arc::new(StandIn::start()));
    let cases = choose(all_cases(&engine).await);
    assert!(!cases.is_empty(), "no case was chosen");
    let engine = &engine;
    let plays = stream::iter(&cases).map(|case| async move { (case, play_case(engine, case).await) });
    let report = |(done, outcome): (usize, _)| {
        if done % PROGRESS_EVERY == 0 {
            println!("{done} of {} cases after {} s", cases.len(), began.elapsed().as_secs());
        }
        outcome
    };
    let outcomes: Vec<_> = plays.buffer_unordered(TRIALS_AT_ONCE).enumerate().map(report).collect().await;

    let with = |wanted: Outcome| outcomes.iter().filter(move |(_, outcome)| *outcome == wanted).map(|(case, _)| *case);
    let mut survived: BTreeMap<Scenario, BTreeMap<Fault, usize>> = BTreeMap::new();
    for case in with(Outcome::Survived) {
        *survived.entry(case.scenario).or_default().entry(case.fault).or_default() += 1;
    }
    survived.iter().for_each(|(scenario, faults)| println!("{scenario:?}: {faults:?}"));
    let [not_reached, failed] =
        [Outcome::NotReached, Outcome::Failed].map(|outcome| with(outcome).map(Case::name).collect::<Vec<_>>());
    println!("not reached: {not_reached:#?}");
    let (survived, seconds) = (with(Outcome::Survived).count(), began.elapsed().as_secs());
    println!("{survived} faults survived, {} failed, {} not reached, in {seconds} s", failed.len(), not_reached.len());
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(survived > not_reached.len(), "most faults never struck");
}

async fn all_cases(engine: &Arc<StandIn>) -> Vec<Case> {
    let can_cut_power = LoopDisk::or_skip("the sweep's power cuts").is_some();
    let faults = || Fault::VARIANTS.iter().copied().filter(|fault| can_cut_power || *fault != Fault::PowerCut);
    let undisturbed = Scenario::VARIANTS.iter().map(|scenario| play(engine, *scenario, None, "with no fault"));
    let mut cases = Vec::new();
    for (&scenario, trap) in Scenario::VARIANTS.iter().zip(futures_util::future::join_all(undisturbed).await) {
        let calls = trap.unwrap_or_else(|| panic!("{scenario:?} fails with no fault")).calls();
        assert!(calls.iter().any(|call| call.name == scenario.landmark()), "{scenario:?} made only {calls:#?}");
        println!("{scenario:?} makes {} calls", calls.len());
        for call in calls {
            cases.extend(faults().map(|fault| Case { scenario, fault, call: call.clone() }));
        }
        let call = Call { name: AFTER_LAST_CALL.into(), nth: 1 };
        cases.extend(can_cut_power.then_some(Case { scenario, fault: Fault::PowerCut, call }));
    }
    cases
}

/// Shuffled, so that the cases which need a loop device are spread out.
fn choose(mut cases: Vec<Case>) -> Vec<Case> {
    let seed = env::var("SWEEP_SEED").map_or(0, |seed| seed.parse().expect("SWEEP_SEED is a number"));
    // By a hash of its name, since the calls of a timer would shift any order that depends on their number.
    cases.sort_by_cached_key(|case| *blake3::hash(format!("{seed} {}", case.name()).as_bytes()).as_bytes());
    match env::var("SWEEP").as_deref() {
        Ok("all") => {}
        Ok(pattern) => {
            let pattern = Regex::new(pattern).expect("SWEEP is a regular expression");
            cases.retain(|case| pattern.is_match(&case.name()));
        }
        Err(_) => cases.truncate(SAMPLE),
    }
    cases
}

async fn play_case(engine: &Arc<StandIn>, case: &Case) -> Outcome {
    let cuts_power = case.fault == Fault::PowerCut;
    let _device = if cuts_power { Some(LOOP_DEVICES.acquire().await.unwrap()) } else { None };
    for _ in 0..PLAYS_TO_REACH {
        match play(engine, case.scenario, Some((case.fault, case.call.clone())), &case.name()).await {
            None => return Outcome::Failed,
            Some(trap) if trap.has_struck() || case.call.name == AFTER_LAST_CALL => return Outcome::Survived,
            Some(_) => {}
        }
    }
    Outcome::NotReached
}

/// Gives the trap of a trial that the checker has passed. Otherwise prints what went wrong.
async fn play(
    engine: &Arc<StandIn>,
    scenario: Scenario,
    target: Option<(Fault, Call)>,
    name: &str,
) -> Option<Arc<Trap>> {
    let log = Log::quiet();
    let mut trial = Trial::new(engine.clone(), log.clone(), target).await;
    let trap = trial.trap.clone();
    let played = async move {
        scenario.play(&mut trial).await;
        trial.judge().await;
    };
    let failure = match tokio::spawn(tokio::time::timeout(PATIENCE, played)).await {
        Ok(Ok(())) => return Some(trap),
        Ok(Err(_)) => "it never ended".to_owned(),
        Err(panic) => panic.to_string(),
    };
    let text = log.text();
    let lines: Vec<_> = text.lines().collect();
    println!("FAILED {name}: {failure}\n{}\n", lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].join("\n"));
    None
}
