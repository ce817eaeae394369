//! A GGUF file with the spec that names it, and how one is had by name or by path.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use super::{
    Provisioner, Runtime, Size, Stamp,
    cache::{self, Entry},
    checkpoint::{CHECKPOINTS, Checkpoint},
    digest,
    gguf::Metadata,
    hub::HubFile,
    progress,
};
use crate::{
    blocking::blocking,
    contract::{Code, Failure, ModelSpec},
    ids::Sha256,
    profile,
};

/// The name of the model that Mbongo's job specs pin.
pub const PINNED_MODEL: &str = "qwen3-4b";
/// Left beside a cached model that failed its digest, so that the next fetch looks again.
const SUSPECT: &str = "suspect";

#[derive(Debug, Clone)]
pub struct Model {
    pub path: PathBuf,
    /// What the file should be. Only [`Model::measure`] proves it.
    pub spec: ModelSpec,
    /// The context length that it was trained for.
    pub context_tokens: u32,
    cached: bool,
}

impl Model {
    /// The file's digest, which is the spec's or an error. Blocks, unless the file is as it was when last hashed.
    pub fn measure(&self) -> Result<Sha256, Failure> {
        verify(&self.path, &self.spec, self.cached)
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of([self.path.clone()])
    }

    /// Reads the header alone, so that hashing can overlap the engine's load.
    fn of_cached(path: PathBuf, spec: ModelSpec) -> Result<Self, Failure> {
        match read_header(&path) {
            Ok((_, context_tokens)) => Ok(Self { path, spec, context_tokens, cached: true }),
            Err(unreadable) => verify(&path, &spec, true).and(Err(unreadable)),
        }
    }

    /// A file of the operator's own is named by what it holds.
    fn of_file(path: PathBuf, pinned: ModelSpec) -> Result<Self, Failure> {
        let (metadata, context_tokens) = read_header(&path)?;
        let _spinner = progress::spinner(format!("Hashing {}", path.display()));
        let sha256 = digest::of_file(&path).map_err(not_found(&path))?.to_string();
        let size_bytes = path.metadata().map_err(not_found(&path))?.len();
        let spec = if sha256 == pinned.artifact_sha256 { pinned } else { describe(&metadata, sha256, size_bytes) };
        Ok(Self { path, spec, context_tokens, cached: false })
    }
}

fn not_found(path: &Path) -> impl Fn(std::io::Error) -> Failure {
    move |error| Code::ModelNotFound.because(format!("cannot read the model {}: {error}", path.display()))
}

fn read_header(path: &Path) -> Result<(Metadata, u32), Failure> {
    let metadata = Metadata::read(File::open(path).map_err(not_found(path))?);
    let header = metadata.and_then(|metadata| {
        metadata.require_whole()?;
        metadata.context_tokens().map(|tokens| (metadata, tokens))
    });
    header.map_err(|error| Code::ModelDigestMismatch.because(format!("{} is no usable model: {error}", path.display())))
}

fn verify(path: &Path, spec: &ModelSpec, cached: bool) -> Result<Sha256, Failure> {
    if path.metadata().map_err(not_found(path))?.len() == spec.artifact_size_bytes {
        let sha256 = digest::of_file(path).map_err(not_found(path))?;
        if sha256.to_string() == spec.artifact_sha256 {
            return Ok(sha256);
        }
    }
    let mut cause = format!("{} does not have the SHA-256 {}", path.display(), spec.artifact_sha256);
    if cached {
        // Without the mark, `pull` still finds the damage.
        _ = fs::write(path.with_file_name(SUSPECT), "");
        cause += "; `pull` replaces it";
    }
    Err(Code::ModelDigestMismatch.because(cause))
}

/// Takes nothing from the file's name or place, so that moving it leaves every job spec as it was.
fn describe(metadata: &Metadata, sha256: String, size_bytes: u64) -> ModelSpec {
    let text = |key: &str| {
        let allowed = |c: &char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
        let text = metadata.texts.get(key).map(|text| text.chars().filter(allowed).take(200).collect::<String>());
        text.filter(|text| !text.is_empty()).unwrap_or_else(|| "unknown".into())
    };
    let quantization = match metadata.numbers.get("general.file_type") {
        Some(0) => "F32".into(),
        Some(1) => "F16".into(),
        Some(2) => "Q4_0".into(),
        Some(7) => "Q8_0".into(),
        Some(15) => "Q4_K_M".into(),
        Some(17) => "Q5_K_M".into(),
        Some(18) => "Q6_K".into(),
        Some(32) => "BF16".into(),
        Some(other) => format!("type-{other}"),
        None => "unknown".into(),
    };
    ModelSpec {
        artifact_name: format!("{}-{quantization}.gguf", text("general.name")),
        artifact_size_bytes: size_bytes,
        family: text("general.architecture"),
        format: "gguf".into(),
        license: text("general.license"),
        name: text("general.name"),
        quantization,
        source: "local".into(),
        source_revision: sha256[..40].into(),
        artifact_sha256: sha256,
    }
}

/// The models that `--model` knows by name.
pub fn model_names() -> impl Iterator<Item = &'static str> {
    [PINNED_MODEL].into_iter().chain(CHECKPOINTS.iter().map(|checkpoint| checkpoint.alias))
}

