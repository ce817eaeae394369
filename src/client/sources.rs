//! From the paths that a user names to the inputs of a batch. A bad file spoils only itself.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{Input, Outcome, Oversize, Terms};
use crate::{
    contract::Failure,
    documents::{self, DocumentError, Encoding},
    ids::Sha256,
};

/// A folder may hold anything, and only these are taken for documents.
const EXTENSIONS: [&str; 9] = ["txt", "md", "pdf", "docx", "doc", "odt", "rtf", "html", "htm"];

pub struct Source {
    /// As the user would write it.
    pub path: PathBuf,
    pub content_sha256: Sha256,
    /// What the user named for text that is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    pub input: Input,
}

/// A file for which nothing is sent.
pub struct Unsent {
    pub path: PathBuf,
    pub outcome: Outcome,
    pub cause: String,
}

impl Unsent {
    fn refused(path: &Path, cause: impl Into<String>) -> Self {
        Self { path: path.into(), outcome: Outcome::InputRefused, cause: cause.into() }
    }
}

/// Each named file, and the files at any depth of each named folder in name order; each once.
/// Hidden files, Word's lock files and the folder `except` are left out.
pub fn list(paths: &[PathBuf], except: &Path) -> Vec<Result<PathBuf, Unsent>> {
    let except = except.canonicalize().ok();
    let wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let ours = || entry.file_type().is_dir() && entry.path().canonicalize().ok() == except;
        entry.depth() == 0 || !(name.starts_with('.') || name.starts_with("~$") || ours())
    };
    let mut listed = Vec::new();
    for path in paths {
        if !path.is_dir() {
            listed.push(Ok(path.clone()));
            continue;
        }
        let before = listed.len();
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => listed.push(document_at(entry.into_path())),
                Err(error) => listed.push(Err(Unsent::refused(error.path().unwrap_or(path), error.to_string()))),
            }
        }
        if !listed[before..].iter().any(Result::is_ok) {
            listed.push(Err(Unsent::refused(path, format!("the folder holds no {}", known_kinds()))));
        }
    }
    let mut seen = HashSet::new();
    listed.retain(|file| seen.insert(identity(file.as_ref().unwrap_or_else(|unsent| &unsent.path))));
    listed
}

fn document_at(path: PathBuf) -> Result<PathBuf, Unsent> {
    let known = path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    if known && path.is_file() {
        return Ok(path);
    }
    Err(Unsent { path, outcome: Outcome::Skipped, cause: format!("it is not a {}", known_kinds()) })
}

fn known_kinds() -> String {
    let [others @ .., last] = EXTENSIONS;
    format!(".{} or .{last} file", others.join(", ."))
}

/// The same for every way of writing one file's path.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

pub fn read(
    path: PathBuf,
    terms: &Terms,
    oversize: Oversize,
    encoding: Option<&'static Encoding>,
) -> Result<Source, Unsent> {
    let unreadable = |error: DocumentError| Unsent::refused(&path, Failure::from(error).to_string());
    let bytes = documents::load(&path).map_err(unreadable)?;
    let text = documents::extract(&bytes, encoding).map_err(unreadable)?;
    let input = terms.input(&text, oversize).map_err(|failure| Unsent::refused(&path, failure.to_string()))?;
    Ok(Source { path, content_sha256: Sha256::of(&bytes), encoding, input })
}
