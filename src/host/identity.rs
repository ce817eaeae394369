//! Who a host is, and the embedded chain of one that is only being tried out.

use anyhow::ensure;

use crate::{
    chain::{self, Chain, Key},
    data_dir::DataDir,
    devnet::{self, Devnet},
    files,
    journal::{Journal, Pin},
};

/// Makes the key for a folder that has never served. For one that has, a new key would be a stranger.
pub fn executor_key(data_dir: &DataDir, journal: &Journal) -> anyhow::Result<Key> {
    let path = data_dir.executor_key();
    ensure!(
        path.exists() || journal.meta::<Pin>()?.is_none(),
        "{} is missing; put it back from your key backup",
        path.display()
    );
    Ok(Key::from_seed(files::read_or_create_key(&path)?))
}

/// Marks the folder as one for an embedded chain. A real chain's journal would find all its tasks gone there.
pub fn claim_for_dev(data_dir: &DataDir) -> anyhow::Result<()> {
    let free = data_dir.devnet().exists() || !data_dir.has_journal();
    ensure!(
        free,
        "{} belongs to a host on a real chain; name another folder with --data-dir",
        data_dir.path().display()
    );
    Ok(files::private_dir(&data_dir.devnet())?)
}

/// Starts the folder's own chain, with accounts for the executor and for the folder's client key.
pub async fn dev_chain(data_dir: &DataDir, options: devnet::Options, executor: &Key) -> anyhow::Result<Devnet> {
    let network = options.network.clone();
    let devnet = Devnet::start(devnet::Options { folder: Some(data_dir.devnet()), ..options }).await?;
    let (node, client) = (devnet.client()?, Key::from_seed(files::read_or_create_key(&data_dir.client_key())?));
    for address in [executor.address(), client.address()] {
        if node.nonce(address).await?.is_none() {
            chain::fund(&node, &network, &Key::dev_funder(), address, 0).await?;
        }
    }
    Ok(devnet)
}
