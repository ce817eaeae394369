//! Profile folders. In our layout the job spec is computed from the files; in Mbongo's it is given,
//! and the files must match its pins.

use std::{fmt::Display, fs, path::Path};

use serde::Deserialize;

use super::{Profile, mbongo};
use crate::{
    contract::{CONTRACT, Code, Failure, GenerationSpec, JobSpec, Limits, ProfileSpec},
    ids::Sha256,
};

pub const MAX_FILE_BYTES: u64 = 1 << 20;
pub(super) const MANIFEST: &str = "profile.toml";
pub(super) const PROMPT: &str = "prompt.txt";
pub(super) const SCHEMA: &str = "output-schema.json";
const JOB_SPEC: &str = "job-spec.json";
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    format: u32,
    id: String,
    version: u64,
    input_contract: String,
    text_key: String,
    output_contract: String,
    generation: GenerationSpec,
    limits: Limits,
}

pub(super) fn read_profile(dir: &Path) -> Result<Profile, Failure> {
    let read = |name| read_tidy(&dir.join(name));
    if dir.join(MANIFEST).exists() {
        assemble(&read(MANIFEST)?, &read(PROMPT)?, &read(SCHEMA)?)
    } else if dir.join(JOB_SPEC).exists() {
        let spec = JobSpec::parse(read(JOB_SPEC)?.as_bytes())?;
        let mut schema = dir.join(SCHEMA);
        // In Mbongo's repository a version may use the schema of the folder beside it.
        if let Some(frozen) = mbongo::find(&spec.name()).filter(|_| !schema.exists()) {
            schema = dir.join("..").join(frozen.schema_home.1).join(SCHEMA);
        }
        with_assets(&spec, &dir.join(mbongo::PROMPT), &schema)
    } else {
        Err(Code::JobSpecNotFound.because(format!("{} has neither a {MANIFEST} nor a {JOB_SPEC}", dir.display())))
    }
}

/// A folder's schema alone, so that it can be checked when the whole does not load.
pub fn read_schema(dir: &Path) -> Result<String, Failure> {
    read_tidy(&dir.join(SCHEMA))
}

pub(super) fn read_tidy(path: &Path) -> Result<String, Failure> {
    read_text(path).map(|text| tidy(&text))
}

/// Our layout's three texts as a profile on the pinned model and release.
pub(super) fn assemble(manifest: &str, prompt: &str, schema: &str) -> Result<Profile, Failure> {
    let invalid = |cause: &dyn Display| Code::JobSpecInvalid.because(format!("in {MANIFEST}: {cause}"));
    let manifest: Manifest = toml::from_str(manifest).map_err(|error| invalid(&error))?;
    if manifest.format != FORMAT {
        return Err(invalid(&format!("this version reads format {FORMAT} only")));
    }
    if matches!(&*manifest.text_key, "" | "contract") {
        return Err(invalid(&"text_key can be neither empty nor `contract`"));
    }
    let spec = JobSpec {
        contract: CONTRACT.into(),
        generation: manifest.generation,
        limits: manifest.limits,
        model: mbongo::pinned_model(),
        profile: ProfileSpec {
            id: manifest.id,
            input_contract: manifest.input_contract,
            output_contract: manifest.output_contract,
            output_schema_sha256: Sha256::of(schema.as_bytes()).to_string(),
            prompt_template_sha256: Sha256::of(prompt.as_bytes()).to_string(),
            version: manifest.version,
        },
        runtime: mbongo::pinned_runtime(),
    };
    Profile::new(spec, &manifest.text_key, prompt, schema)
}

/// A given job spec with the two files that it pins.
pub(super) fn with_assets(spec: &JobSpec, prompt: &Path, schema: &Path) -> Result<Profile, Failure> {
    let read = |path, pin: &str| {
        read_text(path).map(|text| if Sha256::of(text.as_bytes()).to_string() == pin { text } else { tidy(&text) })
    };
    let prompt = read(prompt, &spec.profile.prompt_template_sha256)?;
    Profile::new(spec.clone(), mbongo::TEXT_KEY, &prompt, &read(schema, &spec.profile.output_schema_sha256)?)
}

fn read_text(path: &Path) -> Result<String, Failure> {
    let invalid = |cause: &dyn Display| Code::JobSpecInvalid.because(format!("cannot use {}: {cause}", path.display()));
    let stat = path.metadata().map_err(|error| invalid(&error))?;
    if !stat.is_file() || stat.len() > MAX_FILE_BYTES {
        return Err(invalid(&"it must be a file of at most 1 MiB"));
    }
    String::from_utf8(fs::read(path).map_err(|error| invalid(&error))?).map_err(|_| invalid(&"save it as UTF-8"))
}

/// Undoes what an editor or a Windows checkout adds, so that it does not change a digest.
fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
