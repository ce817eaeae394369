//! Fetches the model that a case needs, keeps its engine running, and judges the case.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{Finding, Verdict};
use crate::{
    contract::{ModelSpec, canonical},
    decode::READER_REVISION,
    engine::{Llama, Options, Runner},
    ids::SpecDigest,
    profile::{Profile, lint},
    provision::{self, Choice, Provisioner},
};

/// The limit is on the model's own text, whose `\n` is `\u000a` in a result.
const MAX_CANONICAL_GROWTH: u64 = 3;

/// A result that is claimed for a text.
pub struct Case {
    pub profile: Profile,
    pub text: String,
    pub result: Value,
    /// That of the reader which wrote the result, if the provider named one.
    pub reader_revision: Option<u32>,
    /// That of an answer without a policy, if the provider gave one.
    pub trail: Option<String>,
}

pub enum ModelChoice {
    /// The one that each job spec names. A name or file that is given must be that model.
    OfJobSpec(Option<String>),
    Named(String),
}

/// Where engines come from. The runtime is this machine's, whichever the job spec names.
pub struct Engines {
    pub provisioner: Provisioner,
    pub model: ModelChoice,
    pub runtime: Option<PathBuf>,
    pub options: Options,
}

pub struct Auditor {
    engines: Engines,
    /// For the last case's job spec: its engine, or why there is none.
    current: Option<(SpecDigest, Result<Running, String>)>,
}

struct Running {
    runner: Runner,
    /// The case's profile on this machine's runtime.
    profile: Profile,
}

impl Auditor {
    pub fn new(engines: Engines) -> Self {
        Self { engines, current: None }
    }

    pub async fn judge(&mut self, case: &Case) -> Finding {
        if let Some(obstacle) = case.obstacle() {
            return Finding::cannot_audit(obstacle);
        }
        let max_bytes = MAX_CANONICAL_GROWTH * case.profile.job.spec.limits.max_output_bytes;
        if canonical::write(&case.result).len() as u64 > max_bytes {
            return Finding::without_model(Verdict::Inconsistent, "the result is over the job spec's max_output_bytes");
        }
        let Running { runner, profile } = match self.engine_for(&case.profile).await {
            Ok(running) => running,
            Err(cause) => return Finding::cannot_audit(&*cause),
        };
        let started = Instant::now();
        let model = Some(profile.job.spec.model.name.clone());
        let finding = match runner.audit(profile, &case.text, &case.result, case.trail.as_deref()).await {
            Ok(comparison) => Finding { model, ..Finding::of(comparison, started.elapsed().as_millis() as u64) },
            Err(failure) => return Finding::cannot_audit(format!("the model could not answer here: {failure}")),
        };
        if finding.verdict == Verdict::Inconsistent && profile.has_policy && case.reader_revision.is_none() {
            let reason = "the result differs, but nothing says which revision of the reader wrote it".to_owned();
            return Finding { verdict: Verdict::CannotAudit, reason, ..finding };
        }
        finding
    }

    pub async fn stop(&mut self) {
        if let Some((_, Ok(mut running))) = self.current.take() {
            running.runner.stop().await;
        }
    }

    async fn engine_for(&mut self, profile: &Profile) -> &mut Result<Running, String> {
        let current = match self.current.take_if(|(digest, _)| *digest == profile.job.digest) {
            Some(current) => current,
            None => {
                self.stop().await;
                (profile.job.digest, self.engines.start(profile).await.map_err(|error| format!("{error:#}")))
            }
        };
        &mut self.current.insert(current).1
    }
}

impl Case {
    fn obstacle(&self) -> Option<String> {
        let temperature = self.profile.job.spec.generation.temperature_milli;
        if temperature > 0 {
            return Some(format!("the job spec samples at a temperature of {}, above 0", temperature as f64 / 1000.0));
        }
        let other = self.reader_revision.filter(|revision| self.profile.has_policy && *revision != READER_REVISION)?;
        Some(format!(
            "revision {other} of the reader wrote the result, and this program has revision {READER_REVISION}"
        ))
    }
}

impl Engines {
    async fn start(&self, profile: &Profile) -> anyhow::Result<Running> {
        lint::admit(profile)?;
        let wanted = &profile.job.spec.model;
        let model = match &self.model {
            ModelChoice::Named(name) => name.clone(),
            ModelChoice::OfJobSpec(given) => name_of(wanted, given.as_deref())?,
        };
        let choice = Choice { profiles: Vec::new(), model, runtime: self.runtime.clone() };
        let setup = self.provisioner.setup_unchecked(&choice, vec![profile.clone()]).await;
        let setup = setup.with_context(|| format!("the model {} or a runtime cannot be had", choice.model))?;
        let is_wanted = setup.model.spec.artifact_sha256 == wanted.artifact_sha256;
        ensure!(is_wanted || matches!(self.model, ModelChoice::Named(_)), not_to_be_had(wanted));

        let (profile, engine) = (setup.profiles[0].clone(), Llama::new(setup, self.options.clone()));
        let mut runner = Runner::new(engine.clone(), engine.preset());
        runner.warm().await?;
        Ok(Running { runner, profile })
    }
}

/// Only models of our own catalogue are fetched: the address in a job spec is the provider's word.
fn name_of(wanted: &ModelSpec, given: Option<&str>) -> anyhow::Result<String> {
    let is_wanted = |name: &&str| provision::names_model(name, wanted);
    let name = match given {
        Some(given) => Some(given).filter(|given| is_wanted(given) || Path::new(given).is_file()),
        None => provision::model_names().find(is_wanted),
    };
    name.map(str::to_owned).with_context(|| not_to_be_had(wanted))
}

fn not_to_be_had(ModelSpec { name, artifact_sha256, .. }: &ModelSpec) -> String {
    format!("the job spec's model {name}, of SHA-256 {artifact_sha256}, cannot be had; --model must name that file")
}
