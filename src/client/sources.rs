//! From the paths that a user names to the inputs of a batch. A bad file spoils only itself.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{
    ClientError, Input, Outcome, Oversize, Terms,
    manifest::{FORMAT, Folder, Forgotten, Mark, UnsentEntry},
};
use crate::{
    contract::Failure,
    documents::{self, DocumentError, Encoding},
    ids::Sha256,
};

/// A file of such a name is meant as a document, so one that cannot be read is refused rather than skipped.
const DOCUMENT_EXTENSIONS: &str = "txt md pdf docx doc odt rtf html htm";
/// Content cannot tell a CV in plain text from a list of all candidates or a key, and those must not leave by accident.
const OTHER_EXTENSIONS: &str = "csv tsv json jsonl xml yaml yml toml ini cfg conf env log sql eml mbox vcf ics url \
    key pem crt pub token sh bat ps1 py js ts css svg jpg jpeg png gif";
const KEY_START: &[u8] = b"-----BEGIN ";
/// What file managers and archivers leave in a folder.
const LITTER: [&str; 4] = ["Thumbs.db", "desktop.ini", "__MACOSX", "Icon\r"];

/// A file to read.
pub struct Listed {
    pub path: PathBuf,
    /// Whether the user named the file itself, and not only its folder.
    is_named: bool,
}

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

    fn skipped(path: &Path, cause: impl Into<String>) -> Self {
        Self { outcome: Outcome::Skipped, ..Self::refused(path, cause) }
    }
}

/// Each named file, and the files at any depth of each named folder in name order; each once.
/// Hidden files, Word's lock files, results and the folders in `except` are left out.
pub fn list(paths: &[PathBuf], except: &[&Path]) -> Vec<Result<Listed, Unsent>> {
    let except: Vec<_> = except.iter().map(|path| identity(path)).collect();
    let named: HashSet<_> = paths.iter().map(|path| identity(path)).collect();
    let wanted = |entry: &DirEntry| {
        let is_excepted = || entry.file_type().is_dir() && except.contains(&identity(entry.path()));
        entry.depth() == 0 || !(is_passed_over(&entry.file_name().to_string_lossy()) || is_excepted())
    };
    let found = |path: PathBuf| Ok(Listed { is_named: named.contains(&identity(&path)), path });
    let mut listed = Vec::new();
    for path in paths {
        if !path.is_dir() {
            listed.push(found(path.clone()));
            continue;
        }
        let before = listed.len();
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 => {}
                Ok(entry) if entry.path().is_file() => listed.push(found(entry.into_path())),
                Ok(entry) => {
                    listed.push(Err(Unsent::skipped(entry.path(), "it is no regular file, nor a link to one")))
                }
                Err(error) => listed.push(Err(Unsent::refused(error.path().unwrap_or(path), error.to_string()))),
            }
        }
        if listed.len() == before {
            listed.push(Err(Unsent::refused(path, "the folder holds no file")));
        }
    }
    let mut seen = HashSet::new();
    listed.retain(|file| seen.insert(identity(file.as_ref().map_or_else(|unsent| &unsent.path, |file| &file.path))));
    listed
}

fn is_passed_over(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || LITTER.contains(&name) || Folder::is_own_name(name)
}

/// The same for every way of writing one file's path. A pipe, such as `/dev/fd/63`, keeps the name that it was given.
pub(super) fn identity(path: &Path) -> String {
    path.canonicalize().unwrap_or_else(|_| path.into()).to_string_lossy().into_owned()
}

pub fn read(
    Listed { path, is_named }: Listed,
    terms: &Terms,
    oversize: Oversize,
    encoding: Option<&'static Encoding>,
    forgotten: &Forgotten,
) -> Result<Source, Unsent> {
    let is_meant = is_named || has_extension(&path, DOCUMENT_EXTENSIONS);
    let unreadable = |error: DocumentError| {
        use DocumentError::{Binary, OtherFormat, TooLarge, UnknownEncoding};
        match error {
            Binary | OtherFormat | TooLarge | UnknownEncoding if !is_meant => Unsent::skipped(&path, error.to_string()),
            _ => Unsent::refused(&path, Failure::from(error).to_string()),
        }
    };
    let allow = |mark| match forgotten.has(mark) {
        Ok(false) => Ok(()),
        Ok(true) => {
            Err(Unsent { outcome: Outcome::Forgotten, ..Unsent::refused(&path, ClientError::Forgotten.to_string()) })
        }
        Err(error) => Err(Unsent::refused(&path, format!("{error:#}"))),
    };
    let bytes = documents::load(&path).map_err(unreadable)?;
    let content_sha256 = Sha256::of(&bytes);
    allow(Mark::of_content(content_sha256))?;
    let text = documents::extract(&bytes, encoding).map_err(unreadable)?;
    let looks_like_data = has_extension(&path, OTHER_EXTENSIONS) || bytes.starts_with(KEY_START);
    if !is_meant && looks_like_data && documents::is_plain_text(&bytes) {
        return Err(Unsent::skipped(
            &path,
            "it seems to be data rather than a document; name the file itself to send it",
        ));
    }
    let input = terms.input(&text, oversize).map_err(|failure| Unsent::refused(&path, failure.to_string()))?;
    allow(Mark::of_input(input.commitment()))?;
    Ok(Source { path, content_sha256, encoding, input })
}

fn has_extension(path: &Path, among: &str) -> bool {
    path.extension().is_some_and(|found| among.split(' ').any(|known| found.eq_ignore_ascii_case(known)))
}

/// Notes in the manifest the files that got no task, and drops the notes on those that were taken out of their folder.
pub fn record_unsent(folder: &Folder, unsent: &[Unsent]) -> anyhow::Result<()> {
    let was_taken_out = |path: &Path| !path.exists() && path.parent().is_some_and(Path::exists);
    folder.lock()?.edit(|contents| {
        contents.unsent.retain(|path, _| !was_taken_out(Path::new(path)));
        for Unsent { path, outcome, cause } in unsent.iter().filter(|unsent| unsent.path.is_file()) {
            let (path, cause) = (identity(path), cause.clone());
            if *outcome == Outcome::Forgotten {
                contents.unsent.shift_remove(&path);
                continue;
            }
            contents
                .unsent
                .insert(path.clone(), UnsentEntry { format: FORMAT, task_id: (), path, outcome: *outcome, cause });
        }
    })
}
