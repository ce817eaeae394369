//! Writes the whole state as an export, and fills a new journal from one.

use std::io::BufRead;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{
    Change, Cursor, Error, Export, History, Journal, Pin, Withdrawals,
    check::Whole,
    export_file::{FORMAT, Heading, Line, SEAL_LABEL},
    withdrawals::Ruling,
};
use crate::{
    contract::Code,
    ids::TaskId,
    vault::{Kind, Payload},
};

/// An import commits once it has read this much.
const BYTES_PER_COMMIT: u64 = 1 << 20;
/// Of those that come from elsewhere than the export, and have no payloads.
const TASKS_PER_COMMIT: usize = 1024;
/// Payloads that are written together share the file system's own commits.
const PARALLEL_WRITES: usize = 32;

/// A part of an export in the making.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Line(String),
    /// Says what is left out, and why. The lines make a valid export without it.
    Damaged(String),
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    /// How many the export holds.
    pub tasks: u64,
    pub taken_at_ms: u64,
    /// Tasks that are known to have been cancelled since, or to have had their results deleted.
    pub withdrawn: u64,
    /// Tasks that are ended only because a damaged old folder lacks their files.
    pub presumed_withdrawn: u64,
}

impl Journal {
    /// May run beside the host. The cursor is read before any task, so whatever the chain does to a
    /// task during the export is read from the chain again after an import.
    pub fn export(&self) -> impl Stream<Item = Result<Piece, Error>> + Send {
        let key = &self.shared.parts.vault_key;
        let heading =
            Heading { mbongo_worker_export: FORMAT, vault_key: key.fingerprint(), taken_at_ms: self.now_ms() };
        // Without its cursor, an import reads the chain from the start.
        let (cursor, pin) = (self.meta::<Cursor>(), self.meta::<Pin>());
        let unread = [cursor.clone().err(), pin.clone().err()].into_iter().flatten().map(Err);
        let folder = Line::Folder {
            cursor: cursor.ok().flatten().unwrap_or_default(),
            pin: pin.ok().flatten(),
            job_names: self.job_names().unwrap_or_default(),
            forgotten: self.meta().ok().flatten().unwrap_or_default(),
            start: self.meta().ok().flatten(),
        };
        let tasks = stream::iter(self.all_ids()).and_then(|id| self.task_lines(id)).map_ok(stream::iter).try_flatten();
        let host = stream::iter(self.all_host_records()).map_ok(Line::Host);
        let body = stream::iter(unread.chain([Ok(folder)])).chain(tasks).chain(host);
        let lines = stream::iter([Ok(json(&heading))]).chain(body.map_ok(|line| json(&line)));

        let mut hasher = blake3::Hasher::new();
        lines.map(Some).chain(stream::iter([None])).map(move |line| match line {
            Some(Ok(line)) => {
                hasher.update(line.as_bytes());
                Ok(Piece::Line(line))
            }
            Some(Err(Error::Damaged(how))) => Ok(Piece::Damaged(how)),
            Some(Err(error)) => Err(error),
            None => {
                Ok(Piece::Line(json(&Line::Seal(BASE64.encode(key.seal(SEAL_LABEL, hasher.finalize().as_bytes()))))))
            }
        })
    }

    /// A task's line, with the payloads that are whole, and then what is missing from it.
    async fn task_lines(&self, id: TaskId) -> Result<Vec<Result<Line, Error>>, Error> {
        let Some(Whole { history, payloads, loss }) = self.whole(id).await? else { return Ok(Vec::new()) };
        let [input, result] = [Kind::Input, Kind::Result].map(|kind| {
            let label = Payload { task: id, kind }.to_string();
            payloads.get(&kind).map(|content| BASE64.encode(self.shared.parts.vault_key.seal(&label, content)))
        });
        // A loss that the task is already parked for is part of its history, and must not stop every backup.
        let is_known =
            [Code::ResultPersistFailed, Code::InputCommitmentMismatch].map(|code| history.task.parked_for(code));
        let news = loss.filter(|_| !is_known.contains(&true)).map(Err);
        Ok([Ok(Line::Task { id, records: history.records, input, result })].into_iter().chain(news).collect())
    }

    /// Fills a new journal. The seal comes last, so after an error the journal must be thrown away.
    pub async fn import(&self, mut export: Export<impl BufRead>, mut later: Withdrawals) -> anyhow::Result<Imported> {
        let mut imported = Imported { taken_at_ms: export.taken_at_ms, ..Imported::default() };
        let (mut pending, mut committed_bytes) = (Pending::default(), 0);
        while let Some(line) = export.next_line()? {
            match line {
                Line::Folder { cursor, pin, job_names, forgotten, start } => {
                    pending.changes.push(Change::meta(&Cursor { reconciling: true, ..cursor }));
                    pending.changes.extend(pin.as_ref().map(Change::meta));
                    pending.changes.extend(start.as_ref().map(Change::meta));
                    pending.changes.extend([Change::meta(&job_names), Change::meta(&forgotten)]);
                }
                Line::Task { id, records, input, result } => {
                    let exported = History::replay(id, records).ok().with_context(|| export.unreadable())?;
                    let history = imported.count(later.rule_on(exported, self.now_ms()));
                    let sealed = [(Kind::Input, input), (Kind::Result, result)];
                    pending.add_task(history, sealed).with_context(|| export.unreadable())?;
                }
                Line::Host(record) => pending.changes.push(Change::RestoreHost(record)),
                Line::Seal(_) => unreachable!("the seal ends the lines"),
            }
            if export.bytes_read() - committed_bytes >= BYTES_PER_COMMIT {
                committed_bytes = export.bytes_read();
                self.restore(std::mem::take(&mut pending)).await?;
            }
        }
        for history in later.into_rest() {
            imported.withdrawn += 1;
            pending.changes.push(Change::Restore(Box::new(history)));
            if pending.changes.len() >= TASKS_PER_COMMIT {
                self.restore(std::mem::take(&mut pending)).await?;
            }
        }
        self.restore(pending).await?;
        Ok(imported)
    }

    async fn restore(&self, Pending { changes, payloads }: Pending) -> Result<(), Error> {
        let vault = &self.shared.parts.vault;
        let puts = stream::iter(payloads).map(|(payload, sealed)| vault.put(payload, sealed));
        puts.buffer_unordered(PARALLEL_WRITES).try_collect::<()>().await?;
        self.write(changes).await.map(drop)
    }
}

/// What has been read of an export and is not yet on disk.
#[derive(Default)]
struct Pending {
    changes: Vec<Change>,
    payloads: Vec<(Payload, Vec<u8>)>,
}

impl Pending {
    /// A payload that the task does not hold never reaches the disk.
    fn add_task(&mut self, history: History, sealed: [(Kind, Option<String>); 2]) -> Option<()> {
        for (kind, text) in sealed {
            if let Some(text) = text.filter(|_| history.task.holds(kind)) {
                self.payloads.push((Payload { task: history.task.id, kind }, BASE64.decode(text).ok()?));
            }
        }
        self.changes.push(Change::Restore(Box::new(history)));
        Some(())
    }
}

impl Imported {
    fn count(&mut self, ruling: Ruling) -> History {
        self.tasks += 1;
        self.withdrawn += u64::from(matches!(ruling, Ruling::Withdrawn(_)));
        self.presumed_withdrawn += u64::from(matches!(ruling, Ruling::Presumed(_)));
        let (Ruling::AsExported(history) | Ruling::Withdrawn(history) | Ruling::Presumed(history)) = ruling;
        history
    }
}

fn json(line: &impl Serialize) -> String {
    serde_json::to_string(line).expect("the lines are plain data")
}
