//! A core dump would put clients' text and our keys on disk, or hand them to a crash reporter.

use std::{fs, io};

use nix::sys::{
    prctl,
    resource::{Resource, getrlimit, setrlimit},
};

/// The one limit under which the kernel neither writes a core file nor pipes a dump to a handler.
const NO_DUMP_AT_ALL: u64 = 1;

/// Covers this process and every one that it starts from here on.
pub fn forbid() -> io::Result<()> {
    // A handler behind a socket gets a dump under any limit. With this filter the dump holds no memory. A kernel
    // built without core dumps has no such file.
    _ = fs::write("/proc/self/coredump_filter", "0");
    if limit()? < NO_DUMP_AT_ALL {
        // A hard limit of 0 cannot be raised. This takes its place, though it ends at an exec.
        prctl::set_dumpable(false)?;
    }
    Ok(())
}

/// Sets the lowest safe limit that the hard limit allows, and returns it. Safe between fork and exec.
pub fn limit() -> nix::Result<u64> {
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_CORE)?;
    let limit = hard_limit.min(NO_DUMP_AT_ALL);
    setrlimit(Resource::RLIMIT_CORE, limit, limit)?;
    Ok(limit)
}
