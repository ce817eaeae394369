//! What `serve` and `node` share: their engines' flags, their fleet's flags, and systemd.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use super::engine_flags::{self, LocalFlags};
use crate::{
    actors::{EngineSettings, Health, HealthHandle},
    client::PREFERRED_PROFILE,
    data_dir::DataDir,
    engine::{Llama, STALL_TIMEOUT},
    files,
    fleet::{Link, LinkOptions},
    journal::Pin,
    profile::{Profile, mbongo},
    provision::Provisioner,
    vault::SealKey,
};

/// What a host or node serves unless it is told otherwise. Clients that read `cv-career:v2`'s results ask for it by name.
pub const DEFAULT_PROFILES: &[&str] = &[PREFERRED_PROFILE, "cv-career:v2"];

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct WorkerFlags {
    #[command(flatten)]
    pub local: LocalFlags,
    /// How many engines run side by side; a fleet's coordinator may have 0
    #[arg(long, env = "MBONGO_WORKER_ENGINES", value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(..=64))]
    pub engines: u8,
    /// How long a busy engine may go without a new token; a batch of a prompt gets five times that
    #[arg(long, env = "MBONGO_WORKER_STALL_TIMEOUT", value_name = "DURATION", default_value = spelled(STALL_TIMEOUT), value_parser = positive_duration)]
    stall_timeout: Duration,
}

pub fn positive_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    ensure!(
        (Duration::from_secs(1)..=Duration::from_hours(24 * 36_500)).contains(&duration),
        "it must be from 1s to 100years"
    );
    Ok(duration)
}

/// In days where they are whole, since humantime's months are no round number of them.
pub fn spelled(duration: Duration) -> String {
    match (duration.as_secs() / 86_400, duration.as_secs() % 86_400) {
        (days, 0) => format!("{days}d"),
        _ => humantime::format_duration(duration).to_string(),
    }
}

impl WorkerFlags {
    /// The profile that is served beside the default one whenever its pins verify.
    fn optional_profile(&self) -> Option<&'static str> {
        self.local.setup.profiles.is_empty().then_some(mbongo::CURRENT)
    }

    /// Fetches what is lacking. Nothing is evaluated yet.
    pub async fn resolve(&self, default_model: &str) -> anyhow::Result<Llama> {
        self.resolve_for(default_model, None).await
    }

    /// As [`Self::resolve`], but the runtime of a data folder's `pin` is preferred.
    pub async fn resolve_for(&self, default_model: &str, pin: Option<&Pin>) -> anyhow::Result<Llama> {
        let flags = &self.local.setup;
        let provisioner = Provisioner { pinned_runtime: pin.and_then(Pin::runtime), ..flags.provisioner()? };
        let mut setup = engine_flags::set_up(&provisioner, &flags.choice(default_model, DEFAULT_PROFILES)).await?;
        if let Some(name) = self.optional_profile() {
            match provisioner.frozen(name, &setup).await {
                Ok(profile) => setup.profiles.push(profile),
                Err(reason) => tracing::warn!("{name}, which Mbongo's own client sends, is not served: {reason:#}"),
            }
        }
        Ok(self.local.engine(setup, self.engines.into()))
    }

    /// The chosen profiles, for an engine that is already running. Nothing is downloaded.
    pub fn profiles_at_hand(&self, engine: &Llama) -> anyhow::Result<Vec<Profile>> {
        let (flags, setup) = (&self.local.setup, engine.setup());
        let provisioner = flags.provisioner()?;
        let mut profiles = provisioner.profiles_at_hand(&flags.profile_names(DEFAULT_PROFILES), setup)?;
        profiles.extend(self.optional_profile().and_then(|name| provisioner.frozen_at_hand(name, setup).ok()));
        engine.check_policies(&profiles)?;
        Ok(profiles)
    }

    pub fn settings(&self) -> EngineSettings {
        EngineSettings { engines: self.engines.into(), stall_timeout: self.stall_timeout, node: None }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct FleetFlags {
    /// The NATS servers of a fleet, separated by commas; tls:// requires TLS
    #[arg(long, env = "MBONGO_WORKER_NATS_URL", value_name = "URL", hide_env_values = true)]
    pub nats_url: Option<String>,
    /// The key that seals a fleet's messages; the coordinator makes it [default: fleet.key in the data folder]
    #[arg(long, env = "MBONGO_WORKER_FLEET_KEY_FILE", value_name = "FILE")]
    fleet_key_file: Option<PathBuf>,
    /// A NATS credentials file
    #[arg(long, env = "MBONGO_WORKER_NATS_CREDS", value_name = "FILE")]
    nats_creds: Option<PathBuf>,
    /// The authority of the broker's certificate, as PEM [default: the system's]
    #[arg(long, env = "MBONGO_WORKER_NATS_CA", value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A client certificate for the broker, as PEM
    #[arg(long, env = "MBONGO_WORKER_NATS_CERT", value_name = "FILE")]
    nats_cert: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, env = "MBONGO_WORKER_NATS_KEY", value_name = "FILE")]
    nats_key: Option<PathBuf>,
}

impl FleetFlags {
    /// `None` without `--nats-url`. `read_key` decides whether a missing fleet key is made.
    pub async fn connect(
        &self,
        data_dir: &DataDir,
        read_key: fn(&std::path::Path) -> anyhow::Result<[u8; 32]>,
    ) -> anyhow::Result<Option<Link>> {
        let Some(url) = self.nats_url.clone() else { return Ok(None) };
        ensure!(self.nats_cert.is_some() == self.nats_key.is_some(), "--nats-cert and --nats-key go together");
        for secret in self.nats_creds.iter().chain(&self.nats_key) {
            files::read_secret(secret)?;
        }
        let key_file = self.fleet_key_file.clone().unwrap_or_else(|| data_dir.fleet_key());
        let key = read_key(&key_file).context("every node needs a copy of the coordinator's fleet.key")?;
        let identity = self.nats_cert.clone().zip(self.nats_key.clone());
        let options = LinkOptions { url, credentials: self.nats_creds.clone(), ca: self.nats_ca.clone(), identity };
        Link::connect(&options, SealKey::new(key)).await.map(Some)
    }
}

/// For a service that has nothing to reload, and that SIGHUP would otherwise kill.
pub fn ignore_hangups() -> std::io::Result<()> {
    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::warn!("SIGHUP is ignored: this command reads its settings only at its start");
        }
    });
    Ok(())
}

/// Tells systemd, if it is listening, that the service is ready, and from then on what keeps it
/// from working.
pub async fn notify_systemd(
    health: &HealthHandle,
    obstacle: fn(&Health) -> Option<String>,
) -> std::convert::Infallible {
    let interval = sd_notify::watchdog_enabled().map_or(Duration::from_secs(10), |timeout| timeout / 4);
    loop {
        let status = health.read(obstacle).map_or("working".into(), |obstacle| format!("not ready: {obstacle}"));
        if let Err(error) = sd_notify::notify(&[
            NotifyState::Ready,
            NotifyState::Watchdog,
            NotifyState::Status(&status.replace('\n', " ")),
        ]) {
            tracing::debug!(%error, "systemd cannot be notified");
        }
        tokio::time::sleep(interval).await;
    }
}
