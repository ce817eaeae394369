//! What the user insists on, and what a profile's name promises. A host chooses the model and the runtime, but
//! under the name of a catalogue profile, or of the user's own folder, it may change nothing else.

use std::path::Path;

use anyhow::ensure;

use crate::{
    contract::JobSpec,
    ids::{Address, SpecDigest},
    profile, provision,
};

/// An empty list admits anything. Of a longer one, any item will do.
#[derive(Debug, Clone, Default)]
pub struct Demands {
    pub executor: Option<Address>,
    pub profiles: Vec<RequestedProfile>,
    /// Each is a name that `--model` takes, the name in a job spec, or a file's SHA-256.
    pub models: Vec<String>,
}

/// A profile that the user asks for.
#[derive(Debug, Clone)]
pub enum RequestedProfile {
    /// A name is all that is known of a host's own profile.
    Name(String),
    Folder {
        path: String,
        spec: Box<JobSpec>,
    },
    /// It fixes the model and the runtime too.
    Digest(SpecDigest),
}

impl RequestedProfile {
    pub fn new(choice: &str) -> anyhow::Result<Self> {
        if Path::new(choice).is_dir() {
            return Ok(Self::Folder { path: choice.into(), spec: Box::new(profile::pinned_spec(choice)?) });
        }
        Ok(choice.parse().map_or_else(|_| Self::Name(choice.into()), Self::Digest))
    }

    /// The name or the digest under which a host offers it.
    pub fn label(&self) -> String {
        match self {
            Self::Name(name) => name.clone(),
            Self::Folder { spec, .. } => spec.name(),
            Self::Digest(digest) => digest.to_string(),
        }
    }

    pub fn admits(&self, spec: &JobSpec) -> bool {
        match self {
            Self::Name(name) => *name == spec.name(),
            Self::Folder { spec: own, .. } => is_same_profile(spec, own),
            Self::Digest(digest) => *digest == spec.digest(),
        }
    }
}

impl Demands {
    /// Fails unless `spec` is what its name promises, and has a wanted profile and model.
    pub fn check(&self, spec: &JobSpec) -> anyhow::Result<()> {
        let (name, model) = (spec.name(), &spec.model);
        if profile::names().any(|known| known == name) {
            let released = profile::pinned_spec(&name)?;
            ensure!(is_same_profile(spec, &released), "the host's {name} is not the released profile of that name");
        }
        ensure!(
            self.profiles.is_empty() || self.profiles.iter().any(|wanted| wanted.admits(spec)),
            "the host's {name} is not the profile that --profile names"
        );
        ensure!(
            self.models.is_empty() || self.models.iter().any(|wanted| provision::names_model(wanted, model)),
            "the host's model is {} (SHA-256 {}), which --require-model does not name",
            model.name,
            model.artifact_sha256
        );
        Ok(())
    }
}

/// Whether they differ at most in the model and the runtime.
fn is_same_profile(spec: &JobSpec, known: &JobSpec) -> bool {
    *spec == JobSpec { model: spec.model.clone(), runtime: spec.runtime.clone(), ..known.clone() }
}
