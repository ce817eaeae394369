//! Names the calls that change a folder, and sets one fault on one of them.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex},
    time::{Duration, Instant},
};

use nix::errno::Errno;
use regex::Regex;

use super::tracer::Verdict;

/// Long enough for the calls that handle the first error to fail too.
pub const FULL_FOR: Duration = Duration::from_millis(200);
/// What differs from run to run in a file's name: ids, log positions, times and the names of temporary files.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9a-fA-F]{8,}|\b[0-9]+$|mbongo-partial-\w+|#.*").unwrap());

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Fault {
    Kill,
    /// ENOSPC, from this call on for [`FULL_FOR`], on every call but those that free space.
    FullDisk,
    /// EIO, on this call alone.
    IoError,
    PowerCut,
}

/// The nth call of its name, such as `fsync data/vault`. Unlike its place among all calls, that hardly depends on
/// how the threads are scheduled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub nth: usize,
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} #{}", self.name, self.nth)
    }
}

#[derive(Default)]
enum Watch {
    #[default]
    Off,
    After(&'static str),
    On,
}

#[derive(Default)]
struct Seen {
    watch: Watch,
    calls: Vec<Call>,
    struck_at: Option<Instant>,
}

pub struct Trap {
    root: PathBuf,
    /// With none, calls are only recorded.
    target: Option<(Fault, Call)>,
    seen: Mutex<Seen>,
}

impl Trap {
    pub fn new(root: &Path, target: Option<(Fault, Call)>) -> Self {
        Self { root: root.to_owned(), target, seen: Mutex::default() }
    }

    pub fn arm(&self) {
        self.seen.lock().unwrap().watch = Watch::On;
    }

    pub fn arm_after(&self, call: &'static str) {
        self.seen.lock().unwrap().watch = Watch::After(call);
    }

    pub fn disarm(&self) {
        self.seen.lock().unwrap().watch = Watch::Off;
    }

    pub fn fault(&self) -> Option<Fault> {
        self.target.as_ref().map(|(fault, _)| *fault)
    }

    pub fn has_struck(&self) -> bool {
        self.seen.lock().unwrap().struck_at.is_some()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.seen.lock().unwrap().calls.clone()
    }

    pub fn judge(&self, system_call: &str, path: &Path) -> Verdict {
        let Ok(path) = path.strip_prefix(&self.root) else { return Verdict::Pass };
        let name = format!("{system_call} /{}", VARIABLE.replace_all(&path.to_string_lossy(), "*"));
        let seen = &mut *self.seen.lock().unwrap();
        if let Some(struck_at) = seen.struck_at {
            let is_full = self.fault() == Some(Fault::FullDisk) && struck_at.elapsed() < FULL_FOR;
            let frees_space = matches!(system_call, "remove" | "truncate");
            return if is_full && !frees_space { Verdict::Fail(Errno::ENOSPC) } else { Verdict::Pass };
        }
        match seen.watch {
            Watch::On => self.count(seen, name),
            Watch::After(awaited) if awaited == name => {
                seen.watch = Watch::On;
                Verdict::Pass
            }
            _ => Verdict::Pass,
        }
    }

    fn count(&self, seen: &mut Seen, name: String) -> Verdict {
        let call = Call { nth: 1 + seen.calls.iter().filter(|earlier| earlier.name == name).count(), name };
        seen.calls.push(call.clone());
        let Some((fault, _)) = self.target.as_ref().filter(|(_, target)| *target == call) else { return Verdict::Pass };
        seen.struck_at = Some(Instant::now());
        match fault {
            Fault::Kill | Fault::PowerCut => Verdict::Kill,
            Fault::FullDisk => Verdict::Fail(Errno::ENOSPC),
            Fault::IoError => Verdict::Fail(Errno::EIO),
        }
    }
}
