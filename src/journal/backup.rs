//! The whole state as JSON Lines: a heading, the cursor and the pin, each task with its sealed
//! payloads, the host's records, and a seal over all of that made with the vault key.

use std::io::{self, BufRead, Read};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{Change, Cursor, Error, Forgotten, History, HostEvent, JobNames, Journal, Pin, Record, check::Whole};
use crate::{
    contract::Code,
    ids::{Hash, TaskId},
    vault::{Kind, Payload},
};

/// The version of the lines, which is independent of the journal's own.
const FORMAT: u32 = 1;
const SEAL_LABEL: &str = "export";
const MAX_LINE_BYTES: u64 = 8 << 20;
/// An import commits once it has read this much.
const BYTES_PER_COMMIT: usize = 1 << 20;
/// Payloads that are written together share the file system's own commits.
const PARALLEL_WRITES: usize = 32;

/// The first line. Every later format keeps these fields.
#[derive(Serialize, Deserialize)]
struct Heading {
    mbongo_worker_export: u32,
    vault_key: Hash,
    taken_at_ms: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Folder {
        cursor: Cursor,
        pin: Option<Pin>,
        #[serde(default)]
        job_names: JobNames,
        #[serde(default)]
        forgotten: Forgotten,
    },
    Task {
        id: TaskId,
        records: Vec<Record>,
        input: Option<String>,
        result: Option<String>,
    },
    Host(Record<HostEvent>),
    Seal(String),
}

/// A part of an export in the making.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Line(String),
    /// Says what is left out, and why. The lines make a valid export without it.
    Damaged(String),
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub tasks: u64,
    pub taken_at_ms: u64,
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
    pub async fn import(&self, export: impl BufRead) -> anyhow::Result<Imported> {
        let mut lines = Lines { export, number: 0, hasher: blake3::Hasher::new() };
        let taken_at_ms = self.accept_heading(&lines.next()?.context("the file is empty")?)?;
        let (mut pending, mut tasks) = (Pending::default(), 0);
        let (seal, digest) = loop {
            let digest = lines.hasher.finalize();
            let text = lines.next()?.context("the export is cut short: its last line, the seal, is missing")?;
            let unreadable = || format!("line {} is cut short or has been changed", lines.number);
            // The parser's own message may quote the line, which is private if this is the wrong file.
            match serde_json::from_str(&text).ok().with_context(unreadable)? {
                Line::Seal(seal) => break (seal, digest),
                Line::Folder { cursor, pin, job_names, forgotten } => {
                    pending.changes.push(Change::meta(&Cursor { reconciling: true, ..cursor }));
                    pending.changes.extend(pin.as_ref().map(Change::meta));
                    pending.changes.extend([Change::meta(&job_names), Change::meta(&forgotten)]);
                }
                Line::Task { id, records, input, result } => {
                    pending
                        .add_task(id, records, [(Kind::Input, input), (Kind::Result, result)])
                        .with_context(unreadable)?;
                    tasks += 1;
                }
                Line::Host(record) => pending.changes.push(Change::RestoreHost(record)),
            }
            pending.bytes += text.len();
            if pending.bytes >= BYTES_PER_COMMIT {
                self.restore(std::mem::take(&mut pending)).await?;
            }
        };
        let sealed = BASE64.decode(seal).ok().and_then(|seal| self.shared.parts.vault_key.open(SEAL_LABEL, &seal).ok());
        ensure!(
            sealed.is_some_and(|sealed| digest == sealed[..]),
            "the export has been changed: its seal does not match"
        );
        ensure!(lines.next()?.is_none(), "the export has been changed: line {} follows its seal", lines.number);
        self.restore(pending).await?;
        Ok(Imported { tasks, taken_at_ms })
    }

    /// Gives the time of the export.
    fn accept_heading(&self, line: &str) -> anyhow::Result<u64> {
        let Ok(Heading { mbongo_worker_export: format, vault_key, taken_at_ms }) = serde_json::from_str(line) else {
            bail!("it was not made by `journal export`");
        };
        ensure!(
            format == FORMAT,
            "it has format {format} and this version reads format {FORMAT}; install a newer version"
        );
        ensure!(vault_key == self.shared.parts.vault_key.fingerprint(), "it was made with another vault.key");
        Ok(taken_at_ms)
    }

    async fn restore(&self, Pending { changes, payloads, .. }: Pending) -> Result<(), Error> {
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
    bytes: usize,
}

impl Pending {
    fn add_task(&mut self, id: TaskId, records: Vec<Record>, sealed: [(Kind, Option<String>); 2]) -> Option<()> {
        self.changes.push(Change::Restore(Box::new(History::replay(id, records).ok()?)));
        for (kind, text) in sealed {
            if let Some(text) = text {
                self.payloads.push((Payload { task: id, kind }, BASE64.decode(text).ok()?));
            }
        }
        Some(())
    }
}

/// Reads lines and hashes them. Blank lines, line ends and a byte-order mark do not count.
struct Lines<R> {
    export: R,
    number: u64,
    hasher: blake3::Hasher,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> anyhow::Result<Option<String>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            let read = match self.export.by_ref().take(MAX_LINE_BYTES).read_line(&mut line) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    bail!("line {} is not UTF-8 text; if the file is compressed, unpack it first", self.number)
                }
                read => read? as u64,
            };
            ensure!(read < MAX_LINE_BYTES, "line {} is over {MAX_LINE_BYTES} bytes", self.number);
            match line.trim_start_matches('\u{feff}').trim() {
                _ if read == 0 => return Ok(None),
                "" => {}
                text => {
                    self.hasher.update(text.as_bytes());
                    return Ok(Some(text.to_owned()));
                }
            }
        }
    }
}

fn json(line: &impl Serialize) -> String {
    serde_json::to_string(line).expect("the lines are plain data")
}
