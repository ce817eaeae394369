//! A data folder keeps to the model, runtime, executor and chain that it was first served with, and a
//! profile's name to its job spec, so that nothing changes under its clients by accident. Profiles
//! may come and go: the pin holds their assets, so a retired one needs no file to finish its tasks.

use std::collections::HashSet;

use anyhow::{Context as _, bail, ensure};

use crate::{
    actors::{Context, Profiles},
    contract::{Code, JobSpec, execution_spec, preflight::check_same_files},
    ids::{SpecDigest, TaskId},
    journal::{self, Change, Pin, PinnedProfile, Task},
    profile::Profile,
};

/// Room for hundreds of usual profiles. The pin must fit into one line of an export.
const KEPT_ASSET_BYTES: usize = 3 << 20;

#[derive(Debug, Clone, Default)]
pub struct Pinning {
    /// Accept a difference, unless unfinished tasks need the old pin.
    pub repin: bool,
}

/// A pin that has been checked and is not yet in force.
pub struct NewPin {
    /// `None` if the journal holds it already.
    unwritten: Option<Pin>,
    profiles: Profiles,
    /// The parked tasks that could be retried under the old pin, and not under this one.
    pub stranded: Vec<TaskId>,
}

impl Pinning {
    /// Pins the profiles that the context offers, and adds the retired ones to it.
    pub async fn apply(&self, context: &Context) -> anyhow::Result<()> {
        let new_pin = self.prepare(context, &context.profiles.get().offered)?;
        Ok(new_pin.commit(context).await?)
    }

    pub fn prepare(&self, context: &Context, offered: &[Profile]) -> anyhow::Result<NewPin> {
        let mut wanted = Pin {
            executor: context.key.address(),
            chain_id: context.network.chain_id(),
            job_specs: offered.iter().map(|profile| profile.job.spec.clone()).collect(),
            profiles: Vec::new(),
        };
        let pinned = context.journal.meta::<Pin>()?;
        let (mut profiles, mut stranded) = (Profiles::offering(offered), Vec::new());
        if let Some(pinned) = &pinned {
            if !self.repin {
                compare(pinned, &wanted).context(
                    "this data folder is pinned otherwise; undo the change, or accept it with `serve --repin`",
                )?;
            }
            let parked = context.journal.parked_with_payload()?;
            profiles = with_retired(context, offered, pinned, &parked);
            let needs_old_pin = needs_old_pin(pinned, &wanted, &profiles);
            let unfinished = context.journal.unfinished(|tasks| tasks.values().filter(|it| needs_old_pin(it)).count());
            ensure!(
                unfinished == 0,
                "{unfinished} unfinished tasks need the old pin; serve as before and run `drain`, or cancel them"
            );
            stranded = parked.iter().filter(|task| needs_old_pin(task)).map(|task| task.id).collect();
        }
        wanted.profiles = assets_to_keep(&profiles);
        Ok(NewPin { unwritten: Some(wanted).filter(|wanted| pinned.as_ref() != Some(wanted)), profiles, stranded })
    }
}

impl NewPin {
    /// Changes nothing unless the journal takes it.
    pub async fn commit(self, context: &Context) -> Result<(), journal::Error> {
        if let Some(pin) = &self.unwritten {
            context.journal.write(vec![Change::meta(pin)]).await?;
        }
        context.profiles.set(self.profiles);
        for task in &self.stranded {
            tracing::warn!(%task, "this parked task is stranded: it can be retried only under the old pin");
        }
        Ok(())
    }
}

/// Fails with the first difference that needs `--repin`, under the contract's code where it has one.
pub fn compare(pinned: &Pin, wanted: &Pin) -> anyhow::Result<()> {
    ensure!(
        pinned.executor == wanted.executor,
        "the executor is {} and the pin is {}",
        wanted.executor,
        pinned.executor
    );
    ensure!(pinned.chain_id == wanted.chain_id, "the genesis file is not the pinned chain's");
    // All of a host's job specs share one runtime and one model.
    if let (Some(old), Some(new)) = (pinned.job_specs.first(), wanted.job_specs.first()) {
        check_same_files(old, new)?;
    }
    for new in &wanted.job_specs {
        let name = new.name();
        let Some(old) = pinned.job_specs.iter().find(|old| old.name() == name) else { continue };
        if old.profile != new.profile {
            let cause = format!("the prompt or schema of {name} is not the pinned one; an edit needs a new version");
            bail!(Code::JobSpecInvalid.because(cause));
        }
        if old != new {
            let cause = format!("{name} is now {} and the pin is {}", new.digest(), old.digest());
            bail!(Code::JobSpecDigestMismatch.because(cause));
        }
    }
    Ok(())
}

/// The job spec that a task has yet to be run under.
fn awaited_spec(task: &Task) -> Option<SpecDigest> {
    execution_spec::decode(&task.execution_spec).ok().filter(|_| task.result.is_none())
}

/// Retires whatever the pin holds and is not offered.
fn with_retired(context: &Context, offered: &[Profile], pinned: &Pin, parked: &[Task]) -> Profiles {
    let mut awaited: HashSet<_> = parked.iter().filter_map(awaited_spec).collect();
    context.journal.unfinished(|tasks| awaited.extend(tasks.values().filter_map(awaited_spec)));
    awaited.extend(context.profiles.get().runnable_specs());

    let mut profiles = Profiles::offering(offered);
    for kept in &pinned.profiles {
        match Profile::new(kept.job_spec.clone(), &kept.text_key, &kept.prompt, &kept.schema) {
            Ok(profile) if profiles.is_offered(profile.job.digest) => {}
            Ok(profile) => profiles.retired.push(profile),
            Err(failure) => tracing::warn!(%failure, "the retired profile {} is unusable", kept.job_spec.name()),
        }
    }
    let can_run = |old: &Profile| offered.iter().all(|new| check_same_files(&old.job.spec, &new.job.spec).is_ok());
    let finishing = profiles.retired.iter().filter(|old| awaited.contains(&old.job.digest) && can_run(old));
    profiles.runnable.extend(finishing.cloned());
    profiles
}

/// Tells whether a task could go on under `pinned`, and cannot under `wanted` with these profiles.
fn needs_old_pin(pinned: &Pin, wanted: &Pin, profiles: &Profiles) -> impl Fn(&Task) -> bool + use<> {
    let same_identity = (pinned.executor, pinned.chain_id) == (wanted.executor, wanted.chain_id);
    let mut lost: HashSet<_> = pinned.runnable_specs().map(JobSpec::digest).collect();
    lost.retain(|digest| profiles.find_runnable(*digest).is_none());
    move |task| !same_identity || awaited_spec(task).is_some_and(|digest| lost.contains(&digest))
}

/// Those that may have to run come first, so it is the longest retired that fall out.
fn assets_to_keep(profiles: &Profiles) -> Vec<PinnedProfile> {
    let idle = profiles.retired.iter().filter(|profile| profiles.find_runnable(profile.job.digest).is_none());
    let (mut kept, mut bytes) = (Vec::new(), 0);
    for profile in profiles.runnable.iter().chain(idle) {
        bytes += profile.prompt.len() + profile.schema.len();
        if bytes > KEPT_ASSET_BYTES {
            break;
        }
        kept.push(PinnedProfile {
            job_spec: profile.job.spec.clone(),
            text_key: profile.job.input.text_key.clone(),
            prompt: profile.prompt.to_string(),
            schema: profile.schema.to_string(),
        });
    }
    kept
}
