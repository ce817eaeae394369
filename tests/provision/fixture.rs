//! A provisioner whose every source is local, and small stand-ins for a build and a model.

use std::{fmt::Debug, fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use mbongo_worker::{
    contract::{Code, Failure, ModelSpec, RuntimeSpec},
    ids::Sha256,
    profile,
    provision::{Choice, PINNED_MODEL, Patience, Provisioner, Release},
};
use tempfile::TempDir;

use crate::server::{Reply, Server};

pub const SERVER: &str = "#!/bin/sh\necho 'version: 0.7.0-dev (build 11669, commit 620d2225c)'\n";
pub const PATIENCE: Patience = Patience { stall_timeout: Duration::from_secs(30), first_pause: Duration::ZERO };

pub struct World {
    pub dir: TempDir,
    pub provisioner: Provisioner,
    pub hub: Server,
    pub github: Server,
}

impl World {
    pub async fn new(github_replies: &'static [Reply]) -> Self {
        let (dir, model) = (tempfile::tempdir().unwrap(), model());
        let hub = Server::start(&model, &[Reply::Honest]).await;
        let github = Server::start(&archive(SERVER), github_replies).await;
        let provisioner = Provisioner {
            cache: dir.path().join("cache"),
            hub_url: hub.url.clone(),
            release: Some(Release {
                archive: github.remote(),
                server_sha256: Sha256::of(SERVER.as_bytes()).to_string(),
            }),
            pinned_model: ModelSpec {
                artifact_sha256: hub.remote().sha256,
                artifact_size_bytes: model.len() as u64,
                ..profile::pinned_model()
            },
            assets_url: github.url.clone(),
            search_path: dir.path().join("bin").into(),
            patience: PATIENCE,
            pinned_runtime: None,
            repair: false,
        };
        Self { dir, provisioner, hub, github }
    }

    /// Puts a `micromamba` on the search path, which installs a small build of its own.
    pub fn add_conda(&self) {
        let (bin, build) = (self.dir.path().join("bin"), self.dir.path().join("conda-build"));
        write_build(&build);
        fs::write(build.join("libggml.so.0.1"), "conda's").unwrap();
        fs::create_dir_all(&bin).unwrap();
        let script = format!("#!/bin/sh\nmkdir -p \"$8\" && cp -a '{}' \"$8/bin\"\n", build.display());
        write_program(&bin.join("micromamba"), &script);
    }

    pub fn pinned_to(&self, runtime: &RuntimeSpec) -> Provisioner {
        Provisioner { pinned_runtime: Some(runtime.clone()), ..self.provisioner.clone() }
    }

    pub fn repairing(&self) -> Provisioner {
        Provisioner { repair: true, ..self.provisioner.clone() }
    }
}

pub fn choice(profile: &str) -> Choice {
    Choice { profiles: vec![profile.into()], model: PINNED_MODEL.into(), runtime: None }
}

pub fn code(outcome: anyhow::Result<impl Debug>) -> Code {
    outcome.unwrap_err().downcast::<Failure>().unwrap().code
}

/// Writes a build into `dir`: a server, a library, and a link to that library.
pub fn write_build(dir: &Path) {
    fs::create_dir_all(dir).unwrap();
    write_program(&dir.join("llama-server"), SERVER);
    fs::write(dir.join("libggml.so.0.1"), "first").unwrap();
    std::os::unix::fs::symlink("libggml.so.0.1", dir.join("libggml.so.0")).unwrap();
}

fn write_program(path: &Path, script: &str) {
    fs::write(path, script).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The release, with one member that tries to leave the folder it is unpacked in.
pub fn archive(server: &str) -> Vec<u8> {
    let build = tempfile::tempdir().unwrap();
    write_build(build.path());
    write_program(&build.path().join("llama-server"), server);
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    tar.follow_symlinks(false);
    tar.append_dir_all("llama-b11669", build.path()).unwrap();
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..10].copy_from_slice(b"../escaped");
    header.set_size(0);
    header.set_cksum();
    tar.append(&header, &[][..]).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

/// A GGUF header with a context of 2,048 tokens, and some bytes for weights.
pub fn model() -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let (word, long) = (|n: u32| n.to_le_bytes().to_vec(), |n: u64| n.to_le_bytes().to_vec());
    let head = [b"GGUF".to_vec(), word(3), long(0), long(2)];
    let keys =
        [text("general.architecture"), word(8), text("llama"), text("llama.context_length"), word(4), word(2048)];
    [head.concat(), keys.concat(), vec![7; 1000]].concat()
}
