//! Installs the official release or conda-forge's build in the cache, and proves it before each use.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::Context;
use flate2::read::GzDecoder;

use super::{
    DownloadError, Origin, Provisioner, Runtime,
    cache::{self, Entry, Record},
    digest,
    download::FirstFailure,
    progress,
    runtime::Measured,
    tool,
};
use crate::{blocking::blocking, contract::Code};

/// The folder of a cache entry that holds the build.
const FILES: &str = "files";
/// Left in the release's cache entry when its download has failed.
const FAILED_BEFORE: &str = "unreachable";

/// Why the official release gives way to another source.
pub(super) struct Unavailable(pub String);

/// A build that can be installed in the cache.
pub(super) struct Package {
    origin: Origin,
    folder: &'static str,
    server: &'static str,
}

pub(super) const OFFICIAL: Package =
    Package { origin: Origin::Official, folder: "b11669", server: "llama-b11669/llama-server" };
pub(super) const CONDA: Package = Package { origin: Origin::Conda, folder: "conda-forge", server: "bin/llama-server" };

impl Package {
    fn dir(&self, cache: &Path) -> PathBuf {
        cache.join("runtimes").join(self.folder)
    }

    /// What it measured when it was installed.
    pub fn record(&self, cache: &Path) -> anyhow::Result<Option<Record>> {
        cache::read_record(&self.dir(cache))
    }

    async fn lock(&self, cache: &Path) -> anyhow::Result<Entry> {
        Entry::lock(self.dir(cache)).await
    }

    fn server(&self, entry: &Entry) -> PathBuf {
        entry.dir.join(FILES).join(self.server)
    }

    /// Records a fresh installation, once it has shown that it runs.
    async fn adopt(&self, entry: &Entry) -> anyhow::Result<Runtime> {
        let measured = Measured::of(&self.server(entry)).await?;
        let digest = measured.digest;
        let runtime = measured.identify(self.origin).await?;
        entry.commit(digest, runtime.server.metadata()?.len())?;
        Ok(runtime)
    }
}

impl Provisioner {
    pub(super) async fn cached(&self, package: &Package) -> anyhow::Result<Option<Runtime>> {
        self.installed(package, &package.lock(&self.cache).await?).await
    }

    /// Nothing is run unless it is what was installed.
    async fn installed(&self, package: &Package, entry: &Entry) -> anyhow::Result<Option<Runtime>> {
        let Some(record) = entry.record()? else { return Ok(None) };
        let files = entry.dir.join(FILES);
        let cause = format!("the runtime in {} is not as it was installed", files.display());
        match Measured::of(&package.server(entry)).await {
            Ok(measured) if measured.digest == record.sha256 => {
                return Ok(Some(measured.identify(package.origin).await?));
            }
            _ if !files.exists() => {}
            _ if self.repair => {
                let aside = cache::set_aside(&files)?;
                tracing::warn!("{cause}; set aside as {}", aside.display());
            }
            _ => return Err(Code::RuntimeRevisionMismatch.because(cause + "; `pull` replaces it").into()),
        }
        entry.retract()?;
        Ok(None)
    }

    /// The official release, from the cache or freshly installed. Unless the caller `insists`, a source that has
    /// failed before is asked once, so that a machine which cannot reach it does not wait at every start.
    pub(super) async fn official(&self, insists: bool) -> anyhow::Result<Result<Runtime, Unavailable>> {
        let entry = OFFICIAL.lock(&self.cache).await?;
        if let Some(runtime) = self.installed(&OFFICIAL, &entry).await? {
            return Ok(Ok(runtime));
        }
        let Some(release) = &self.release else { return Ok(Err(Unavailable("it is for x86-64 only".into()))) };
        let (archive, mark) = (entry.dir.join("release.tar.gz"), entry.dir.join(FAILED_BEFORE));
        let first_failure = if mark.exists() && !insists { FirstFailure::GiveUp } else { FirstFailure::Retry };
        match release.archive.fetch_with(&archive, self.patience, first_failure).await {
            Err(error @ DownloadError::Unreachable { .. }) => {
                fs::write(mark, "")?;
                return Ok(Err(Unavailable(error.to_string())));
            }
            Err(error @ DownloadError::WrongDigest { .. }) => {
                return Err(Code::RuntimeRevisionMismatch.because(error.to_string()).into());
            }
            fetched => fetched?,
        }
        let (source, files, server) = (archive.clone(), entry.dir.join(FILES), OFFICIAL.server(&entry));
        let unpacked = blocking(move || unpack(&source, &files).and_then(|()| digest::of_file(&server))).await;
        if unpacked.context("cannot unpack the official release")?.to_string() != release.server_sha256 {
            return Err(Code::RuntimeRevisionMismatch
                .because("the release's llama-server is not the pinned one")
                .into());
        }
        match OFFICIAL.adopt(&entry).await {
            Ok(runtime) => {
                cache::remove(&archive)?;
                cache::remove(&mark)?;
                Ok(Ok(runtime))
            }
            Err(error) => Ok(Err(Unavailable(error.to_string()))),
        }
    }

    pub(super) async fn install_conda(&self, conda: &Path) -> anyhow::Result<Runtime> {
        let entry = CONDA.lock(&self.cache).await?;
        if let Some(runtime) = self.installed(&CONDA, &entry).await? {
            return Ok(runtime);
        }
        let prefix = entry.dir.join(FILES);
        cache::remove(&prefix)?;
        let _spinner = progress::spinner(format!("Installing conda-forge's llama.cpp with {}", conda.display()));
        let mut create = tool::installer(conda, std::env::vars_os());
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        // Hard links would share damage with conda's package cache, and so with the next installation.
        create.arg(&prefix).args(["--copy", "llama.cpp=*=cpu*"]);
        tool::succeed(&mut create, tool::LONG).await?;
        CONDA.adopt(&entry).await
    }
}

/// `tar` writes nothing outside `target`, whether by `..` or through a link, and drops set-id bits.
fn unpack(archive: &Path, target: &Path) -> std::io::Result<()> {
    cache::remove(target)?;
    tar::Archive::new(GzDecoder::new(File::open(archive)?)).unpack(target)
}
