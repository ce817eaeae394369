//! Applies the settings file to the running host, at SIGHUP or `reload`. Everything is read and checked
//! before anything is changed.

use std::{convert::Infallible, net::SocketAddr, sync::Arc};

use anyhow::{Context as _, bail, ensure};
use clap::FromArgMatches;
use tokio::{signal::unix::Signal, sync::mpsc};

use super::{
    front_flags::FrontFlags,
    name_flags::NameFlags,
    service::WorkerFlags,
    settings::{self, InForce},
    task_flags::TaskFlags,
};
use crate::{
    actors::{Context, Settings},
    admin::{ReloadMode, ReloadRequest, Reloaded},
    clock::now_s,
    current::Current,
    engine::Llama,
    front::{self, Access},
    host::{NewPin, Pinning},
    journal::HostEvent,
    profile::Profile,
};

/// The keys that a running host can take up. Any other needs a restart.
const RELOADABLE: [&str; 12] = [
    "allow",
    "behind_tls_proxy",
    "client_name",
    "history",
    "max_attempts",
    "max_queued",
    "max_rate",
    PROFILE_KEY,
    "retention",
    "start_height",
    CERTIFICATE_KEY,
    "tls_key",
];
const PROFILE_KEY: &str = "profile";
const CERTIFICATE_KEY: &str = "tls_cert";

pub struct Reloader {
    pub context: Arc<Context>,
    pub engine: Llama,
    pub access: Current<Access>,
    /// Where the front listens, whatever the file has come to say.
    pub listen: SocketAddr,
    pub in_force: InForce,
    pub requests: mpsc::Receiver<ReloadRequest>,
}

/// Settings that have passed every check.
struct Checked {
    settings: Settings,
    access: Access,
    pin: NewPin,
    in_force: InForce,
    report: Reloaded,
}

impl Reloader {
    /// Reloads one at a time, for as long as the host runs.
    pub async fn serve(mut self, mut hangups: Signal) -> Infallible {
        loop {
            tokio::select! {
                // Nobody waits for this outcome, which is logged and journalled.
                Some(()) = hangups.recv() => drop(self.reload().await),
                Some(ReloadRequest { mode, reply }) = self.requests.recv() => {
                    let outcome = match mode {
                        ReloadMode::Apply => self.reload().await.context("nothing was changed"),
                        ReloadMode::Preview => self.check().map(|checked| checked.report),
                    };
                    let _ = reply.send(outcome);
                }
            }
        }
    }

    async fn reload(&mut self) -> anyhow::Result<Reloaded> {
        let outcome = self.apply().await;
        let event = match &outcome {
            Ok(report) => HostEvent::Reloaded {
                changes: report.changes(),
                needs_restart: report.needs_restart.clone(),
                overridden: report.overridden.clone(),
            },
            Err(error) => HostEvent::ReloadRefused { cause: format!("{error:#}") },
        };
        self.context.health.note(event).await;
        outcome
    }

    async fn apply(&mut self) -> anyhow::Result<Reloaded> {
        let Checked { settings, access, pin, in_force, report } = self.check()?;
        // The only step that can fail comes first.
        pin.commit(&self.context).await?;
        self.context.settings.set(settings);
        // The Watcher before the front, so that a new key's first task is not passed over.
        self.context.chain_view.allow(access.allowed.clone());
        self.access.set(access);
        self.in_force = in_force;
        Ok(report)
    }

    fn check(&self) -> anyhow::Result<Checked> {
        tokio::task::block_in_place(|| self.read_and_check())
    }

    fn read_and_check(&self) -> anyhow::Result<Checked> {
        let (flags, wanted) = settings::parse_again(&self.in_force.file)?;
        // Without this, a file that is being replaced would stand for the defaults: no allow-list, a week's retention.
        ensure!(wanted.file_exists || !self.in_force.file_exists, "{} is missing", wanted.file.display());
        let settings = TaskFlags::from_arg_matches(&flags)?.applied_to(&self.context.settings.get());
        let settings = Settings { client_names: NameFlags::from_arg_matches(&flags)?.names()?, ..settings };
        let options = FrontFlags::from_arg_matches(&flags)?.options()?;
        // The file must do for the next start, as well as for the address that is in use until then.
        options.check_exposure()?;
        let access = Access::new(&front::Options { listen: self.listen, ..options })?;
        self.check_dates(&access)?;
        let offered = WorkerFlags::from_arg_matches(&flags)?.profiles_at_hand(&self.engine)?;
        let pin = Pinning::default().prepare(&self.context, &offered)?;

        let report = self.report(&wanted, &access, &offered);
        let in_force = wanted.keeping(&report.needs_restart, &self.in_force);
        Ok(Checked { settings, access, pin, in_force, report })
    }

    /// A certificate that clients take is not given up for one that they refuse.
    fn check_dates(&self, wanted: &Access) -> anyhow::Result<()> {
        let fault = |access: &Access| access.validity.and_then(|validity| validity.fault(now_s()));
        match (fault(&self.access.get()), fault(wanted)) {
            (None, Some(fault)) => bail!("{CERTIFICATE_KEY}: {fault}"),
            _ => Ok(()),
        }
    }

    fn report(&self, wanted: &InForce, access: &Access, offered: &[Profile]) -> Reloaded {
        let mut differing = wanted.differences(&self.in_force);
        // A renewed certificate keeps its file's name.
        if access.certificate_chain != self.access.get().certificate_chain {
            differing.insert(CERTIFICATE_KEY.into());
        }
        let offered_before = &self.context.profiles.get().offered;
        let (added_profiles, retired_profiles) = (lacking(offered, offered_before), lacking(offered_before, offered));
        if !added_profiles.is_empty() || !retired_profiles.is_empty() {
            differing.insert(PROFILE_KEY.into());
        }
        let (changed, needs_restart) = differing.into_iter().partition(|key| RELOADABLE.contains(&key.as_str()));
        let (file, overridden) = (wanted.file.clone(), wanted.overridden.clone());
        Reloaded { file, changed, added_profiles, retired_profiles, needs_restart, overridden }
    }
}

/// The names of those `profiles` that `others` lack.
fn lacking(profiles: &[Profile], others: &[Profile]) -> Vec<String> {
    let is_lacking = |profile: &&Profile| others.iter().all(|other| other.job.digest != profile.job.digest);
    profiles.iter().filter(is_lacking).map(Profile::name).collect()
}
