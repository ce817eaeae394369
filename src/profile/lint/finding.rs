//! One thing that is wrong with a profile, and how much it matters.

use std::fmt;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Severity {
    /// Tasks fail whatever their size. No host serves such a profile.
    Fault,
    /// Tasks fail when an answer is long. `profile check` fails, and a host serves it.
    Risk,
    Note,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Finding {
    pub severity: Severity,
    /// The place in an answer, as in `lines[].amount`.
    pub path: String,
    pub problem: String,
    pub remedy: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.path, self.problem, self.remedy)
    }
}
