//! The profile and the model that a task's job spec stands for, whether or not it is still served.

use std::{collections::BTreeSet, sync::LazyLock};

use crate::{
    contract::{JobSpec, execution_spec},
    ids::SpecDigest,
    journal::{Error, JobName, JobNames, Journal, Pin, Task},
    profile,
};

/// These also name the job specs that a folder gave up while version 0.1.0 served it.
static CATALOGUE: LazyLock<JobNames> = LazyLock::new(|| {
    let mut names = JobNames::default();
    profile::names().filter_map(|name| profile::pinned_spec(name).ok()).for_each(|spec| names.add(&spec));
    names
});

/// `None` for a task that is no inference task.
pub fn spec_digest(task: &Task) -> Option<SpecDigest> {
    execution_spec::decode(&task.execution_spec).ok()
}

pub struct Jobs {
    names: JobNames,
    served: BTreeSet<SpecDigest>,
}

impl Jobs {
    pub fn read(journal: &Journal) -> Result<Self, Error> {
        let served = journal.meta::<Pin>()?.iter().flat_map(Pin::runnable_specs).map(JobSpec::digest).collect();
        Ok(Self { names: journal.job_names()?, served })
    }

    pub fn name(&self, digest: Option<SpecDigest>) -> Option<&JobName> {
        let digest = digest?;
        self.names.0.get(&digest).or_else(|| CATALOGUE.0.get(&digest))
    }

    /// The digest stands in for a name that is not known.
    pub fn profile(&self, digest: Option<SpecDigest>) -> String {
        match (self.name(digest), digest) {
            (Some(name), _) => name.profile.clone(),
            (None, Some(digest)) => digest.to_string(),
            (None, None) => "none".into(),
        }
    }

    pub fn model(&self, digest: Option<SpecDigest>) -> Option<String> {
        self.name(digest).map(|name| name.model.clone())
    }

    pub(super) fn serves(&self, task: &Task) -> bool {
        spec_digest(task).is_some_and(|digest| self.served.contains(&digest))
    }
}
