//! `devnet`: the embedded chain on its own, until a signal stops it.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use serde_json::json;

use super::{Common, chain_flags::GenesisFlag, output, service::ignore_hangups, stop_signal};
use crate::{
    chain::Key,
    devnet::{Devnet, Options},
    files,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve JSON-RPC
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9944")]
    rpc_listen: SocketAddr,
    /// Where to serve REST
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    rest_listen: SocketAddr,
    /// The time between blocks; with 0, only the `produce_block` call makes one
    #[arg(long, value_name = "MS", default_value_t = 500)]
    block_time_ms: u64,
    /// Keep the chain in this folder [default: in memory only]
    #[arg(long, value_name = "DIR")]
    chain_dir: Option<PathBuf>,
    #[command(flatten)]
    era: GenesisFlag,
    /// The key of the genesis file's authority [default: the public development key]
    #[arg(long, value_name = "FILE")]
    authority_key_file: Option<PathBuf>,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let stop = stop_signal()?;
    ignore_hangups()?;
    let network = args.era.network()?;
    let seed = args.authority_key_file.as_deref().map(files::read_key).transpose()?;
    let devnet = Devnet::start(Options {
        network: network.clone(),
        authority: seed.map_or_else(Key::dev_authority, Key::from_seed),
        rpc_listen: args.rpc_listen,
        rest_listen: args.rest_listen,
        block_time: Duration::from_millis(args.block_time_ms),
        folder: args.chain_dir,
    })
    .await?;
    let Devnet { rpc_url, rest_url, .. } = &devnet;
    if common.json {
        output::json(&json!({"rpc_url": rpc_url, "rest_url": rest_url, "chain_id": network.chain_id()}))?;
    } else {
        output::line(format_args!("network   {network}\nJSON-RPC  {rpc_url}\nREST      {rest_url}"));
    }
    stop.await;
    Ok(ExitCode::SUCCESS)
}
