//! A host with a long past: 100,000 finished tasks in its journal, and a long chain to catch up on.
//! `JOURNAL_COPY=DIR` leaves a copy of the data folder there, for timing commands on.

#[path = "../tests/support/mod.rs"]
mod support;

use std::{path::Path, process::Command, time::Instant};

use mbongo_worker::{
    chain::Signature,
    contract::{Code, execution_spec},
    ids::{Address, AttemptNo, Commitment, Generation, ObjectRef, TaskId, random},
    journal::{Change, EngineTag, Event, Party, Usage},
};
use support::{TestHost, note_profile};

const TASKS: usize = 100_000;
/// Tasks that move through their steps together. The fewer, the more of sled's log is rewritten.
const TASKS_PER_COMMIT: usize = 10;
const BLOCKS: usize = 100_000;

#[tokio::main]
async fn main() {
    let mut host = TestHost::start().await;
    host.stop().await;
    let journal = host.data_dir.open_journal().await.unwrap();
    for _ in 0..TASKS / TASKS_PER_COMMIT {
        let lives: Vec<_> = (0..TASKS_PER_COMMIT).map(|_| (TaskId(random()), life())).collect();
        for step in 0..lives[0].1.len() {
            let changes = lives.iter().map(|(id, events)| Change::Event(*id, events[step].clone()));
            assert!(journal.write(changes.collect()).await.unwrap().iter().all(Result::is_ok));
        }
    }
    drop(journal);
    let folder = host.data_dir.path().to_owned();
    println!("{TASKS} tasks take {} MiB", std::fs::metadata(host.data_dir.journal().join("db")).unwrap().len() >> 20);

    for restart in ["first restart after writing them", "next restart"] {
        host.stop().await;
        let began = Instant::now();
        host.restart().await;
        println!("{restart}, until the front is open: {:.0?}", began.elapsed());
    }
    let id = host.journal().list(&Default::default(), 1).unwrap()[0].id.to_string();
    let by_code = format!("journal list --code {}", Code::InferenceFailed);
    for state in ["running", "stopped"] {
        for command in [
            "journal list",
            "journal list --state anchored",
            &by_code,
            &format!("journal show {id:.12}"),
            "usage",
            "usage --since 1h --submitter 0101",
        ] {
            timed(&format!("host {state}"), &folder, command);
        }
        host.stop().await;
    }
    let (export, restored) = (folder.join("export.jsonl"), tempfile::tempdir().unwrap());
    for key in ["vault.key", "executor.key"] {
        std::fs::copy(folder.join(key), restored.path().join(key)).unwrap();
    }
    let file = export.display();
    timed("host stopped", &folder, "journal check");
    timed("host stopped", &folder, &format!("journal export {file}"));
    timed("empty folder", restored.path(), &format!("journal import {file}"));
    if let Some(copy) = std::env::var_os("JOURNAL_COPY") {
        assert!(Command::new("cp").arg("-a").arg(&folder).arg(copy).status().unwrap().success());
    }

    (0..BLOCKS).for_each(|_| _ = host.devnet.produce_block().unwrap());
    let began = Instant::now();
    host.restart().await;
    while host.context().chain_view.sync().await.is_err() {}
    println!("catching up on {BLOCKS} blocks: {:.1?}", began.elapsed());
}

fn timed(when: &str, folder: &Path, command: &str) {
    let mut program = Command::new(env!("CARGO_BIN_EXE_mbongo-worker"));
    program.arg("--data-dir").arg(folder).args(command.split(' '));
    let began = Instant::now();
    let output = tokio::task::block_in_place(|| program.output()).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    println!("{when}, {command}: {:.1?}", began.elapsed());
}

/// A task from its block to the expiry of its result.
fn life() -> Vec<Event> {
    let (number, commitment, height) = (AttemptNo(1), Commitment(random()), 0);
    let usage = Usage { input_tokens: 1500, output_tokens: 400, prefill_ms: 9000, decode_ms: 15_000, cut_off: false };
    let execution_spec = execution_spec::encode(note_profile().job.digest);
    vec![
        Event::Seen {
            height,
            submitter: Address([random::<1>()[0] % 8; 32]),
            input_commitment: Commitment(random()),
            execution_spec,
        },
        Event::Registered { object_ref: ObjectRef(random()), uploaded_at_ms: 1 << 40 },
        Event::AttemptStarted {
            number,
            engine: EngineTag { node: None, generation: Generation(1), preset: "lean".into() },
        },
        Event::ResultCommitted { number, commitment, usage },
        Event::ReceiptSigned { signature: Signature(random()) },
        Event::ReceiptSent { nonce: 100_000 },
        Event::Anchored { height, commitment },
        Event::ResultDeleted { by: Party::Retention },
    ]
}
