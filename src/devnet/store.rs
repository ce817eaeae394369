//! A devnet's blocks on disk: a version line, then one JSON line a block. Opening replays them through
//! admission and compares every hash, so damage is found and never served.

use std::{
    borrow::Cow,
    fs::{File, TryLockError},
    io::{self, BufRead, BufReader},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::{
    chain::{Block, Transaction},
    files,
    ids::Hash,
};

const FILE_NAME: &str = "blocks.jsonl";
const VERSION: u32 = 1;

#[derive(Debug)]
pub struct Store {
    file: File,
    /// Where the last whole line ends.
    length: u64,
}

#[derive(Serialize, Deserialize)]
struct Preamble {
    version: u32,
    genesis: Hash,
}

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    hash: Hash,
    timestamp: u64,
    transactions: Cow<'a, [Transaction]>,
}

impl Store {
    /// Brings a new `ledger` up to the blocks in `folder`, and holds the folder until dropped.
    pub fn open(folder: &Path, ledger: &mut Ledger) -> anyhow::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(FILE_NAME))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another devnet is using it"),
            other => other?,
        }
        let mut store = Self { length: replay(&file, ledger)?, file };
        store.file.set_len(store.length)?;
        if store.length == 0 {
            store.append_line(&Preamble { version: VERSION, genesis: ledger.tip_hash() }, true)?;
            files::sync_dir(folder)?;
        }
        Ok(store)
    }

    /// An empty block is not worth an fsync: losing it loses nobody's transaction.
    pub fn append(&mut self, block: &Block) -> io::Result<()> {
        let transactions = block.transactions();
        let record =
            Record { hash: block.hash(), timestamp: block.header.timestamp, transactions: transactions.into() };
        self.append_line(&record, !transactions.is_empty())
    }

    fn append_line(&mut self, value: &impl Serialize, sync: bool) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        let written = self.file.write_all_at(&line, self.length);
        if let Err(error) = written.and_then(|()| if sync { self.file.sync_data() } else { Ok(()) }) {
            return self.file.set_len(self.length).and(Err(error));
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

/// Gives the length of the whole lines. What follows them is a write that a crash cut short.
fn replay(file: &File, ledger: &mut Ledger) -> anyhow::Result<u64> {
    let (mut reader, mut line, mut length) = (BufReader::new(file), Vec::new(), 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if length == 0 {
            check_preamble(&line, ledger)?;
        } else {
            let height = ledger.height() + 1;
            replay_block(&line, ledger).with_context(|| format!("block {height} in {FILE_NAME} is damaged"))?;
        }
        length += line.len() as u64;
        line.clear();
    }
    Ok(length)
}

fn check_preamble(line: &[u8], ledger: &Ledger) -> anyhow::Result<()> {
    let Preamble { version, genesis } =
        serde_json::from_slice(line).with_context(|| format!("{FILE_NAME} is no block file"))?;
    ensure!(version == VERSION, "{FILE_NAME} has format version {version}, and this program reads {VERSION}");
    ensure!(genesis == ledger.tip_hash(), "it holds another network's chain; pass the --genesis that it began with");
    Ok(())
}

fn replay_block(line: &[u8], ledger: &mut Ledger) -> anyhow::Result<()> {
    let record: Record = serde_json::from_slice(line)?;
    for transaction in record.transactions.iter() {
        ledger.submit(transaction)?;
    }
    ensure!(ledger.produce_block(record.timestamp) == record.hash, "its hash differs");
    Ok(())
}
