use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use mbongo_worker::engine::{Engine, Fault, Instance, Preset, Progress, STALL_TIMEOUT, attempt};
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid},
};
use tokio::sync::watch;

use crate::{answer, engine, note, runner};

fn pid(instance: &dyn Instance) -> Pid {
    Pid::from_raw(instance.pid().cast_signed())
}

#[tokio::test]
async fn the_engine_is_confined_and_dies_with_its_handle() {
    let llama = engine(None).await;
    let instance = llama.start("lean", llama.profiles()).await.unwrap();
    let proc = Path::new("/proc").join(instance.pid().to_string());
    let read = |name| fs::read_to_string(proc.join(name)).unwrap();
    assert!(!read("environ").contains("PATH="));
    assert!(read("limits").lines().any(|line| line.contains("core file") && !line.contains("unlimited")));
    assert_eq!(getpgid(Some(pid(&*instance))), Ok(pid(&*instance)));
    let home = fs::read_link(proc.join("cwd")).unwrap();
    assert_eq!(home.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(home.join("engine.sock").exists() && instance.memory_bytes() > Some(100 << 20));

    drop(instance);
    let gone = async {
        while proc.exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(STALL_TIMEOUT, gone).await.unwrap();
    assert!(!home.exists());
}

#[test]
fn the_engine_outlives_the_thread_that_asked_for_it() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let engine = runtime.block_on(engine(None));
    let start = || runtime.block_on(engine.session(Preset::Lean)).unwrap();
    let session = std::thread::scope(|scope| scope.spawn(start).join().unwrap());
    assert_eq!(runtime.block_on(session.count_tokens("soup and stew")).map(|tokens| tokens > 0), Ok(true));
}

#[tokio::test]
async fn a_kill_in_mid_answer_is_named_and_the_next_engine_answers() {
    let engine = engine(None).await;
    let (profile, mut runner) = (note(&engine), runner(&engine));
    let (session, progress) = (runner.session().await.unwrap(), watch::Sender::new(Progress::default()));
    let killer = async {
        progress.subscribe().wait_for(|progress| progress.output_tokens > 0).await.unwrap();
        kill(pid(session), Signal::SIGKILL).unwrap();
    };
    let (outcome, ()) = tokio::join!(attempt(session, &profile, "Soup.", &progress, STALL_TIMEOUT), killer);
    assert_eq!(outcome.result.unwrap_err(), Fault::Engine("engine exited: signal 9".into()));
    answer(&mut runner, &profile, "Soup.").await;
}

#[tokio::test]
async fn an_engine_frozen_before_its_first_token_is_found_out_and_stopped_by_force() {
    let engine = engine(None).await;
    let session = engine.session(Preset::Lean).await.unwrap();
    kill(pid(&session), Signal::SIGSTOP).unwrap();
    let progress = watch::Sender::new(Progress::default());
    // A stopped process never answers, so the clock may run ahead.
    tokio::time::pause();
    let outcome = attempt(&session, &note(&engine), "Soup.", &progress, STALL_TIMEOUT).await;
    tokio::time::resume();
    assert_eq!(outcome.result.unwrap_err(), Fault::Engine("engine frozen: no progress and no CPU time for 10s".into()));
    session.stop().await;
    assert_eq!(session.exited().await, "engine exited: signal 9");
}

#[tokio::test]
async fn a_working_engines_cpu_time_grows() {
    let engine = engine(None).await;
    let mut runner = runner(&engine);
    let before = runner.session().await.unwrap().activity().unwrap().cpu_time;
    answer(&mut runner, &note(&engine), "Soup.").await;
    assert!(runner.session().await.unwrap().activity().unwrap().cpu_time > before);
}

#[tokio::test]
async fn the_short_tune_runs_once_and_its_choice_is_kept() {
    let cache = tempfile::tempdir().unwrap();
    let chosen = engine(Some(cache.path())).await.prepare().await.unwrap();
    let mut files = fs::read_dir(cache.path().join("tunings")).unwrap().map(|file| file.unwrap().path());
    let stored = files.find(|path| path.extension().is_some_and(|extension| extension == "json")).unwrap();
    // No short tune tries this preset, so it can only come from the file.
    fs::write(&stored, fs::read_to_string(&stored).unwrap().replacen(&chosen.to_string(), "exact", 1)).unwrap();
    assert_eq!(engine(Some(cache.path())).await.prepare().await, Ok(Preset::Exact));
}
