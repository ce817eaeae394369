//! `node`: an inference node of a fleet. It holds no executor key and writes no private data.

use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{
    Common, output,
    service::{FleetFlags, WorkerFlags, ignore_hangups, notify_systemd},
    stop_signal,
};
use crate::{
    data_dir::DataDir,
    files,
    fleet::{Node, NodeName},
    provision::PINNED_MODEL,
};

#[derive(clap::Args)]
pub struct Args {
    /// This node's name in the journal and on the dashboard [default: the machine's name]
    #[arg(long, env = "MBONGO_WORKER_NODE_NAME", value_name = "NAME")]
    node_name: Option<NodeName>,
    #[command(flatten)]
    worker: WorkerFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let mut stop = std::pin::pin!(stop_signal()?);
    ignore_hangups()?;
    let (node, name) = tokio::select! {
        started = start(args, common) => started?,
        () = &mut stop => return Ok(ExitCode::SUCCESS),
    };
    let working = async {
        node.lifecycle.first_start().await?;
        match common.json {
            true => output::json(&json!({ "node": name }))?,
            false => output::line(format_args!("node {name} is ready")),
        }
        tokio::select! {
            mismatch = node.report() => Err(anyhow::Error::from(mismatch).context("this node cannot serve the coordinator's job specs")),
            never = notify_systemd(&node.health, |health| health.pause_reason().cloned()) => match never {},
        }
    };
    let worked = tokio::select! {
        worked = working => worked,
        () = stop => Ok(ExitCode::SUCCESS),
    };
    node.stop().await;
    worked
}

async fn start(args: Args, common: &Common) -> anyhow::Result<(Node, NodeName)> {
    ensure!(args.worker.engines > 0, "a node needs at least one engine");
    let machine = || sysinfo::System::host_name().ok()?.parse().ok();
    let name = args.node_name.or_else(machine).context("name this node with --node-name")?;
    let link = args.fleet.connect(&DataDir::at(&common.data_dir), files::read_key).await?;
    let link = link.context("name the fleet's broker with --nats-url")?;
    let engine = args.worker.resolve(PINNED_MODEL).await?;
    engine.prepare().await?;
    let profiles = engine.profiles().into();
    Ok((Node::start(link, name.clone(), Arc::new(engine), profiles, args.worker.settings()), name))
}
