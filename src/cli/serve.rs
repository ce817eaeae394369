//! `serve`: the provider host, until a signal or `drain` stops it.

use std::{
    net::{Ipv4Addr, SocketAddr},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, ensure};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Common, Exit,
    chain_flags::ChainFlags,
    front_flags::FrontFlags,
    gateway::{self, Addresses},
    name_flags::NameFlags,
    output,
    reloader::Reloader,
    service::{FleetFlags, WorkerFlags, notify_systemd},
    stop_signal,
    task_flags::TaskFlags,
};
use crate::{
    actors::{Context, Settings},
    admin::web::{Web, obstacles},
    chain::{ChainError, Key, NetworkError, NodeClient, check_network},
    data_dir::DataDir,
    devnet::{self, Devnet},
    files, fleet,
    gateway::{DEFAULT_LISTEN, Gateway, Options as GatewayOptions},
    host::{self, Host, Listeners, Pinning},
    journal,
    profile::lint::Unworkable,
    provision::PINNED_MODEL,
};

/// The model of `demo` and `serve --dev`: small enough to fetch quickly, and still sensible.
pub const DEV_MODEL: &str = "smollm2-360m";
const NETWORK_CHECK_LIMIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Embed a chain, fund the executor and this folder's client key, and default to a small model
    #[arg(long)]
    pub dev: bool,
    /// The time between the blocks of the embedded chain
    #[arg(long, value_name = "MS", default_value_t = 500, requires = "dev", value_parser = clap::value_parser!(u64).range(1..))]
    block_time_ms: u64,
    /// Also run a gateway to this host, as `mbongo-worker gateway` would
    #[arg(long, value_name = "IP:PORT", num_args = 0..=1, default_missing_value = DEFAULT_LISTEN.to_string(), requires = "dev", conflicts_with = "tls_cert", value_parser = gateway::loopback)]
    gateway: Option<SocketAddr>,
    /// Accept a model, runtime, edited profile, executor or chain that differs from this folder's pin
    #[arg(long)]
    repin: bool,
    /// The dashboard, metrics and health routes; loopback only
    #[arg(long, env = "MBONGO_WORKER_ADMIN_LISTEN", value_name = "IP:PORT", default_value = "127.0.0.1:8741", value_parser = loopback)]
    admin_listen: SocketAddr,
    #[command(flatten)]
    tasks: TaskFlags,
    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    pub worker: WorkerFlags,
    #[command(flatten)]
    pub chain: ChainFlags,
    #[command(flatten)]
    pub front: FrontFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let mut stop = std::pin::pin!(stop_signal()?);
    // One that comes during the start is kept until the host can reload.
    let hangups = signal(SignalKind::hangup())?;
    let Started { mut host, reloader, devnet, gateway } = tokio::select! {
        started = start(&args, common) => started?,
        () = &mut stop => return Ok(ExitCode::SUCCESS),
    };
    let serving = async {
        host.open().await?;
        if let (Some(gateway), Some(devnet)) = (&gateway, &devnet) {
            let addresses = Addresses::embedded(&host.front_url, devnet.client()?, args.chain.network()?, common)?;
            gateway.connect(addresses).await?;
        }
        announce(&host, &args.chain, devnet.as_ref(), gateway.as_ref(), common.json)?;
        tokio::select! {
            () = host.context.drained() => Ok(()),
            never = notify_systemd(&host.context.health, |health| obstacles(health).into_iter().next()) => match never {},
        }
    };
    let served: anyhow::Result<()> = tokio::select! {
        served = serving => served,
        never = reloader.serve(hangups) => match never {},
        () = stop => Ok(()),
    };
    host.stop().await;
    served.map(|()| ExitCode::SUCCESS)
}

struct Started {
    host: Host,
    reloader: Reloader,
    devnet: Option<Devnet>,
    gateway: Option<Gateway>,
}

