//! An export's lines: a heading, the cursor and the pin, each task with its sealed payloads, the host's
//! records, and a seal over all of that made with the vault key.

use std::io::{self, BufRead, Read};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use serde::{Deserialize, Serialize};

use super::{Cursor, Forgotten, HostEvent, JobNames, Pin, Record, Start};
use crate::{
    ids::{Hash, TaskId},
    vault::SealKey,
};

/// The version of the lines, which is independent of the journal's own.
pub(super) const FORMAT: u32 = 1;
pub(super) const SEAL_LABEL: &str = "export";
const MAX_LINE_BYTES: u64 = 8 << 20;

/// The first line. Every later format keeps these fields.
#[derive(Serialize, Deserialize)]
pub(super) struct Heading {
    pub mbongo_worker_export: u32,
    pub vault_key: Hash,
    pub taken_at_ms: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Folder {
        cursor: Cursor,
        pin: Option<Pin>,
        #[serde(default)]
        job_names: JobNames,
        #[serde(default)]
        forgotten: Forgotten,
        #[serde(default)]
        start: Option<Start>,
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

/// An export of one vault key, read as far as its heading.
pub struct Export<R> {
    pub taken_at_ms: u64,
    key: SealKey,
    lines: Lines<R>,
}

impl<R: BufRead> Export<R> {
    pub fn open(source: R, key: &SealKey) -> anyhow::Result<Self> {
        let mut lines = Lines { source, number: 0, hasher: blake3::Hasher::new(), has_ended: false };
        let heading = serde_json::from_str(&lines.next()?.context("the file is empty")?);
        let Ok(Heading { mbongo_worker_export: format, vault_key, taken_at_ms }) = heading else {
            bail!("it was not made by `journal export`");
        };
        ensure!(
            format == FORMAT,
            "it has format {format} and this version reads format {FORMAT}; install a newer version"
        );
        ensure!(vault_key == key.fingerprint(), "it was made with another vault.key");
        Ok(Self { taken_at_ms, key: key.clone(), lines })
    }

    /// The next line, or `None` once the seal has been checked. After an error, the line that follows can be read.
    pub(super) fn next_line(&mut self) -> anyhow::Result<Option<Line>> {
        let digest = self.lines.hasher.finalize();
        let text = self.lines.next()?.context("the export is cut short: its last line, the seal, is missing")?;
        // The parser's own message may quote the line, which is private if this is the wrong file.
        match serde_json::from_str(&text).ok().with_context(|| self.unreadable())? {
            Line::Seal(seal) => self.check_seal(&seal, digest).map(|()| None),
            line => Ok(Some(line)),
        }
    }

    fn check_seal(&mut self, seal: &str, digest: blake3::Hash) -> anyhow::Result<()> {
        let sealed = BASE64.decode(seal).ok().and_then(|seal| self.key.open(SEAL_LABEL, &seal).ok());
        ensure!(
            sealed.is_some_and(|sealed| digest == sealed[..]),
            "the export has been changed: its seal does not match"
        );
        let lines = &mut self.lines;
        ensure!(lines.next()?.is_none(), "the export has been changed: line {} follows its seal", lines.number);
        Ok(())
    }

    /// What is said of the last line if it makes no sense.
    pub(super) fn unreadable(&self) -> String {
        format!("line {} is cut short or has been changed", self.lines.number)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.lines.has_ended
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.lines.hasher.count()
    }
}

/// Reads lines and hashes them. Blank lines, line ends and a byte-order mark do not count.
struct Lines<R> {
    source: R,
    number: u64,
    hasher: blake3::Hasher,
    /// At the end of the file, or at a part that the disk cannot read.
    has_ended: bool,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> anyhow::Result<Option<String>> {
        loop {
            let mut line = String::new();
            self.number += 1;
            let read = match self.source.by_ref().take(MAX_LINE_BYTES).read_line(&mut line) {
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    bail!("line {} is not UTF-8 text; if the file is compressed, unpack it first", self.number)
                }
                read => {
                    self.has_ended = matches!(read, Ok(0) | Err(_));
                    read? as u64
                }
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
