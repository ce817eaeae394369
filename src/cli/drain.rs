//! `drain`: closes registration, and waits until the host has finished its queue and exited.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;

use super::{Common, output};
use crate::{
    admin::{Client, DrainWait, HostGone, Request, Status},
    data_dir::DataDir,
    ids::TaskId,
};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let data_dir = DataDir::at(&common.data_dir);
    let mut counts = Client::open(&data_dir).await?.ask::<DrainWait>(Request::Drain).await?;
    loop {
        match counts.next().await {
            Ok(Some(DrainWait::Tasks(left))) => eprintln!("registration is closed; unfinished tasks: {left}"),
            Ok(Some(DrainWait::Node { blocks_behind, unfinished })) => {
                eprintln!(
                    "waiting for the node, which is {blocks_behind} blocks behind; unfinished tasks: {unfinished}"
                )
            }
            Err(error) if !error.is::<HostGone>() => return Err(error),
            _ => break,
        }
    }
    // A host that was killed hangs up just as one that has finished, so the journal is asked.
    let Status { running, unfinished, reconciling, parked, .. } =
        Client::open(&data_dir).await?.ask(Request::Status).await?.one().await?;
    ensure!(!running, "the host has been started again, and takes tasks");
    ensure!(unfinished == 0, "the host stopped with {unfinished} unfinished tasks; start it and drain again");
    ensure!(!reconciling, "the host stopped before it had read the chain again; start it and drain again");
    if parked > 0 {
        eprintln!("parked tasks, which stay so: {parked}; see `mbongo-worker journal list --state parked`");
    }
    let strandable: Vec<TaskId> = Client::open(&data_dir).await?.ask(Request::Strandable).await?.all().await?;
    if !strandable.is_empty() {
        eprintln!("a new model, runtime or executor key would strand these; to keep one, retry it and drain again:");
        strandable.iter().for_each(|id| eprintln!("  {id}"));
    }
    if common.json {
        output::json(&json!({ "drained": true, "would_strand": strandable }))?;
    } else {
        output::line("the queue is empty and the host has stopped");
    }
    Ok(ExitCode::SUCCESS)
}
