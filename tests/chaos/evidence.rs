//! Gathers what a real host left behind, for the checker.

use std::fs;

use mbongo_worker::{
    chain::{Chain, NodeClient},
    data_dir::DataDir,
    ids::TaskId,
    vault::Kind,
};

use crate::checker::Evidence;

/// The host must have ended. The vault is listed as that host left it, with no sweep of ours.
pub async fn gather(data_dir: &DataDir, chain: &NodeClient, log: &str) -> Evidence {
    let mut evidence = Evidence { public: vec![("the log".into(), log.into())], ..Evidence::default() };
    for entry in walkdir::WalkDir::new(data_dir.path())
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        evidence.public.push((entry.path().display().to_string(), fs::read(entry.path()).unwrap()));
        if entry.path().starts_with(data_dir.vault()) {
            evidence.vault.insert(entry.file_name().to_str().unwrap().parse().unwrap());
        }
    }

    let journal = data_dir.open_journal().await.unwrap();
    for id in journal.ids(TaskId::default(), TaskId([0xff; 32]), usize::MAX).unwrap() {
        let history = journal.history(id).unwrap().unwrap();
        evidence.results.extend(journal.read(&history.task, Kind::Result).await.map(|result| (id, result)));
        evidence.records.insert(id, history.records);
    }

    let tip = chain.height().await.unwrap();
    for first in (0..=tip).step_by(200) {
        let blocks = chain.blocks(first..=tip.min(first + 199)).await.unwrap();
        evidence.blocks.extend(blocks.into_iter().filter(|block| !block.transactions().is_empty()));
    }
    evidence
}
