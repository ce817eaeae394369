//! `gateway`: the client as an HTTP service on loopback, until a signal stops it.

use std::{future::pending, net::SocketAddr, process::ExitCode, sync::Arc, time::Duration};

use async_trait::async_trait;
use clap::builder::RangedU64ValueParser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

use super::{
    Common,
    encoding_flag::EncodingFlag,
    output,
    service::{ignore_hangups, positive_duration, spelled},
    stop_signal,
    submit::flags::{self, ClientFlags},
};
use crate::{
    chain::{Key, Network, NodeClient},
    client::{Client, Demands, FrontClient, Oversize, Result, Terms},
    data_dir::DataDir,
    files,
    gateway::{Connector, Gateway, Options},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where your programs connect; loopback only, and port 0 takes a free one
    #[arg(long, value_name = "IP:PORT", default_value_t = Options::default().listen, value_parser = loopback)]
    listen: SocketAddr,
    /// How long an answer and its idempotency key are kept
    #[arg(long, value_name = "DURATION", default_value = spelled(Options::default().keep), value_parser = positive_duration)]
    keep: Duration,
    /// The most unfinished requests; more are refused with 429
    #[arg(long, value_name = "N", default_value_t = Options::default().max_unfinished, value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_unfinished: usize,
    /// Cut a text that is still over the limit, and mark the cut, rather than refuse it
    #[arg(long)]
    truncate: bool,
    /// On a development chain, create the key's account if there is none
    #[arg(long)]
    dev: bool,
    #[command(flatten)]
    text: EncodingFlag,
    #[command(flatten)]
    flags: ClientFlags,
}

pub async fn run(args: Args, common: &Common) -> anyhow::Result<ExitCode> {
    let stop = stop_signal()?;
    ignore_hangups()?;
    // Each client that waits holds a connection, and the usual soft limit is 1,024 open files.
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit)?;
    tokio::select! {
        failed = serve(args, common) => flags::exit(failed),
        () = stop => Ok(ExitCode::SUCCESS),
    }
}

async fn serve(args: Args, common: &Common) -> Result<u8> {
    let Args { listen, keep, max_unfinished, truncate, dev, text, flags } = args;
    let connector = Addresses {
        front: flags.front(flags.key_or_new(&common.data_dir)?)?,
        node: Arc::new(flags.chain.client()?),
        network: flags.chain.network()?,
        flags: Some(flags),
        makes_account: dev,
    };
    let oversize = if truncate { Oversize::Truncate } else { Oversize::Refuse };
    let gateway = start(Options { listen, oversize, encoding: text.encoding, keep, max_unfinished }, common)?;
    gateway.connect(connector).await?;
    if common.json {
        output::json(&json!({ "url": gateway.url, "token_file": gateway.token_file.to_string_lossy() }))?;
    } else {
        announce(&gateway);
    }
    pending().await
}

pub fn loopback(text: &str) -> anyhow::Result<SocketAddr> {
    Gateway::check_address(text.parse()?)
}

pub fn start(options: Options, common: &Common) -> anyhow::Result<Gateway> {
    // In the default folder `verify` finds the job specs too.
    Gateway::start(&DataDir::create(&common.data_dir)?.gateway(), flags::default_folder(common), options)
}

pub fn announce(gateway: &Gateway) {
    output::line(format_args!("gateway    {}\ntoken file {}", gateway.url, gateway.token_file.display()));
}

/// Where the provider's host and node are.
pub struct Addresses {
    front: FrontClient,
    node: Arc<NodeClient>,
    network: Network,
    /// Without them the host's default profile is taken.
    flags: Option<ClientFlags>,
    makes_account: bool,
}

impl Addresses {
    /// Of the host and the chain of `serve --dev`, which has funded the folder's client key.
    pub fn embedded(front_url: &str, node: NodeClient, network: Network, common: &Common) -> anyhow::Result<Self> {
        let key = Key::from_seed(files::read_key(&DataDir::at(&common.data_dir).client_key())?);
        let front = FrontClient::new(front_url, key, Vec::new())?;
        Ok(Self { front, node: Arc::new(node), network, flags: None, makes_account: false })
    }
}

#[async_trait]
impl Connector for Addresses {
    async fn connect(&self) -> Result<Client> {
        if self.makes_account {
            flags::make_dev_account(&self.node, &self.network, self.front.key().address()).await?;
        }
        Client::connect(self.front.clone(), self.node.clone(), self.network.clone()).await
    }

    async fn terms(&self) -> Result<Terms> {
        let Some(flags) = &self.flags else {
            return Ok(Terms::choose_among(self.front.offer().await?.as_ref(), &self.network, &Demands::default())?);
        };
        let mut terms = flags.terms(&self.front, &self.network).await?;
        if terms.profile.is_none() {
            // No result could be verified without it.
            terms.profile = Some(flags.known_profile(&terms.spec.name()).await?);
        }
        Ok(terms)
    }

    fn demands(&self) -> anyhow::Result<Demands> {
        self.flags.as_ref().map_or_else(|| Ok(Demands::default()), ClientFlags::demands)
    }
}