/// What is quick to refuse comes first, and nothing is evaluated before the pin has been checked.
async fn start(args: &Args, common: &Common) -> anyhow::Result<Started> {
    let (front, network) = (args.front.options().map_err(wrong_setting)?, args.chain.network().map_err(wrong_setting)?);
    front.check_exposure().map_err(wrong_setting)?;
    let client_names = args.names.names().map_err(wrong_setting)?;
    if args.worker.engines == 0 && args.fleet.nats_url.is_none() {
        return Err(wrong_setting(anyhow::anyhow!("with --engines 0 and no --nats-url, no task would ever run")));
    }
    let data_dir = DataDir::create(&common.data_dir)?;
    if args.dev {
        host::claim_for_dev(&data_dir)?;
    }
    let journal = data_dir.open_journal().await?;
    let key = host::executor_key(&data_dir, &journal)?;
    let devnet = if args.dev { Some(embed_chain(args, front.listen, &data_dir, &key).await?) } else { None };
    let chain = devnet.as_ref().map_or_else(|| args.chain.client().map_err(wrong_setting), Devnet::client)?;
    let listen = front.listen;
    let mut listeners = Listeners::bind(&data_dir, front, args.admin_listen).await?;
    let gateway_options = args.gateway.map(|listen| GatewayOptions { listen, ..GatewayOptions::default() });
    let gateway = gateway_options.map(|options| gateway::start(options, common)).transpose()?;
    check_chain(&chain, &key, args).await?;
    let link = args.fleet.connect(&data_dir, files::read_or_create_key).await?;

    let pin = journal.meta::<journal::Pin>()?.filter(|_| !args.repin);
    let engine = args.worker.resolve_for(if args.dev { DEV_MODEL } else { PINNED_MODEL }, pin.as_ref()).await;
    let engine = engine.map_err(|error| if error.is::<Unworkable>() { wrong_setting(error) } else { error })?;
    let settings = Settings { client_names, ..args.tasks.applied_to(&Settings::default()) };
    let context = Context::new(journal, Arc::new(chain), network, key, engine.profiles().into(), settings)?;
    Pinning { repin: args.repin }
        .apply(&context)
        .await
        .map_err(|error| if error.is::<journal::Error>() { error } else { wrong_setting(error) })?;
    if args.worker.engines > 0 {
        engine.prepare().await?;
    }
    let more_actors = link.iter().flat_map(|link| fleet::actors(&context, link)).collect();
    let reloader = Reloader {
        context: context.clone(),
        engine: engine.clone(),
        access: listeners.front.access.clone(),
        listen,
        in_force: common.in_force.clone(),
        requests: listeners.socket.reload_requests(),
    };
    let host = Host::start(&data_dir, context, listeners, Arc::new(engine), args.worker.settings(), more_actors).await;
    Ok(Started { host, reloader, devnet, gateway })
}

fn loopback(text: &str) -> anyhow::Result<SocketAddr> {
    Web::check_address(text.parse()?)
}

/// Status 2 tells a service manager that no restart will help.
fn wrong_setting(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Exit { status: 2, error: error.into() }.into()
}

/// A node that is down is no reason not to start, since inference needs none.
async fn check_chain(chain: &NodeClient, executor: &Key, args: &Args) -> anyhow::Result<()> {
    let network = args.chain.network()?;
    let by_rpc = tokio::time::timeout(NETWORK_CHECK_LIMIT, check_network(chain, &network));
    let by_rest = tokio::time::timeout(NETWORK_CHECK_LIMIT, chain.account(executor.address()));
    match tokio::join!(by_rpc, by_rest) {
        // Not as a wrong setting: the node's operator may put it right, and a service manager then starts the host.
        (Ok(Err(NetworkError::Node(barred @ ChainError::Barred(_)))), _)
        | (_, Ok(Err(barred @ ChainError::Barred(_)))) => return Err(barred.into()),
        (Ok(Ok(())), _) => {}
        (Ok(Err(NetworkError::Node(_))) | Err(_), _) => {
            tracing::warn!("the node does not answer, so its era and chain id are unchecked")
        }
        (Ok(Err(wrong)), _) => return Err(wrong_setting(wrong)),
    }
    Ok(())
}

/// Listens where clients will look for the node, or on any port if the front does.
async fn embed_chain(args: &Args, front: SocketAddr, data_dir: &DataDir, executor: &Key) -> anyhow::Result<Devnet> {
    let listen = |url: &str| {
        let port = reqwest::Url::parse(url)?.port_or_known_default().context("it has no port")?;
        anyhow::Ok(SocketAddr::from((Ipv4Addr::LOCALHOST, if front.port() == 0 { 0 } else { port })))
    };
    let options = devnet::Options {
        network: args.chain.network()?,
        rpc_listen: listen(&args.chain.rpc_url).context("bad --rpc-url")?,
        rest_listen: listen(&args.chain.rest_url).context("bad --rest-url")?,
        block_time: Duration::from_millis(args.block_time_ms),
        ..devnet::Options::default()
    };
    ensure!(front.ip().is_loopback(), "--dev serves loopback only, since its chain's keys are public");
    host::dev_chain(data_dir, options, executor).await
}

fn announce(
    host: &Host,
    chain: &ChainFlags,
    devnet: Option<&Devnet>,
    gateway: Option<&Gateway>,
    json: bool,
) -> anyhow::Result<()> {
    let Host { front_url, admin_url, context, .. } = host;
    let (rpc_url, rest_url) =
        devnet.map_or((&chain.rpc_url, &chain.rest_url), |devnet| (&devnet.rpc_url, &devnet.rest_url));
    let (executor, profiles) = (context.key.address(), context.profiles.get());
    let jobs = profiles.offered.iter().map(|profile| (profile.name(), profile.job.digest));
    if json {
        let job_specs: Vec<_> = jobs.map(|(name, digest)| json!({ "name": name, "digest": digest })).collect();
        return output::json(&json!({
            "front_url": front_url, "admin_url": admin_url, "rpc_url": rpc_url, "rest_url": rest_url,
            "executor": executor, "job_specs": job_specs,
            "gateway_url": gateway.map(|gateway| &gateway.url),
            "token_file": gateway.map(|gateway| gateway.token_file.to_string_lossy()),
        }));
    }
    output::line(format_args!(
        "front      {front_url}\ndashboard  {admin_url}\nchain      {rpc_url}\nexecutor   {executor}"
    ));
    jobs.for_each(|(name, digest)| output::line(format_args!("job spec   {digest} {name}")));
    if let Some(gateway) = gateway {
        gateway::announce(gateway);
    }
    Ok(())
}
