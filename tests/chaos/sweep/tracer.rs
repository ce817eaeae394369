//! Stops a process at each system call that may change a file, and lets the test decide what becomes of the call.
//!
//! `strace -e inject` counts calls for each thread, and the host's calls move between threads, so it cannot name the
//! nth call of a process. seccomp's user notification hands all of them to one listener, in order.
#![expect(unsafe_code, reason = "seccomp has no safe wrapper in nix")]

use std::{
    ffi::CStr,
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::fs::FileExt,
    },
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use nix::{errno::Errno, libc, sys::signal::Signal};

use crate::support::process::signal;

/// A failing disk is slow to say so, which lets the process's other threads get ahead.
const FAILURE_DELAY: Duration = Duration::from_millis(20);

pub enum Verdict {
    Pass,
    Fail(Errno),
    /// The call never happens.
    Kill,
}

/// Which of a call's arguments name the file.
#[derive(Clone, Copy)]
enum Names {
    Descriptor(usize),
    /// A folder's descriptor, and in the next argument a path from there.
    PathAt(usize),
    /// As `PathAt(0)`, if the flags make or empty a file.
    Opened,
    SocketAddress,
    #[cfg(target_arch = "x86_64")]
    Path(usize),
}

const CALLS: &[(libc::c_long, &str, Names)] = &[
    (libc::SYS_openat, "create", Names::Opened),
    (libc::SYS_write, "write", Names::Descriptor(0)),
    (libc::SYS_writev, "write", Names::Descriptor(0)),
    (libc::SYS_pwrite64, "write", Names::Descriptor(0)),
    (libc::SYS_pwritev, "write", Names::Descriptor(0)),
    (libc::SYS_copy_file_range, "write", Names::Descriptor(2)),
    (libc::SYS_fallocate, "allocate", Names::Descriptor(0)),
    (libc::SYS_ftruncate, "truncate", Names::Descriptor(0)),
    (libc::SYS_fsync, "fsync", Names::Descriptor(0)),
    (libc::SYS_fdatasync, "fdatasync", Names::Descriptor(0)),
    (libc::SYS_sync_file_range, "sync_file_range", Names::Descriptor(0)),
    (libc::SYS_fchmod, "chmod", Names::Descriptor(0)),
    (libc::SYS_fchmodat, "chmod", Names::PathAt(0)),
    (libc::SYS_mkdirat, "mkdir", Names::PathAt(0)),
    (libc::SYS_unlinkat, "remove", Names::PathAt(0)),
    (libc::SYS_renameat, "rename", Names::PathAt(2)),
    (libc::SYS_renameat2, "rename", Names::PathAt(2)),
    (libc::SYS_linkat, "link", Names::PathAt(2)),
    (libc::SYS_symlinkat, "link", Names::PathAt(1)),
    (libc::SYS_bind, "bind", Names::SocketAddress),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, "chmod", Names::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, "mkdir", Names::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, "remove", Names::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, "remove", Names::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, "rename", Names::Path(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, "link", Names::Path(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, "link", Names::Path(1)),
];

/// Runs `spawn` on a thread of its own, whose children inherit its filter. `judge` gets each call's name and file.
pub fn trace<T: Send>(judge: impl Fn(&str, &Path) -> Verdict + Send + 'static, spawn: impl FnOnce() -> T + Send) -> T {
    let (hand_over, listener) = mpsc::channel();
    thread::spawn(move || listener.recv().map(|listener| answer_all(&Arc::new(listener), judge)));
    let filtered = move || {
        let listener = filter_this_thread().expect("the sweep needs seccomp's user notification (Linux 5.8)");
        hand_over.send(listener).unwrap();
        spawn()
    };
    thread::scope(|scope| scope.spawn(filtered).join().unwrap())
}

fn filter_this_thread() -> io::Result<OwnedFd> {
    let step = |code: u32, k: u32, skip_if_equal: usize| libc::sock_filter {
        code: code as u16,
        jt: skip_if_equal as u8,
        jf: 0,
        k,
    };
    let mut steps = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (index, (number, ..)) in CALLS.iter().enumerate() {
        steps.push(step(libc::BPF_JMP | libc::BPF_JEQ, *number as u32, CALLS.len() - index));
    }
    steps.extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|action| step(libc::BPF_RET, action, 0)));
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };

    nix::sys::prctl::set_no_new_privs()?;
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: the program outlives the call, which returns a new descriptor.
    unsafe {
        let listener = Errno::result(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
        Ok(OwnedFd::from_raw_fd(listener as i32))
    }
}

