//! The flags that the client's commands share, and what they connect to.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};

use crate::{
    chain::{self, Chain, Key, Network, NodeClient},
    cli::{Common, Exit, chain_flags::ChainFlags},
    client::{
        ClientError, Demands, FrontClient, RequestedProfile, Result, Terms,
        manifest::Folder,
        short_id::{self, Elsewhere},
    },
    data_dir::DataDir,
    files,
    id_prefix::Prefix,
    ids::{Address, TaskId},
    profile::Profile,
    provision::Provisioner,
    tls,
};

/// Where `serve` listens unless it is told otherwise.
const LOCAL_FRONT_URL: &str = "http://127.0.0.1:8740";

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Host")]
pub struct ClientFlags {
    /// The address of the provider's host [default: http://127.0.0.1:8740]
    #[arg(long, env = "MBONGO_WORKER_FRONT_URL", value_name = "URL")]
    pub front_url: Option<String>,
    /// The host's own certificate or its authority's, as PEM, to trust besides the system's
    #[arg(long, env = "MBONGO_WORKER_FRONT_CA", value_name = "FILE")]
    front_ca: Option<PathBuf>,
    /// Allow http:// to another machine, on a network that encrypts by itself
    #[arg(long, env = "MBONGO_WORKER_ALLOW_PLAIN_HTTP")]
    allow_plain_http: bool,
    /// The file that holds your key [default: client.key in the data folder]
    #[arg(long, env = "MBONGO_WORKER_KEY_FILE", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The account that the host must have; needed only for a host that does not name its own
    #[arg(long, env = "MBONGO_WORKER_EXECUTOR", value_name = "ADDRESS")]
    pub executor: Option<Address>,
    /// The profile to ask for, or a job spec's digest; of several, the first that the host serves [default: cv-career:v3, else the host's first]
    #[arg(long = "profile", env = "MBONGO_WORKER_PROFILE", value_name = "NAME|DIR|DIGEST")]
    pub profiles: Vec<String>,
    /// Refuse a host or a task on any other model; of several, any will do
    #[arg(long, env = "MBONGO_WORKER_REQUIRE_MODEL", value_name = "NAME|SHA256")]
    require_model: Vec<String>,
    /// A server that stands in for GitHub, where the schema of Mbongo's profile comes from
    #[arg(long, env = "MBONGO_WORKER_GITHUB_MIRROR", value_name = "URL")]
    github_mirror: Option<String>,
    #[command(flatten)]
    pub chain: ChainFlags,
}

impl ClientFlags {
    pub fn demands(&self) -> anyhow::Result<Demands> {
        let profiles = self.profiles.iter().map(|choice| RequestedProfile::new(choice)).collect::<Result<_, _>>()?;
        Ok(Demands { executor: self.executor, profiles, models: self.require_model.clone() })
    }

    pub fn key(&self, data_dir: &Path) -> Result<Key> {
        let path = self.key_file.clone().unwrap_or_else(|| DataDir::at(data_dir).client_key());
        Ok(Key::from_seed(files::read_key(&path)?))
    }

    /// Only the default key is ever made: a named file that is missing is more likely a typing error.
    pub fn key_or_new(&self, data_dir: &Path) -> Result<Key> {
        if self.key_file.is_none() {
            files::read_or_create_key(&DataDir::create(data_dir)?.client_key())?;
        }
        self.key(data_dir)
    }

    /// Sends nothing yet.
    pub fn front(&self, key: Key) -> Result<FrontClient> {
        let authorities = self.front_ca.as_deref().map(tls::read_certificates).transpose()?;
        let url = self.front_url.as_deref().unwrap_or(LOCAL_FRONT_URL);
        let front = FrontClient::new(url, key, authorities.unwrap_or_default())?;
        if front.is_exposed() && !self.allow_plain_http {
            let remedy = "use https://, or --allow-plain-http if the network itself encrypts";
            return Err(anyhow!("--front-url would send private text over the network unencrypted; {remedy}").into());
        }
        Ok(front)
    }

    /// Asks the host what it serves, and chooses.
    pub async fn terms(&self, front: &FrontClient, network: &Network) -> Result<Terms> {
        Ok(Terms::choose_among(front.offer().await?.as_ref(), network, &self.demands()?)?)
    }

    /// A profile of the catalogue or in a folder, under its pinned job spec. Mbongo's assets are fetched on first use.
    pub async fn known_profile(&self, name: &str) -> anyhow::Result<Profile> {
        self.provisioner()?.profile(name).await
    }

    pub fn provisioner(&self) -> anyhow::Result<Provisioner> {
        Provisioner::for_user(self.github_mirror.as_deref())
    }

    /// Without it a result is still fetched and checked against its receipt, and the report says what is missing.
    pub async fn profile_if_available(&self, name: &str) -> Option<Profile> {
        let profile = self.known_profile(name).await;
        profile.inspect_err(|error| tracing::warn!("cannot check the schema: {error:#}")).ok()
    }
}

/// What `--dev` does for a key that has no account.
pub async fn make_dev_account(node: &NodeClient, network: &Network, address: Address) -> Result<()> {
    if node.nonce(address).await?.is_none() {
        chain::check_network(node, network).await?;
        chain::fund(node, network, &Key::dev_funder(), address, 0).await.context("cannot create the account")?;
    }
    Ok(())
}

/// Where the manifest and the results are kept unless the user names a folder.
pub fn default_folder(common: &Common) -> Folder {
    Folder::at(common.data_dir.join("results"))
}

/// The task of this key whose id begins so.
pub async fn own_task(prefix: Prefix, front: &FrontClient, common: &Common) -> Result<TaskId> {
    short_id::resolve(prefix, &[default_folder(common)], Elsewhere::Host(front)).await
}

/// Ends a command with Mbongo's exit status for its outcome or its error.
pub fn exit(status: Result<u8>) -> anyhow::Result<ExitCode> {
    let with_status = |error: ClientError| Exit { status: error.exit_status(), error: anyhow!("{error}") }.into();
    status.map(ExitCode::from).map_err(with_status)
}
