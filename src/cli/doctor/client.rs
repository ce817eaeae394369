//! The checks of a client: its key, the chain, and whether the host will have it.

use std::path::Path;

use super::{
    node,
    report::{Report, Verdict},
};
use crate::{
    chain::{Key, Network},
    cli::submit::flags::ClientFlags,
    ids::TaskId,
    protocol::{ErrorCode, Watch},
};

pub async fn examine(flags: &ClientFlags, data_dir: &Path, report: &mut Report) {
    let key = report.need("key", flags.key(data_dir), "run `mbongo-worker init --client`, or correct --key-file");
    let address = key.as_ref().map(Key::address);
    address.inspect(|address| report.add("key", Verdict::Ok, format!("client {address}")));
    let network = node::examine(&flags.chain, address, report).await;
    if let Some((key, network)) = key.zip(network) {
        examine_host(flags, key, &network, report).await;
    }
}

async fn examine_host(flags: &ClientFlags, key: Key, network: &Network, report: &mut Report) -> Option<()> {
    let remedy = "ask the provider for the host's URL, its certificate and the profiles that it serves";
    let front = report.need("host", flags.front(key), remedy)?;
    let terms = report.need("host", flags.terms(&front, network).await, remedy)?;
    let (profile, model) = (terms.spec.name(), terms.spec.model.name.escape_debug());
    let offer = format!("executor {} serves {profile} on {model}, job spec {}", terms.executor, terms.spec.digest());
    report.add("host", Verdict::Ok, offer);

    // Only a signer who is let in is told that a task does not exist.
    let answer = match front.status(TaskId::default(), Watch::default()).await {
        Err(error) if error.code() == Some(ErrorCode::TaskNotFound) => Ok(()),
        other => other.map(drop),
    };
    report.need("access", answer, "give the provider the client's address, and keep this machine's clock right")?;
    report.add("access", Verdict::Ok, "the host accepts this key");
    Some(())
}
