//! Finds, downloads, converts and verifies runtimes, models and profile assets.
//! What is fetched lives in one cache, which any number of processes may share.

mod assets;
mod at_hand;
mod cache;
mod checkpoint;
mod convert;
mod digest;
mod download;
mod gguf;
mod hub;
mod install;
mod libraries;
mod model;
mod progress;
mod provisioner;
mod release;
mod runtime;
mod selection;
mod tool;

use std::{env, path::PathBuf};

use anyhow::Context;
pub use digest::Stamp;
pub use download::{DownloadError, Patience, Remote, Size};
pub use model::{Model, PINNED_MODEL, model_names, names_model};
pub use provisioner::Provisioner;
pub use release::Release;
pub use runtime::{Origin, Runtime};

use crate::profile::{self, Profile, lint};

/// What to run, in the words of the command line.
#[derive(Debug, Clone)]
pub struct Choice {
    pub profiles: Vec<String>,
    pub model: String,
    pub runtime: Option<PathBuf>,
}

/// A runtime, a model, and profiles under job specs that name those two.
#[derive(Debug, Clone)]
pub struct Setup {
    pub runtime: Runtime,
    pub model: Model,
    pub profiles: Vec<Profile>,
}

impl Provisioner {
    /// The user's cache and the public sources. `HF_ENDPOINT` names a mirror of the hub, as it does for
    /// the hub's own tools; `github_mirror` stands in for both of GitHub's hosts.
    pub fn for_user(github_mirror: Option<&str>) -> anyhow::Result<Self> {
        let base = |mirror: Option<&str>, url| mirror.unwrap_or(url).trim_end_matches('/').to_owned();
        Ok(Self {
            cache: dirs::cache_dir().context("no cache folder; set XDG_CACHE_HOME")?.join("mbongo-worker"),
            hub_url: base(env::var("HF_ENDPOINT").ok().as_deref(), hub::HUB_URL),
            release: Release::pinned(&base(github_mirror, "https://github.com")),
            pinned_model: profile::pinned_model(),
            assets_url: base(github_mirror, "https://raw.githubusercontent.com"),
            search_path: env::var_os("PATH").unwrap_or_default(),
            patience: Patience::default(),
            pinned_runtime: None,
            repair: false,
        })
    }

    /// Fetches whatever `choice` lacks, and refuses a profile that cannot work. What is quick to refuse comes first.
    pub async fn setup(&self, choice: &Choice) -> anyhow::Result<Setup> {
        let mut profiles = Vec::new();
        for name in &choice.profiles {
            let profile = self.profile(name).await?;
            lint::admit(&profile)?;
            profiles.push(profile);
        }
        let setup = self.setup_unchecked(choice, profiles).await?;
        setup.profiles.iter().try_for_each(|profile| lint::admit_prompt(profile, setup.model.context_tokens))?;
        Ok(setup)
    }

    /// The runtime and the model of `choice` for these profiles, whether or not they can work.
    pub async fn setup_unchecked(&self, choice: &Choice, profiles: Vec<Profile>) -> anyhow::Result<Setup> {
        let wanted = model::ModelChoice::parse(&choice.model)?;
        let loaded = distinct(profiles)?;
        let runtime = self.runtime(choice.runtime.as_deref()).await?;
        let model = self.model(wanted, &runtime).await?;
        let profiles = loaded.iter().map(|profile| profile.derive(&model.spec, &runtime.spec));
        Ok(Setup { profiles: profiles.collect::<Result<_, _>>()?, runtime, model })
    }

    /// A profile under its own pinned job spec, if `setup` can serve that. The error says why not.
    pub async fn frozen(&self, name: &str, setup: &Setup) -> anyhow::Result<Profile> {
        check_frozen(name, setup)?;
        self.profile(name).await
    }
}

/// Drops repeats, and refuses two different profiles of one name.
fn distinct(profiles: Vec<Profile>) -> anyhow::Result<Vec<Profile>> {
    let mut kept = Vec::<Profile>::new();
    for profile in profiles {
        match kept.iter().find(|other| other.name() == profile.name()) {
            Some(other) => {
                anyhow::ensure!(other.job.digest == profile.job.digest, "two profiles are named {}", other.name());
            }
            None => kept.push(profile),
        }
    }
    Ok(kept)
}

fn check_frozen(name: &str, setup: &Setup) -> anyhow::Result<()> {
    let spec = profile::pinned_spec(name)?;
    let (model, revision) = (&spec.model.artifact_name, &spec.runtime.revision);
    anyhow::ensure!(spec.model == setup.model.spec, "it pins the model {model}");
    anyhow::ensure!(spec.runtime == setup.runtime.spec, "it pins the official llama.cpp {revision}");
    Ok(())
}
