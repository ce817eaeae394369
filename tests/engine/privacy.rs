//! What the real program leaves behind when it dies.

use std::{
    fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::process::{Child, Command};

use crate::engine;

/// `run`, in `dir` and with that as its temp folder, once its engine listens. Also gives the engine's home.
async fn running(dir: &Path, core_limit: &str) -> (Child, PathBuf) {
    let engine = engine(None).await;
    fs::write(dir.join("cv.txt"), "Experience\n2019 - 2021: Cook, Harbour Inn\n").unwrap();
    let earlier = homes(dir);
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"ulimit -c {core_limit} && exec "$0" "$@""#), env!("CARGO_BIN_EXE_mbongo-worker")]);
    command.args(["run", "--model", "smollm2-135m", "--threads", "1", "cv.txt", "--runtime"]);
    command.arg(&engine.setup().runtime.server).current_dir(dir).env("TMPDIR", dir).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn().unwrap();
    loop {
        if let Some(home) = homes(dir).into_iter().find(|home| !earlier.contains(home)) {
            return (child, home);
        }
        assert_eq!(child.try_wait().unwrap(), None);
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn homes(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.join("engine.sock").exists()).collect()
}

#[tokio::test]
async fn a_crash_dumps_no_core_and_the_next_start_sweeps_its_temp_folder() {
    let dir = tempfile::tempdir().unwrap();
    let (mut first, home) = running(dir.path(), "$(ulimit -H -c)").await;
    kill(Pid::from_raw(first.id().unwrap().cast_signed()), Signal::SIGABRT).unwrap();
    let status = first.wait().await.unwrap();
    assert_eq!((status.signal(), status.core_dumped()), (Some(Signal::SIGABRT as i32), false));
    assert!(home.exists());

    let _second = running(dir.path(), "0").await;
    assert!(!home.exists());
}

/// Such a limit lets the kernel pipe a dump to its handler, and cannot be raised.
#[tokio::test]
async fn under_a_hard_limit_of_zero_an_engines_dump_would_hold_no_memory() {
    let dir = tempfile::tempdir().unwrap();
    let (_host, home) = running(dir.path(), "0").await;
    let mut processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    let engine = processes.find(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == home)).unwrap();
    assert_eq!(fs::read_to_string(engine.join("coredump_filter")).unwrap().trim(), "00000000");
}
