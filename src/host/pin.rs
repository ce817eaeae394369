//! A data folder keeps to the job specs, executor and chain that it was first served with, so that
//! nothing changes under its clients by accident.

use anyhow::{Context as _, bail, ensure};

use crate::{
    actors::Context,
    contract::{Code, JobSpec, execution_spec, preflight},
    journal::{Change, Pin},
};

#[derive(Debug, Clone, Default)]
pub struct Pinning {
    /// Accept a difference, unless unfinished tasks need the old pin.
    pub repin: bool,
    /// A profile that is served only while its assets are at hand, and so may come and go.
    pub optional_profile: Option<String>,
}

impl Pinning {
    pub async fn apply(&self, context: &Context) -> anyhow::Result<()> {
        let job_specs = context.profiles.iter().map(|profile| profile.job.spec.clone()).collect();
        let wanted = Pin { executor: context.key.address(), chain_id: context.network.chain_id(), job_specs };
        if let Some(pinned) = context.journal.meta::<Pin>()? {
            if !self.repin {
                self.compare(&pinned, &wanted)
                    .context("this data folder is pinned otherwise; undo the change, or accept it with --repin")?;
            }
            let same_identity = (pinned.executor, pinned.chain_id) == (wanted.executor, wanted.chain_id);
            let served =
                |spec: &[u8]| execution_spec::decode(spec).is_ok_and(|digest| context.profile(digest).is_some());
            let was_served =
                |spec: &[u8]| pinned.job_specs.iter().any(|job| execution_spec::encode(job.digest()) == spec);
            let stranded = context.journal.unfinished(|tasks| {
                let lost_spec = |spec: &[u8]| was_served(spec) && !served(spec);
                tasks
                    .values()
                    .filter(|task| !same_identity || (task.result.is_none() && lost_spec(&task.execution_spec)))
                    .count()
            });
            ensure!(
                stranded == 0,
                "{stranded} unfinished tasks need the old pin; serve as before and run `drain`, or cancel them"
            );
        }
        context.journal.write(vec![Change::meta(&wanted)]).await?;
        Ok(())
    }

    /// Fails with the first difference, under the contract's code where it has one.
    pub fn compare(&self, pinned: &Pin, wanted: &Pin) -> anyhow::Result<()> {
        ensure!(
            pinned.executor == wanted.executor,
            "the executor is {} and the pin is {}",
            wanted.executor,
            pinned.executor
        );
        ensure!(pinned.chain_id == wanted.chain_id, "the genesis file is not the pinned chain's");
        // All of a host's job specs share one runtime and one model.
        if let (Some(old), Some(new)) = (pinned.job_specs.first(), wanted.job_specs.first()) {
            preflight::check_runtime(old, &new.runtime)?;
            preflight::check_model(old, new.model.artifact_sha256.parse().ok())?;
        }
        for name in pinned.job_specs.iter().chain(&wanted.job_specs).map(JobSpec::name) {
            let find = |pin: &Pin| pin.job_specs.iter().find(|spec| spec.name() == name).cloned();
            let failure = match (find(pinned), find(wanted)) {
                (Some(old), Some(new)) if old == new => continue,
                (Some(old), Some(new)) if old.profile != new.profile => {
                    Code::JobSpecInvalid.because(format!("the prompt or schema of {name} is not the pinned one"))
                }
                (Some(old), Some(new)) => Code::JobSpecDigestMismatch.because(format!(
                    "{name} is now {} and the pin is {}",
                    new.digest(),
                    old.digest()
                )),
                _ if self.optional_profile.as_ref() == Some(&name) => continue,
                (Some(_), None) => {
                    Code::JobSpecNotFound.because(format!("{name} is pinned and would no longer be served"))
                }
                (None, _) => Code::JobSpecNotFound.because(format!("{name} is not among the pinned profiles")),
            };
            bail!(failure);
        }
        Ok(())
    }
}
