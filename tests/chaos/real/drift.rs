//! The real files changed under a real host: at its start, and while it serves.

use std::{
    fs,
    os::unix::fs::{FileExt, symlink},
    path::{Path, PathBuf},
};

use mbongo_worker::{profile, provision::Runtime};
use nix::sys::signal::Signal;
use serde_json::Value;

use super::{MODEL, RealHost, cv, failures, provision, worker};

/// A mirror of the runtime that the test may harm: its executable, and one of its libraries.
fn mirror(runtime: &Runtime, into: &Path) -> (PathBuf, PathBuf) {
    let files: Vec<_> = runtime.files().iter().map(|file| file.canonicalize().unwrap()).collect();
    let mirrored = |path: &Path| into.join(path.strip_prefix("/").unwrap());
    for folder in files.iter().map(|file| file.parent().unwrap()).filter(|folder| !mirrored(folder).exists()) {
        fs::create_dir_all(mirrored(folder)).unwrap();
        for entry in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match fs::read_link(&entry) {
                Ok(target) => symlink(target, mirrored(&entry)),
                Err(_) if files.contains(&entry) => fs::copy(&entry, mirrored(&entry)).map(drop),
                Err(_) => symlink(&entry, mirrored(&entry)),
            }
            .unwrap();
        }
    }
    (mirrored(&files[0]), mirrored(&files[1]))
}

/// Inverts the file's last byte, where no loader minds. A second call puts it back.
fn flip(path: &Path) {
    let (file, mut byte) = (fs::File::options().read(true).write(true).open(path).unwrap(), [0]);
    let last = file.metadata().unwrap().len() - 1;
    file.read_exact_at(&mut byte, last).unwrap();
    file.write_all_at(&[!byte[0]], last).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_changed_model_library_or_prompt_gives_its_code_before_any_inference() {
    let (setup, folder) = (provision().await, tempfile::tempdir().unwrap());
    let (model, profile) = (folder.path().join("model.gguf"), folder.path().join("profile"));
    let (server, library) = mirror(&setup.runtime, folder.path());
    fs::copy(&setup.model.path, &model).unwrap();
    profile::scaffold(&profile, "drift").unwrap();
    let mut host = RealHost::stopped().await;
    host.flags = [("model", &model), ("runtime", &server), ("profile", &profile)]
        .map(|(flag, path)| format!("--{flag}={}", path.display()))
        .into();
    host.start().await;

    let away = folder.path().join("away");
    let toggle_presence = || fs::rename(&model, &away).or_else(|_| fs::rename(&away, &model)).unwrap();
    let changes: [(&dyn Fn(), _); 3] = [
        (&|| flip(&model), "MODEL_DIGEST_MISMATCH"),
        (&|| flip(&library), "RUNTIME_REVISION_MISMATCH"),
        (&toggle_presence, "MODEL_NOT_FOUND"),
    ];
    for (number, (toggle, code)) in changes.iter().enumerate() {
        let mark = host.log.mark();
        toggle();
        let id = host.submit(&cv(number)).await;
        assert!(host.log.wait(mark, "queue paused").await.contains(code));
        assert_eq!(host.status(id).await.unwrap().attempts, 0);
        toggle();
        host.anchored(id).await;
    }

    host.end(Signal::SIGTERM).await;
    let (prompt, original) = (profile.join("prompt.txt"), fs::read_to_string(profile.join("prompt.txt")).unwrap());
    let toggle_prompt = || {
        let edited = fs::read_to_string(&prompt).unwrap() != original;
        fs::write(&prompt, if edited { original.clone() } else { format!("{original}Be kind.\n") }).unwrap();
    };
    for (toggle, code) in changes.into_iter().chain([(&toggle_prompt as &dyn Fn(), "JOB_SPEC_INVALID")]) {
        toggle();
        let refusal = host.refusal().await;
        assert!(refusal.contains(code), "{refusal}");
        toggle();
    }
    host.start().await;
    assert!(host.judge().await.records.values().all(|records| failures(records).is_empty()));
}

#[tokio::test]
async fn an_illegal_input_gives_its_code_before_any_inference() {
    provision().await;
    let folder = tempfile::tempdir().unwrap();
    let inputs = [
        (String::new(), "INVALID_INPUT_FORMAT"),
        (" \n\t".into(), "INVALID_INPUT_FORMAT"),
        ("long ".repeat(2500), "INPUT_TOO_LARGE"),
    ];
    for (text, code) in inputs {
        let file = folder.path().join("cv.txt");
        fs::write(&file, text).unwrap();
        let run = worker(folder.path()).args(["run", "--model", MODEL]).arg(file).output().await.unwrap();
        let line: Value = serde_json::from_slice(&run.stdout).unwrap();
        assert_eq!(
            (run.status.success(), line["failure_code"].as_str(), line["input_tokens"].as_u64()),
            (false, Some(code), Some(0))
        );
    }
}
