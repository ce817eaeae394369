//! A `llama-server` with the spec that names it, and what it says about itself.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Stamp, libraries::Build, tool};
use crate::{
    blocking::blocking,
    contract::{Code, Failure, RuntimeSpec},
    ids::Sha256,
    profile,
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const OFFICIAL_NEEDS: &str = "; it is built for Ubuntu, and needs the packages libgomp1 and libssl3";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Origin {
    #[strum(to_string = "given by --runtime")]
    Given,
    #[strum(to_string = "the official release")]
    Official,
    #[strum(to_string = "found on PATH")]
    SearchPath,
    #[strum(to_string = "conda-forge's build")]
    Conda,
}

#[derive(Debug, Clone)]
pub struct Runtime {
    pub server: PathBuf,
    /// The pinned release, or `v0-local` with the start of the build's digest as its commit.
    pub spec: RuntimeSpec,
    pub origin: Origin,
    /// What `/props` must report, as in `b11669-620d2225c`.
    pub build_info: String,
    measured: Measured,
}

/// A build that has been hashed and not yet run.
#[derive(Debug, Clone)]
pub(super) struct Measured {
    build: Build,
    pub digest: Sha256,
}

impl Measured {
    pub async fn of(server: &Path) -> Result<Self, Failure> {
        let server = server.to_owned();
        blocking(move || Self::take(&server)).await
    }

    fn take(server: &Path) -> Result<Self, Failure> {
        let measured = Build::locate(server).and_then(|build| Ok(Self { digest: build.digest()?, build }));
        measured.map_err(|error| {
            Code::UnsupportedRuntime.because(format!("cannot read the runtime {}: {error}", server.display()))
        })
    }

    /// What names a build that is not the official one.
    pub fn local_spec(digest: Sha256) -> RuntimeSpec {
        RuntimeSpec {
            revision: "v0-local".into(),
            commit: digest.to_string()[..40].into(),
            ..profile::pinned_runtime()
        }
    }

    /// Runs the build, to ask for its version.
    pub async fn identify(self, origin: Origin) -> Result<Runtime, Failure> {
        let server = self.build.server.clone();
        let mismatch = |cause: &str| Code::RuntimeRevisionMismatch.because(format!("{}: {cause}", server.display()));
        let text = tool::succeed(tool::bare(&server).arg("--version"), tool::SHORT).await;
        let advice = if origin == Origin::Official { OFFICIAL_NEEDS } else { "" };
        let text = text.map_err(|error| Code::RuntimeRevisionMismatch.because(format!("{error:#}{advice}")))?;
        let (number, commit) = parse_version(&text).ok_or_else(|| mismatch("--version names no llama.cpp build"))?;
        let spec = if origin == Origin::Official { profile::pinned_runtime() } else { Self::local_spec(self.digest) };
        if origin == Origin::Official && (commit.len() < 7 || !spec.commit.starts_with(commit)) {
            return Err(mismatch("--version does not name the pinned commit"));
        }
        Ok(Runtime { server, spec, origin, build_info: format!("b{number}-{commit}"), measured: self })
    }
}

impl Runtime {
    /// The executable and llama.cpp's own libraries.
    pub fn files(&self) -> Vec<PathBuf> {
        self.measured.build.files()
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of(self.files())
    }

    /// The spec, if the files are still those that it names. Blocks; only changed files are hashed again.
    pub fn measure(&self) -> Result<RuntimeSpec, Failure> {
        if Measured::take(&self.server)?.digest == self.measured.digest {
            return Ok(self.spec.clone());
        }
        let cause = format!("{} or one of its libraries has changed", self.server.display());
        Err(Code::RuntimeRevisionMismatch.because(cause))
    }

    /// What this CPU offers and the build cannot use. Empty, too, when the build does not say.
    pub async fn missing_vector_instructions(&self) -> Vec<&'static str> {
        let Ok(dir) = tempfile::tempdir() else { return Vec::new() };
        // The server logs its features, then gives up on the model that is not there.
        let mut probe = tool::bare(&self.server);
        probe.args(["-lv", "4", "-m"]).arg(dir.path().join("none")).arg("--host").arg(dir.path().join("probe.sock"));
        tool::run(&mut probe, PROBE_TIMEOUT).await.map(|(_, log)| lacking(&log, cpu_features())).unwrap_or_default()
    }
}

/// The build number and commit in `version: 1 (3c585b3)` or `version: 0.7.0-dev (build 11669, commit 620d2225c)`.
fn parse_version(text: &str) -> Option<(u32, &str)> {
    let line = text.lines().find_map(|line| line.strip_prefix("version: "))?;
    let (first, rest) = line.trim_end().strip_suffix(')')?.split_once(" (")?;
    let (number, commit) =
        rest.strip_prefix("build ").map_or(Some((first, rest)), |rest| rest.split_once(", commit "))?;
    Some((number.parse().ok()?, commit))
}

fn lacking(log: &str, offered: Vec<&'static str>) -> Vec<&'static str> {
    let Some(line) = log.lines().find(|line| line.contains("system_info:")) else { return Vec::new() };
    offered.into_iter().filter(|name| !line.contains(&format!(" {name} = 1"))).collect()
}

/// Under llama.cpp's names.
fn cpu_features() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let features = [("AVX2", is_x86_feature_detected!("avx2")), ("AVX512", is_x86_feature_detected!("avx512f"))];
    #[cfg(not(target_arch = "x86_64"))]
    let features = [("NEON", cfg!(target_feature = "neon"))];
    features.into_iter().filter_map(|(name, offered)| offered.then_some(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_the_version_line_are_read() {
        assert_eq!(parse_version("version: 1 (3c585b3)\nbuilt with GNU"), Some((1, "3c585b3")));
        let official = "load_backend: CPU\nversion: 0.7.0-dev (build 11669, commit 620d2225c)\n";
        assert_eq!(parse_version(official), Some((11669, "620d2225c")));
        assert_eq!(parse_version("version: 9.1 (GNU coreutils)"), None);
    }

    #[test]
    fn a_feature_is_missing_only_when_the_build_lists_others() {
        let log = "I system_info: n_threads = 2 | CPU : AVX2 = 1 | AVX512_VNNI = 1 |";
        assert_eq!(lacking(log, vec!["AVX2", "AVX512"]), ["AVX512"]);
        assert!(lacking("error: unknown flag", vec!["AVX2"]).is_empty());
    }
}
