//! The flags that choose profiles, a model and a runtime, and how the engine runs them.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::{
    client::PREFERRED_PROFILE,
    engine::{Llama, Options, Preset},
    provision::{Choice, PINNED_MODEL, Provisioner, Runtime, Setup},
};

#[derive(Clone, Default, clap::Args)]
pub struct EngineFlags {
    /// A profile's name or folder; repeat the flag for several
    #[arg(long = "profile", env = "MBONGO_WORKER_PROFILE", value_name = "NAME|DIR")]
    pub profiles: Vec<String>,
    /// qwen3-4b, smollm2-1.7b, smollm2-360m, smollm2-135m, or a GGUF file
    #[arg(long, env = "MBONGO_WORKER_MODEL", value_name = "NAME|FILE")]
    pub model: Option<String>,
    /// A llama-server executable [default: the cache, the official release, PATH, conda-forge]
    #[arg(long, env = "MBONGO_WORKER_RUNTIME", value_name = "FILE")]
    pub runtime: Option<PathBuf>,
    /// A server that stands in for GitHub, with the same paths; HF_ENDPOINT does so for huggingface.co
    #[arg(long, env = "MBONGO_WORKER_GITHUB_MIRROR", value_name = "URL")]
    pub github_mirror: Option<String>,
}

impl EngineFlags {
    pub fn provisioner(&self) -> anyhow::Result<Provisioner> {
        Provisioner::for_user(self.github_mirror.as_deref())
    }

    pub fn profile_names(&self, defaults: &[&str]) -> Vec<String> {
        if self.profiles.is_empty() {
            defaults.iter().map(ToString::to_string).collect()
        } else {
            self.profiles.clone()
        }
    }

    pub fn choice(&self, default_model: &str, default_profiles: &[&str]) -> Choice {
        Choice {
            profiles: self.profile_names(default_profiles),
            model: self.model.as_deref().unwrap_or(default_model).to_owned(),
            runtime: self.runtime.clone(),
        }
    }

    /// Fetches what is lacking, and says on stderr what will run.
    pub async fn resolve(&self, default_model: &str, default_profiles: &[&str]) -> anyhow::Result<Setup> {
        set_up(&self.provisioner()?, &self.choice(default_model, default_profiles)).await
    }
}

/// As [`EngineFlags::resolve`], with a provisioner of the caller's own.
pub async fn set_up(provisioner: &Provisioner, choice: &Choice) -> anyhow::Result<Setup> {
    let setup = provisioner.setup(choice).await?;
    announce(&setup.runtime).await;
    for profile in setup.profiles.iter().filter(|profile| !profile.is_on_pins()) {
        tracing::info!("Job spec: {} is {} on this model and runtime", profile.name(), profile.job.digest);
    }
    Ok(setup)
}

/// The flags of the commands that run an engine.
#[derive(clap::Args)]
pub struct LocalFlags {
    #[command(flatten)]
    pub setup: EngineFlags,
    #[command(flatten)]
    pub tuning: TuningFlags,
}

#[derive(clap::Args)]
pub struct TuningFlags {
    /// Threads for each engine [default: the performance cores, divided among the engines]
    #[arg(long, env = "MBONGO_WORKER_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Engine settings, in place of those that `tune` chose; a profile without a policy always gets 16-bit keys
    #[arg(long, value_name = "NAME", value_parser = preset_parser())]
    pub preset: Option<Preset>,
}

fn preset_parser() -> impl TypedValueParser<Value = Preset> {
    let described = |preset: &Preset| PossibleValue::new(<&str>::from(preset)).help(preset.description());
    PossibleValuesParser::new(Preset::VARIANTS.iter().map(described)).try_map(|name| name.parse::<Preset>())
}

impl LocalFlags {
    pub async fn resolve(&self) -> anyhow::Result<Llama> {
        Ok(self.engine(self.setup.resolve(PINNED_MODEL, &[PREFERRED_PROFILE]).await?, 1))
    }

    /// An engine of which so many run `side_by_side`.
    pub fn engine(&self, setup: Setup, side_by_side: usize) -> Llama {
        Llama::new(setup, self.tuning.options(side_by_side))
    }
}

impl TuningFlags {
    pub fn options(&self, side_by_side: usize) -> Options {
        Options { threads: self.threads, side_by_side, preset: self.preset, cache: None }
    }
}

pub async fn announce(runtime: &Runtime) {
    tracing::info!(
        "Runtime: {} ({}, {})",
        runtime.server.display(),
        runtime.origin,
        super::output::plain(&runtime.build_info)
    );
    let missing = runtime.missing_vector_instructions().await;
    if !missing.is_empty() {
        tracing::warn!(
            "this llama-server was built without {}, which this CPU has; a build for this CPU (--runtime) is faster",
            missing.join(" and ")
        );
    }
}
