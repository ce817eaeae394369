//! Removes a file's tasks from the result folders and the host, and keeps the file from being sent again.
//!
//! What is to be removed is written down first, as a case, and crossed out last. So the same command finishes a
//! removal that was interrupted, or that the host was not there for, although no manifest has the tasks any more.

mod case;
mod host;
mod search;
mod trace;

pub use case::{Case, Task};
pub use host::{AtHost, HostEraser, erase};
pub use search::{Search, Target};
pub use trace::Trace;
