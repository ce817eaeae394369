//! The profiles of a host or node, by what may still be done under each.

use crate::{ids::SpecDigest, profile::Profile};

#[derive(Debug, Clone)]
pub struct Profiles {
    /// Those that take new tasks. The first is the default.
    pub offered: Vec<Profile>,
    /// Those that engines are started for: the offered ones, then the retired ones that may still have a task
    /// to run. None leaves before the host stops, so a registration that overlaps a reload finds its engine.
    pub runnable: Vec<Profile>,
    /// Those that were once offered, on any model. Clients need them to check old results.
    pub retired: Vec<Profile>,
}

impl Profiles {
    pub fn offering(offered: &[Profile]) -> Self {
        Self { offered: offered.to_vec(), runnable: offered.to_vec(), retired: Vec::new() }
    }

    pub fn is_offered(&self, digest: SpecDigest) -> bool {
        self.offered.iter().any(|profile| profile.job.digest == digest)
    }

    pub fn find_runnable(&self, digest: SpecDigest) -> Option<&Profile> {
        self.runnable.iter().find(|profile| profile.job.digest == digest)
    }

    pub fn runnable_specs(&self) -> Vec<SpecDigest> {
        self.runnable.iter().map(|profile| profile.job.digest).collect()
    }

    /// Whether an engine that was started for these will do for `later` ones.
    pub fn covers(&self, later: &Self) -> bool {
        later.runnable.iter().all(|profile| self.find_runnable(profile.job.digest).is_some())
    }
}
