//! [`Llama`] as the real [`Engine`]: it settles its preset, starts a process and checks what that has loaded.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{Engine, Fault, Instance, Llama, Preset, Session, api::Props, server::LlamaServer, system_config, tune};
use crate::{
    blocking::blocking,
    contract::{Code, Failure, RuntimeSpec},
    ids::{Hash, Sha256, blake3_of},
    profile::Profile,
    provision::Setup,
};

const PROPS_TIMEOUT: Duration = Duration::from_secs(30);

impl Llama {
    /// To be called once before serving. Refuses a policy that cannot be honoured, and settles the preset:
    /// the stored one or, if this machine has none, the outcome of a short tune and its known-answer check.
    pub async fn prepare(&self) -> Result<Preset, Failure> {
        system_config::check()?;
        self.check_policies(self.profiles())?;
        if self.chosen_preset().get().is_none() {
            _ = self.chosen_preset().set(tune::stored_or_short(self).await?);
        }
        Ok(self.preset())
    }

    /// The preset of a process that answers any of the profiles.
    pub fn preset(&self) -> Preset {
        self.preset_for(self.profiles())
    }

    /// The chosen preset, but on a 16-bit cache unless each of `profiles` has a policy.
    pub fn preset_for(&self, profiles: &[Profile]) -> Preset {
        let chosen = self.chosen_preset().get().copied().or_else(|| tune::stored(self)).unwrap_or_default();
        if profiles.iter().all(|profile| profile.has_policy) { chosen } else { chosen.unquantised() }
    }

    /// As [`Engine::start`].
    pub async fn session(&self, preset: Preset) -> Result<Session, Failure> {
        system_config::check()?;
        let server = LlamaServer::start(self.session_command(preset)).await?;
        let props = tokio::time::timeout(PROPS_TIMEOUT, server.api.props()).await;
        let props = props.map_err(|_| Fault::Engine("engine stalled after loading".into()))?.map_err(Fault::from)?;
        self.check_identity(&props)?;
        Ok(Session::new(self.clone(), preset, server, props.default_generation_settings.n_ctx))
    }

    fn check_identity(&self, props: &Props) -> Result<(), Failure> {
        let Setup { runtime, model, .. } = self.setup();
        if std::path::Path::new(&props.model_path).file_name() != model.path.file_name() {
            return Err(Code::ModelDigestMismatch.because("the engine loaded another model file than it was given"));
        }
        if props.build_info != runtime.build_info {
            return Err(Code::RuntimeRevisionMismatch.because("the engine reports another build than the pinned one"));
        }
        if props.total_slots != 1 {
            return Err(Code::InferenceFailed.because("the engine has more than one slot"));
        }
        Ok(())
    }
}

#[async_trait]
impl Engine for Llama {
    fn stamp(&self) -> Hash {
        let stamps = format!("{:?}", (self.setup().runtime.stamp(), self.setup().model.stamp()));
        Hash(blake3_of(&[stamps.as_bytes()]))
    }

    async fn measure_runtime(&self) -> Result<RuntimeSpec, Failure> {
        let engine = self.clone();
        blocking(move || engine.setup().runtime.measure()).await
    }

    async fn measure_model(&self) -> Result<Sha256, Failure> {
        let engine = self.clone();
        blocking(move || engine.setup().model.measure()).await
    }

    fn preferred_preset(&self, profiles: &[Profile]) -> String {
        self.preset_for(profiles).to_string()
    }

    async fn start(&self, preset: &str, profiles: &[Profile]) -> Result<Arc<dyn Instance>, Failure> {
        let unknown = |_| Code::InferenceFailed.because(format!("this version has no preset named {preset}"));
        Ok(Arc::new(self.serving(profiles).session(preset.parse().map_err(unknown)?).await?))
    }
}
