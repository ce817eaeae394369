//! `drain`: closes registration, and waits until the host has finished its queue and exited.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;

use super::{Common, output};
use crate::{
    admin::{Client, HostGone, Request, Status},
    data_dir::DataDir,
};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let data_dir = DataDir::at(&common.data_dir);
    let mut counts = Client::open(&data_dir).await?.ask::<usize>(Request::Drain).await?;
    loop {
        match counts.next().await {
            Ok(Some(left)) => eprintln!("registration is closed; unfinished tasks: {left}"),
            Err(error) if !error.is::<HostGone>() => return Err(error),
            _ => break,
        }
    }
    // A host that was killed hangs up just as one that has finished, so the journal is asked.
    let Status { running, unfinished, .. } = Client::open(&data_dir).await?.ask(Request::Status).await?.one().await?;
    ensure!(!running, "the host has been started again, and takes tasks");
    ensure!(unfinished == 0, "the host stopped with {unfinished} unfinished tasks; start it and drain again");
    if common.json {
        output::json(&json!({ "drained": true }))?;
    } else {
        output::line("the queue is empty and the host has stopped");
    }
    Ok(ExitCode::SUCCESS)
}
