//! The checks of the chain, which a provider and a client both need: node, era and account.

use super::{
    readiness,
    report::{Report, Verdict},
};
use crate::{
    chain::{self, Chain, ChainError, Network},
    cli::chain_flags::ChainFlags,
    ids::Address,
};

pub fn network(flags: &ChainFlags, report: &mut Report) -> Option<Network> {
    report.need("era", flags.network(), "name the node's own genesis file with --genesis")
}

/// Gives the configured network, whatever the node is on.
pub async fn examine(flags: &ChainFlags, address: Option<Address>, report: &mut Report) -> Option<Network> {
    let network = network(flags, report)?;
    examine_node(flags, &network, address, report).await;
    Some(network)
}

async fn examine_node(
    flags: &ChainFlags,
    network: &Network,
    address: Option<Address>,
    report: &mut Report,
) -> Option<()> {
    let node = report.need("node", flags.client(), "correct --rpc-url, --rest-url, --node-ca or the token")?;
    let height = node.height().await;
    let remedy = match height {
        Err(ChainError::Barred(_)) => "ask the node's operator for its URLs, its certificate and a token",
        _ => "start the node, or correct --rpc-url; `mbongo-worker devnet` runs one to try things on",
    };
    let height = report.need("node", height, remedy)?;
    report.add("node", Verdict::Ok, format!("at block {height}"));
    readiness::blocks(&node, report).await;

    report.need("era", chain::check_network(&node, network).await, "make --genesis and --rpc-url name one chain")?;
    report.add("era", Verdict::Ok, format!("the node is on {network}"));

    let address = address?;
    match report.need("account", node.account(address).await, "point --rest-url at the same node's REST address")? {
        Some(account) => report.add("account", Verdict::Ok, format!("exists, with nonce {}", account.nonce)),
        None => {
            let remedy =
                format!("have any account send it a transfer, even of 0: `mbongo-worker account {address} --fund`");
            report.add(
                "account",
                Verdict::Fail(&remedy),
                "the chain has no account for this key, so it can send nothing",
            );
        }
    }
    Some(())
}