fn answer_all(listener: &Arc<OwnedFd>, judge: impl Fn(&str, &Path) -> Verdict) {
    while let Some(call) = next_call(listener) {
        match subject(&call).map_or(Verdict::Pass, |(name, path)| judge(name, &path)) {
            Verdict::Pass => answer(listener, call.id, None),
            Verdict::Kill => _ = signal(call.pid, Signal::SIGKILL),
            Verdict::Fail(error) => {
                let listener = listener.clone();
                thread::spawn(move || {
                    thread::sleep(FAILURE_DELAY);
                    answer(&listener, call.id, Some(error));
                });
            }
        }
    }
}

/// `None` once every filtered thread has ended.
fn next_call(listener: &OwnedFd) -> Option<libc::seccomp_notif> {
    loop {
        let mut ready = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: both structures are plain data of the types that these calls fill, and the second must be zeroed.
        unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            libc::poll(&raw mut ready, 1, -1);
            if ready.revents & libc::POLLHUP != 0 {
                return None;
            }
            // It fails if the caller was killed meanwhile.
            if ready.revents & libc::POLLIN != 0
                && libc::ioctl(ready.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) == 0
            {
                return Some(call);
            }
        }
    }
}

fn answer(listener: &OwnedFd, id: u64, error: Option<Errno>) {
    let mut answer = match error {
        Some(error) => libc::seccomp_notif_resp { id, val: 0, error: -(error as i32), flags: 0 },
        None => libc::seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 },
    };
    // SAFETY: the structure is of the type that this request reads.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
}

/// The call's name and the file that it changes, if it changes one.
fn subject(call: &libc::seccomp_notif) -> Option<(&'static str, PathBuf)> {
    let &(_, name, names) = CALLS.iter().find(|(number, ..)| *number == libc::c_long::from(call.data.nr))?;
    let (process, arguments) = (format!("/proc/{}", call.pid), call.data.args);
    let descriptor = |number: u64| match number as i32 {
        libc::AT_FDCWD => fs::read_link(format!("{process}/cwd")).ok(),
        number => fs::read_link(format!("{process}/fd/{number}")).ok(),
    };
    let text = |address: u64| {
        let mut bytes = [0; libc::PATH_MAX as usize];
        File::open(format!("{process}/mem")).ok()?.read_at(&mut bytes, address).ok()?;
        Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?.to_owned())
    };
    let path_at = |index: usize| Some(descriptor(arguments[index])?.join(text(arguments[index + 1])?));
    let has_flag = |flag: i32| arguments[2] as i32 & flag == flag;
    let path = match names {
        Names::Descriptor(index) => descriptor(arguments[index])?,
        Names::PathAt(index) => path_at(index)?,
        Names::Opened if [libc::O_CREAT, libc::O_TRUNC, libc::O_TMPFILE].into_iter().any(has_flag) => path_at(0)?,
        Names::Opened => return None,
        // The host names its socket through a descriptor of its folder.
        Names::SocketAddress => {
            let path = text(arguments[1] + size_of::<libc::sa_family_t>() as u64)?;
            let (folder, file) = path.strip_prefix("/proc/self/fd/")?.split_once('/')?;
            descriptor(folder.parse().ok()?)?.join(file)
        }
        #[cfg(target_arch = "x86_64")]
        Names::Path(index) => descriptor(libc::AT_FDCWD as u64)?.join(text(arguments[index])?),
    };
    Some((name, path))
}
