//! A child process that cannot outlive the host, inherit its environment or dump core.

use std::{
    collections::VecDeque,
    io,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
    sync::{LazyLock, mpsc},
    time::Duration,
};

use nix::{
    errno::Errno,
    sys::{
        prctl,
        signal::{Signal, kill},
    },
    unistd::{Pid, getppid},
};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, Command},
    runtime::Handle,
    sync::{oneshot, watch},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{core_dumps, scratch::ScratchDir};

const STOP_GRACE: Duration = Duration::from_secs(1);
const LOG_TAIL_BYTES: usize = 600;

/// Dropping it kills the process.
pub struct Process {
    pid: u32,
    exit: watch::Receiver<Option<String>>,
    stop: CancellationToken,
    _kill: DropGuard,
    _home: ScratchDir,
}

/// The end of what the process wrote to stderr. Once it has been sent a task this may hold private
/// text, so it is only ever read after a failed load.
pub type LogTail = JoinHandle<String>;

impl Process {
    /// `command` must already have a cleared environment. `home` becomes its home and working folder.
    pub async fn spawn(mut command: Command, home: ScratchDir) -> io::Result<(Self, LogTail)> {
        let dir = home.path();
        command.env("HOME", dir).env("XDG_CONFIG_HOME", dir).current_dir(dir);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        confine(&mut command);
        let mut child = spawn_from_lasting_thread(command).await?;
        let (pid, stderr) = child.id().zip(child.stderr.take()).expect("the child is piped and not yet reaped");
        let (stop, kill) = (CancellationToken::new(), CancellationToken::new());
        let (report, exit) = watch::channel(None);
        let reaped = reap(child, stop.clone(), kill.clone());
        tokio::spawn(async move { report.send_replace(Some(describe(reaped.await))) });
        Ok((Self { pid, exit, stop, _kill: kill.drop_guard(), _home: home }, tokio::spawn(drain(stderr))))
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub async fn exited(&self) -> String {
        let cause = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        cause.unwrap_or_else(|| "engine exited".to_owned())
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.exited().await;
    }

    pub fn memory_bytes(&self) -> Option<u64> {
        self.inspect(ProcessRefreshKind::nothing().with_memory(), sysinfo::Process::memory)
    }

    /// Of all its threads together.
    pub fn cpu_time(&self) -> Option<Duration> {
        let cpu = ProcessRefreshKind::nothing().with_cpu();
        self.inspect(cpu, sysinfo::Process::accumulated_cpu_time).map(Duration::from_millis)
    }

    fn inspect(&self, kind: ProcessRefreshKind, read: fn(&sysinfo::Process) -> u64) -> Option<u64> {
        let (pid, mut system) = (sysinfo::Pid::from_u32(self.pid), System::new().ok()?);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind.without_tasks());
        // Once it is reaped, its number may be another's.
        system.process(pid).filter(|_| self.exit.borrow().is_none()).map(read)
    }
}

/// The most memory that a live process has had resident. sysinfo does not report it.
pub fn peak_memory_bytes(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    kib.trim().parse::<u64>().ok().map(|kib| kib * 1024)
}

#[expect(unsafe_code, reason = "the parent-death signal can only be armed between fork and exec")]
fn confine(command: &mut Command) {
    let host = Pid::this();
    let arm = move || {
        core_dumps::limit()?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        if getppid() == host { Ok(()) } else { Err(Errno::ESRCH.into()) }
    };
    // SAFETY: `arm` makes four async-signal-safe system calls and does not allocate.
    unsafe { command.process_group(0).kill_on_drop(true).pre_exec(arm) };
}

/// The parent-death signal fires when the spawning thread ends, and tokio's threads come and go.
async fn spawn_from_lasting_thread(mut command: Command) -> io::Result<Child> {
    type Job = Box<dyn FnOnce() + Send>;
    static SPAWNER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::spawn(move || queue.into_iter().for_each(|job| job()));
        jobs
    });
    let (runtime, (reply, child)) = (Handle::current(), oneshot::channel());
    let job = move || {
        let _context = runtime.enter();
        // If the caller has gone, the child is dropped here, which kills it.
        _ = reply.send(command.spawn());
    };
    // Were the thread gone, the job would be dropped and the wait below would say so.
    _ = SPAWNER.send(Box::new(job));
    child.await.map_err(io::Error::other)?
}

/// The only place that signals the child. It does so before reaping, so the pid is still ours.
async fn reap(mut child: Child, stop: CancellationToken, kill_now: CancellationToken) -> io::Result<ExitStatus> {
    let pid = child.id().map(|pid| Pid::from_raw(pid.cast_signed()));
    let terminate = async {
        stop.cancelled().await;
        _ = pid.map(|pid| kill(pid, Signal::SIGTERM));
        tokio::time::sleep(STOP_GRACE).await;
    };
    tokio::select! {
        status = child.wait() => return status,
        () = terminate => {}
        () = kill_now.cancelled() => {}
    }
    child.start_kill()?;
    child.wait().await
}

fn describe(status: io::Result<ExitStatus>) -> String {
    match status.map(|status| (status.signal(), status.code())) {
        Ok((Some(signal), _)) => format!("engine exited: signal {signal}"),
        Ok((None, code)) => format!("engine exited: status {}", code.unwrap_or_default()),
        Err(error) => format!("engine lost: {error}"),
    }
}

/// Reads to the end, since a child blocks on a full pipe.
async fn drain(mut stderr: ChildStderr) -> String {
    let (mut tail, mut buffer) = (VecDeque::new(), [0; 4096]);
    while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
        tail.extend(&buffer[..read]);
        tail.drain(..tail.len().saturating_sub(LOG_TAIL_BYTES));
    }
    String::from_utf8_lossy(tail.make_contiguous()).trim().replace('\n', " | ")
}
