//! Which runtime is taken: `--runtime`, the data folder's pin, the cache, the official release, `PATH`, conda-forge.
//! A source that cannot be had gives way to the next. A failed digest ends the search.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{
    Origin, Provisioner, Runtime,
    install::{CONDA, OFFICIAL, Unavailable},
    runtime::Measured,
};
use crate::{contract::Code, profile};

const SERVER: &str = "llama-server";

impl Provisioner {
    pub async fn runtime(&self, given: Option<&Path>) -> anyhow::Result<Runtime> {
        if let Some(runtime) = self.given_or_pinned(given).await? {
            return Ok(runtime);
        }
        let had_conda = CONDA.record(&self.cache)?.is_some();
        let insists = self.repair || self.pinned_runtime == Some(profile::pinned_runtime());
        if !insists && let Some(runtime) = self.first_cached().await? {
            return Ok(runtime);
        }
        let why_not = match self.official(insists).await? {
            Ok(runtime) => {
                // A data folder may be pinned to the other build, so that is kept whole too.
                if self.repair && had_conda {
                    self.repair_conda().await?;
                }
                return Ok(runtime);
            }
            Err(Unavailable(cause)) => format!("the official release cannot be had: {cause}"),
        };
        tracing::warn!("{why_not}. `pull` tries it again");
        if let Some(runtime) = self.cached(&CONDA).await? {
            return Ok(runtime);
        }
        if let Some(server) = self.find_program(SERVER) {
            return self.foreign(&server, Origin::SearchPath).await;
        }
        let Some(conda) = self.find_conda() else {
            let advice = "or install llama.cpp on PATH, name a llama-server with --runtime, \
                          or install micromamba so that conda-forge's build can be fetched";
            return Err(Code::UnsupportedRuntime.because(format!("{why_not}. Try again, {advice}")).into());
        };
        self.install_conda(&conda).await
    }

    /// The runtime that is at hand without a download, if any.
    pub async fn find_runtime(&self, given: Option<&Path>) -> anyhow::Result<Option<Runtime>> {
        if let Some(runtime) = self.given_or_pinned(given).await? {
            return Ok(Some(runtime));
        }
        match (self.first_cached().await?, self.find_program(SERVER)) {
            (None, Some(server)) => self.foreign(&server, Origin::SearchPath).await.map(Some),
            (found, _) => Ok(found),
        }
    }

    async fn given_or_pinned(&self, given: Option<&Path>) -> anyhow::Result<Option<Runtime>> {
        if let Some(server) = given {
            return self.foreign(server, Origin::Given).await.map(Some);
        }
        let Some(pinned) = &self.pinned_runtime else { return Ok(None) };
        if CONDA.record(&self.cache)?.is_some_and(|record| Measured::local_spec(record.sha256) == *pinned) {
            return self.cached(&CONDA).await;
        }
        let Some(server) = self.find_program(SERVER) else { return Ok(None) };
        match Measured::of(&server).await {
            Ok(measured) if Measured::local_spec(measured.digest) == *pinned => {
                Ok(Some(measured.identify(Origin::SearchPath).await?))
            }
            _ => Ok(None),
        }
    }

    async fn first_cached(&self) -> anyhow::Result<Option<Runtime>> {
        match self.cached(&OFFICIAL).await? {
            None => self.cached(&CONDA).await,
            official => Ok(official),
        }
    }

    async fn repair_conda(&self) -> anyhow::Result<()> {
        if self.cached(&CONDA).await?.is_none()
            && let Some(conda) = self.find_conda()
        {
            self.install_conda(&conda).await?;
        }
        Ok(())
    }

    /// The pins do not cover single libraries, so a build from elsewhere is official only if it equals our copy.
    async fn foreign(&self, server: &Path, origin: Origin) -> anyhow::Result<Runtime> {
        let measured = Measured::of(&std::path::absolute(server)?).await?;
        let official = OFFICIAL.record(&self.cache)?.is_some_and(|record| record.sha256 == measured.digest);
        Ok(measured.identify(if official { Origin::Official } else { origin }).await?)
    }

    fn find_conda(&self) -> Option<PathBuf> {
        ["micromamba", "mamba", "conda"].into_iter().find_map(|name| self.find_program(name))
    }

    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let runnable =
            |path: &PathBuf| path.metadata().is_ok_and(|stat| stat.is_file() && stat.permissions().mode() & 0o111 != 0);
        env::split_paths(&self.search_path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name)).find(runnable)
    }
}