/// Whether `words` are the SHA-256 of the model's file, its name, or what `--model` calls it.
pub fn names_model(words: &str, model: &ModelSpec) -> bool {
    if let Ok(sha256) = words.parse::<Sha256>() {
        return model.artifact_sha256 == sha256.to_string();
    }
    if words.eq_ignore_ascii_case(PINNED_MODEL) {
        return model.artifact_sha256 == profile::pinned_model().artifact_sha256;
    }
    let checkpoint = CHECKPOINTS.iter().find(|checkpoint| words.eq_ignore_ascii_case(checkpoint.alias));
    model.name.eq_ignore_ascii_case(checkpoint.map_or(words, |checkpoint| checkpoint.name))
}

/// The meaning of `--model`.
pub(super) enum ModelChoice {
    Pinned,
    Converted(&'static Checkpoint),
    File(PathBuf),
}

impl ModelChoice {
    pub fn parse(choice: &str) -> Result<Self, Failure> {
        if choice == PINNED_MODEL {
            return Ok(Self::Pinned);
        }
        if let Some(checkpoint) = CHECKPOINTS.iter().find(|checkpoint| checkpoint.alias == choice) {
            return Ok(Self::Converted(checkpoint));
        }
        std::path::absolute(choice).ok().filter(|path| path.is_file()).map(Self::File).ok_or_else(|| {
            let names = model_names().collect::<Vec<_>>().join(", ");
            Code::ModelNotFound.because(format!("`{choice}` is neither a file nor one of {names}"))
        })
    }
}

impl Provisioner {
    pub(super) async fn model(&self, wanted: ModelChoice, runtime: &Runtime) -> anyhow::Result<Model> {
        let pinned = self.pinned_model.clone();
        let (path, spec) = match wanted {
            ModelChoice::File(path) => return Ok(blocking(move || Model::of_file(path, pinned)).await?),
            ModelChoice::Pinned => (self.download_pinned().await?, pinned),
            ModelChoice::Converted(checkpoint) => self.convert(checkpoint, runtime).await?,
        };
        Ok(blocking(move || Model::of_cached(path, spec)).await?)
    }

    /// The model that is at hand without a download, if any.
    pub async fn find_model(&self, choice: &str) -> anyhow::Result<Option<Model>> {
        let (dir, pinned) = (self.model_dir(choice), self.pinned_model.clone());
        let spec = match ModelChoice::parse(choice)? {
            ModelChoice::File(path) => return Ok(Some(blocking(move || Model::of_file(path, pinned)).await?)),
            ModelChoice::Pinned => Some(pinned),
            ModelChoice::Converted(checkpoint) => cache::read_record(&dir)?.map(|record| checkpoint.spec(&record)),
        };
        let found = spec.map(|spec| (dir.join(&spec.artifact_name), spec)).filter(|(path, _)| path.exists());
        Ok(blocking(move || found.map(|(path, spec)| Model::of_cached(path, spec)).transpose()).await?)
    }

    fn model_dir(&self, name: &str) -> PathBuf {
        self.cache.join("models").join(name)
    }

    async fn download_pinned(&self) -> anyhow::Result<PathBuf> {
        let spec = &self.pinned_model;
        let entry = Entry::lock(self.model_dir(PINNED_MODEL)).await?;
        let path = entry.dir.join(&spec.artifact_name);
        if !self.keeps(&path, spec).await? {
            let file = HubFile {
                repository: &spec.source,
                revision: &spec.source_revision,
                name: &spec.artifact_name,
                sha256: &spec.artifact_sha256,
                size: Size::Exactly(spec.artifact_size_bytes),
            };
            file.fetch(self, &path).await?;
        }
        Ok(path)
    }

    async fn convert(
        &self,
        checkpoint: &'static Checkpoint,
        runtime: &Runtime,
    ) -> anyhow::Result<(PathBuf, ModelSpec)> {
        let entry = Entry::lock(self.model_dir(checkpoint.alias)).await?;
        let path = entry.dir.join(checkpoint.file_name());
        if let Some(record) = entry.record()? {
            let spec = checkpoint.spec(&record);
            if self.keeps(&path, &spec).await? {
                return Ok((path, spec));
            }
            entry.retract()?;
        }
        checkpoint.make(self, runtime, &path).await?;
        let made = path.clone();
        let (sha256, size_bytes) = (blocking(move || digest::of_file(&made)).await?, path.metadata()?.len());
        Ok((path, checkpoint.spec(&entry.commit(sha256, size_bytes)?)))
    }

    /// Whether a cached file stays. One in doubt is hashed, and set aside if it fails.
    async fn keeps(&self, path: &Path, spec: &ModelSpec) -> anyhow::Result<bool> {
        let mark = path.with_file_name(SUSPECT);
        if path.exists() && (self.repair || mark.exists()) {
            let _spinner = progress::spinner(format!("Verifying {}", path.display()));
            let (file, spec) = (path.to_owned(), spec.clone());
            if let Err(failure) = blocking(move || verify(&file, &spec, false)).await {
                let aside = cache::set_aside(path)?;
                tracing::warn!("{failure}; set aside as {}", aside.display());
            }
        }
        cache::remove(&mark)?;
        Ok(path.exists())
    }
}
