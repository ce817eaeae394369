//! A devnet that keeps its chain in a folder.

use std::{fs, path::Path};

use mbongo_worker::{
    chain::{Block, Chain, Genesis, Network, Refusal},
    devnet::{Devnet, Options},
};

use crate::fixture::*;

fn kept_in(folder: &Path, network: &Network) -> Options {
    Options { folder: Some(folder.into()), ..manual(network) }
}

/// Leaves blocks 0 to 2 in `folder`, the last with a task and its receipt.
async fn write_chain(folder: &Path, network: &Network) -> Vec<Block> {
    let net = Net::start_with(kept_in(folder, network)).await;
    net.include(&[net.register(0, task(0)), net.anchor(0, receipt(&task(0)))]).await;
    net.client.blocks(0..=2).await.unwrap()
}

async fn refusal(options: Options) -> String {
    format!("{:#}", Devnet::start(options).await.unwrap_err())
}

#[tokio::test]
async fn a_restart_keeps_blocks_and_state() {
    for network in eras() {
        let folder = tempfile::tempdir().unwrap();
        let blocks = write_chain(folder.path(), &network).await;
        let devnet = Devnet::start(kept_in(folder.path(), &network)).await.unwrap();
        let client = devnet.client().unwrap();
        assert_eq!(client.blocks(0..=2).await.unwrap(), blocks);
        let again = client.submit(blocks[2].transactions()).await.unwrap();
        assert_eq!(again, [Err(Refusal::AlreadyRegistered), Err(Refusal::AlreadyAnchored)]);
    }
}

#[tokio::test]
async fn a_torn_tail_costs_only_the_block_that_was_being_written() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("blocks.jsonl"), kept_in(folder.path(), &Network::V04));
    write_chain(folder.path(), &Network::V04).await;
    let whole = fs::read(&path).unwrap();
    for (kept_bytes, height) in [(whole.len() - 1, 1), (whole.len() - 500, 1), (10, 0)] {
        fs::write(&path, &whole[..kept_bytes]).unwrap();
        Devnet::start(options.clone()).await.unwrap().produce_block().unwrap();
        let reopened = Devnet::start(options.clone()).await.unwrap();
        assert_eq!(reopened.client().unwrap().height().await, Ok(height + 1));
    }
}

#[tokio::test]
async fn damage_another_version_or_another_network_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("blocks.jsonl");
    write_chain(folder.path(), &Network::V04).await;
    let whole = fs::read_to_string(&path).unwrap();
    for (text, network, cause) in [
        (whole.replacen(r#""timestamp":"#, r#""timestamp":1"#, 1), Network::V04, "block 1 in blocks.jsonl is damaged"),
        (whole.replacen(r#""amount":100"#, r#""amount":101"#, 1), Network::V04, "block 1 in blocks.jsonl is damaged"),
        (whole.replacen(r#""version":1"#, r#""version":2"#, 1), Network::V04, "format version 2"),
        (whole, Genesis::dev().into(), "another network"),
    ] {
        fs::write(&path, &text).unwrap();
        let error = refusal(kept_in(folder.path(), &network)).await;
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[tokio::test]
async fn two_devnets_cannot_share_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let _first = Devnet::start(kept_in(folder.path(), &Network::V04)).await.unwrap();
    assert!(refusal(kept_in(folder.path(), &Network::V04)).await.contains("another devnet"));
}
