//! Where a runtime comes from: `--runtime`, the cache, the official release, `PATH`, conda-forge.
//! A source that cannot be had gives way to the next. A failed digest ends the search.

use std::{
    env,
    fs::File,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use flate2::read::GzDecoder;
use tokio::process::Command;

use super::{
    DownloadError, Origin, Provisioner, Remote, Runtime, blocking,
    cache::{self, Entry},
    digest, progress,
    runtime::Measured,
    tool,
};
use crate::contract::Code;

const SERVER: &str = "llama-server";
const MAX_ARCHIVE_BYTES: u64 = 1 << 30;
/// The folder of a cache entry that holds the build.
const FILES: &str = "files";

/// The archive of the release that Mbongo's job specs pin.
#[derive(Debug, Clone)]
pub struct Release {
    pub archive: Remote,
    pub server_sha256: String,
}

impl Release {
    pub(super) fn pinned(github_url: &str) -> Option<Self> {
        cfg!(target_arch = "x86_64").then(|| Self {
            archive: Remote {
                url: format!(
                    "{github_url}/ggml-org/llama.cpp/releases/download/b11669/llama-b11669-bin-ubuntu-x64.tar.gz"
                ),
                sha256: "cf07c1c112d709bd67e522017471de57ed0ec8bea031d732c5422351c07f65ac".into(),
                max_bytes: MAX_ARCHIVE_BYTES,
            },
            server_sha256: "3f2b53013c2eb596c8aca87e4740240a41f95bcebf72e61084d6d5ba0db761cc".into(),
        })
    }
}

/// A build that can be installed in the cache.
struct Package {
    origin: Origin,
    folder: &'static str,
    server: &'static str,
}

const OFFICIAL: Package = Package { origin: Origin::Official, folder: "b11669", server: "llama-b11669/llama-server" };
const CONDA: Package = Package { origin: Origin::Conda, folder: "conda-forge", server: "bin/llama-server" };

impl Package {
    async fn lock(&self, cache: &Path) -> anyhow::Result<Entry> {
        Entry::lock(cache.join("runtimes").join(self.folder)).await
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
    pub async fn runtime(&self, given: Option<&Path>) -> anyhow::Result<Runtime> {
        if let Some(runtime) = self.given_or_cached(given).await? {
            return Ok(runtime);
        }
        if let Some(release) = &self.release
            && let Some(runtime) = self.install_official(release).await?
        {
            return Ok(runtime);
        }
        if let Some(server) = self.find_program(SERVER) {
            return self.foreign(&server, Origin::SearchPath).await;
        }
        let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| self.find_program(name));
        let advice = "found no llama-server; install llama.cpp on PATH, name one with --runtime, \
                      or install micromamba so that conda-forge's build can be fetched";
        self.install_conda(&conda.ok_or_else(|| Code::UnsupportedRuntime.because(advice))?).await
    }

    /// The runtime that is at hand without a download, if any.
    pub async fn find_runtime(&self, given: Option<&Path>) -> anyhow::Result<Option<Runtime>> {
        match (self.given_or_cached(given).await?, self.find_program(SERVER)) {
            (None, Some(server)) => self.foreign(&server, Origin::SearchPath).await.map(Some),
            (found, _) => Ok(found),
        }
    }

    async fn given_or_cached(&self, given: Option<&Path>) -> anyhow::Result<Option<Runtime>> {
        if let Some(server) = given {
            return self.foreign(server, Origin::Given).await.map(Some);
        }
        for package in [OFFICIAL, CONDA] {
            if let Some(runtime) = self.cached(&package, &package.lock(&self.cache).await?).await? {
                return Ok(Some(runtime));
            }
        }
        Ok(None)
    }

    /// The pins do not cover single libraries, so a build from elsewhere is official only if it equals our copy.
    async fn foreign(&self, server: &Path, origin: Origin) -> anyhow::Result<Runtime> {
        let measured = Measured::of(&std::path::absolute(server)?).await?;
        let record = cache::read_record(&self.cache.join("runtimes").join(OFFICIAL.folder))?;
        let official = record.is_some_and(|record| record.sha256 == measured.digest);
        Ok(measured.identify(if official { Origin::Official } else { origin }).await?)
    }

    /// Nothing is run unless it is what was installed.
    async fn cached(&self, package: &Package, entry: &Entry) -> anyhow::Result<Option<Runtime>> {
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

    async fn install_official(&self, release: &Release) -> anyhow::Result<Option<Runtime>> {
        let entry = OFFICIAL.lock(&self.cache).await?;
        if let Some(runtime) = self.cached(&OFFICIAL, &entry).await? {
            return Ok(Some(runtime));
        }
        let give_way = |error: &dyn std::fmt::Display| {
            tracing::info!("The official release cannot be had ({error}); trying other sources");
            Ok(None)
        };
        let archive = entry.dir.join("release.tar.gz");
        match release.archive.fetch(&archive, self.stall_timeout).await {
            Err(error @ DownloadError::Unreachable { .. }) => return give_way(&error),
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
            Ok(runtime) => Ok(cache::remove(&archive).map(|()| Some(runtime))?),
            // It is built for Ubuntu, and may need libraries that this system lacks.
            Err(error) => give_way(&error),
        }
    }

    async fn install_conda(&self, conda: &Path) -> anyhow::Result<Runtime> {
        let entry = CONDA.lock(&self.cache).await?;
        if let Some(runtime) = self.cached(&CONDA, &entry).await? {
            return Ok(runtime);
        }
        let prefix = entry.dir.join(FILES);
        cache::remove(&prefix)?;
        let _spinner = progress::spinner(format!("Installing conda-forge's llama.cpp with {}", conda.display()));
        let mut create = Command::new(conda);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        // Hard links would share damage with conda's package cache, and so with the next installation.
        create.arg(&prefix).args(["--copy", "llama.cpp=*=cpu*"]);
        tool::succeed(&mut create, tool::LONG).await?;
        CONDA.adopt(&entry).await
    }

    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let runnable =
            |path: &PathBuf| path.metadata().is_ok_and(|stat| stat.is_file() && stat.permissions().mode() & 0o111 != 0);
        env::split_paths(&self.search_path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name)).find(runnable)
    }
}

/// `tar` writes nothing outside `target`, whether by `..` or through a link, and drops set-id bits.
fn unpack(archive: &Path, target: &Path) -> std::io::Result<()> {
    cache::remove(target)?;
    tar::Archive::new(GzDecoder::new(File::open(archive)?)).unpack(target)
}
