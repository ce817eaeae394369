//! What a profile's name promises. A host chooses the model and the runtime, but under the name of a
//! catalogue profile, or of the user's own folder, it may change nothing else.

use std::path::Path;

use anyhow::ensure;

use crate::{contract::JobSpec, profile};

/// A profile that the user asks for.
#[derive(Debug, Clone)]
pub struct RequestedProfile {
    pub name: String,
    /// Of a folder. A name alone is all that is known of a host's own profile.
    spec: Option<JobSpec>,
}

impl RequestedProfile {
    /// `choice` is a name or a folder.
    pub fn new(choice: &str) -> anyhow::Result<Self> {
        let spec = Path::new(choice).is_dir().then(|| profile::pinned_spec(choice)).transpose()?;
        Ok(Self { name: spec.as_ref().map_or_else(|| choice.to_owned(), JobSpec::name), spec })
    }
}

/// Fails unless `spec` is what its name promises and, if any profiles are wanted, one of them.
pub fn check(spec: &JobSpec, wanted: &[RequestedProfile]) -> anyhow::Result<()> {
    let name = spec.name();
    let is = |known: &JobSpec| {
        *spec == JobSpec { model: spec.model.clone(), runtime: spec.runtime.clone(), ..known.clone() }
    };
    if profile::names().any(|known| known == name) {
        ensure!(is(&profile::pinned_spec(&name)?), "the host's {name} is not the released profile of that name");
    }
    let admits = |wanted: &RequestedProfile| wanted.name == name && wanted.spec.as_ref().is_none_or(is);
    ensure!(
        wanted.is_empty() || wanted.iter().any(admits),
        "the host's {name} is not the profile that --profile names"
    );
    Ok(())
}
