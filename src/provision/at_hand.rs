//! Profiles for a runtime and a model that are already set up, with no download.

use super::{Provisioner, Setup, check_frozen, distinct};
use crate::profile::{self, Profile, lint};

impl Provisioner {
    /// As [`Self::setup`] would give them.
    pub fn profiles_at_hand(&self, names: &[String], setup: &Setup) -> anyhow::Result<Vec<Profile>> {
        let mut profiles = Vec::new();
        for name in names {
            let profile = profile::load(name, &self.assets_dir())?;
            lint::admit(&profile)?;
            lint::admit_prompt(&profile, setup.model.context_tokens)?;
            profiles.push(profile.derive(&setup.model.spec, &setup.runtime.spec)?);
        }
        distinct(profiles)
    }

    /// As [`Self::frozen`] would give it.
    pub fn frozen_at_hand(&self, name: &str, setup: &Setup) -> anyhow::Result<Profile> {
        check_frozen(name, setup)?;
        Ok(profile::load(name, &self.assets_dir())?)
    }
}
