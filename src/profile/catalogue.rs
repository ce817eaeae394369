//! The profiles that are known by name: ours, which are compiled in, and Mbongo's.

use std::path::Path;

use super::{Profile, folder, mbongo};
use crate::{
    contract::{Code, Failure, JobSpec},
    ids::SpecDigest,
};

struct BuiltIn {
    name: &'static str,
    manifest: &'static str,
    prompt: &'static str,
    schema: &'static str,
}

macro_rules! built_in {
    ($name:literal, $folder:literal) => {
        BuiltIn {
            name: $name,
            manifest: include_str!(concat!("../../profiles/", $folder, "/profile.toml")),
            prompt: include_str!(concat!("../../profiles/", $folder, "/prompt.txt")),
            schema: include_str!(concat!("../../profiles/", $folder, "/output-schema.json")),
        }
    };
}

static BUILT_IN: [BuiltIn; 3] = [
    built_in!("cv-brief:v1", "cv-brief-v1"),
    built_in!("cv-career:v2", "cv-career-v2"),
    built_in!("cv-career:v3", "cv-career-v3"),
];

fn built_in(name: &str) -> Option<Result<Profile, Failure>> {
    let own = BUILT_IN.iter().find(|own| own.name == name)?;
    Some(folder::assemble(own.manifest, own.prompt, own.schema))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|own| own.name).chain(mbongo::FROZEN.iter().map(|frozen| frozen.name))
}

/// The job spec of a name or a folder, before any derivation. A name needs no assets for this.
pub fn pinned_spec(choice: &str) -> Result<JobSpec, Failure> {
    mbongo::find(choice).map_or_else(|| Ok(self_contained(choice)?.job.spec), |frozen| Ok(frozen.spec()))
}

/// The catalogue's job spec of this digest, if there is one.
pub fn pinned_by_digest(digest: SpecDigest) -> Option<JobSpec> {
    names().filter_map(|name| pinned_spec(name).ok()).find(|spec| spec.digest() == digest)
}

/// Loads a profile by name or from a folder. `assets` holds Mbongo's files, each named by its SHA-256.
pub fn load(choice: &str, assets: &Path) -> Result<Profile, Failure> {
    let Some(frozen) = mbongo::find(choice) else { return self_contained(choice) };
    let spec = frozen.spec();
    let (prompt, schema) = (&spec.profile.prompt_template_sha256, &spec.profile.output_schema_sha256);
    folder::with_assets(&spec, &assets.join(prompt), &assets.join(schema))
        .map_err(|Failure { code, cause }| code.because(cause + "; `pull` or `profile import` supplies it"))
}

pub fn read_folder(dir: &Path) -> Result<Profile, Failure> {
    folder::read_profile(dir).and_then(keep_frozen)
}

/// Refuses anything else that goes by the name of a released profile, ours or Mbongo's.
pub(super) fn keep_frozen(profile: Profile) -> Result<Profile, Failure> {
    let name = profile.name();
    match names().find(|known| *known == name).map(pinned_spec).transpose()? {
        Some(frozen) if frozen != profile.job.spec => Err(Code::JobSpecDigestMismatch
            .because(format!("{name} is frozen as {}; a change needs a new name", frozen.digest()))),
        _ => Ok(profile),
    }
}

fn self_contained(choice: &str) -> Result<Profile, Failure> {
    built_in(choice).unwrap_or_else(|| {
        if Path::new(choice).is_dir() {
            return read_folder(Path::new(choice));
        }
        let known = names().collect::<Vec<_>>().join(", ");
        Err(Code::JobSpecNotFound.because(format!("`{choice}` is neither a folder nor one of {known}")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_has_a_job_spec_of_that_name_on_the_pinned_model_and_release() {
        for name in names() {
            let spec = pinned_spec(name).unwrap();
            assert_eq!(spec.name(), name);
            assert_eq!((spec.model, spec.runtime), (mbongo::pinned_model(), mbongo::pinned_runtime()));
        }
    }

    #[test]
    fn our_released_profiles_never_change() {
        let digests = [
            "02e8e68c27e796d791a5ea80152547e6ff47af145dbcdab53f54d33d19817283",
            "0abbdfd7d546da0c32fca7fdc68a6ac55b3e96341ac53179aed8506b1f5e519a",
            "83cf65a8ba34972750be84fe5db348b755d066ebf1517e070838942d1c4e8f01",
        ];
        assert_eq!(BUILT_IN.each_ref().map(|own| pinned_spec(own.name).unwrap().digest().to_string()), digests);
    }

    #[test]
    fn the_frozen_specs_have_mbongos_digests() {
        let digests = [
            "be9ae960334c3e917ad600e2b5220440c27dd79c5e586e998e60cbc148affe0e",
            "f38886b234dd411be1b90b25f94b21e4ec10afa5720317c3630dc0b9df4aac6f",
            "d767501bc595c7447ecb4b6ec3a6ee96b3bb71dbaf5571114f6c48b30142a2a0",
        ];
        assert_eq!(mbongo::FROZEN.each_ref().map(|frozen| frozen.spec().digest().to_string()), digests);
    }
}
