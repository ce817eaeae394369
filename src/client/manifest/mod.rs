//! A client's folder: the manifest of its files and tasks, their results, and the job specs to check those by.

mod entry;
mod file;
mod folder;
mod forgotten;

pub use entry::{Entry, FORMAT, UnsentEntry};
pub use file::{Contents, Manifest};
pub use folder::Folder;
pub use forgotten::{Forgotten, Mark};
