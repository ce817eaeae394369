//! The files that make up a llama.cpp build. `llama-server` itself may be a small stub, so its digest
//! alone says little about what runs.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use walkdir::{DirEntry, WalkDir};

use super::digest;
use crate::ids::Sha256;

const OWN_PREFIXES: [&str; 3] = ["libggml", "libllama", "libmtmd"];
/// Where, below a library folder, glibc prefers tuned copies and distributions keep ggml's backends.
const SUBFOLDER_PREFIXES: [&str; 4] = ["glibc-hwcaps", "x86-64-v", "ggml", "backends"];

/// An executable and the folders from which it takes llama.cpp's libraries.
#[derive(Debug, Clone)]
pub struct Build {
    pub server: PathBuf,
    folders: BTreeSet<PathBuf>,
}

impl Build {
    /// Asks the loader, which runs none of the build's code. Blocks.
    pub fn locate(server: &Path) -> io::Result<Self> {
        let executable = server.canonicalize()?;
        // `ldd` lists nothing for a static executable, which is the right answer.
        let listing = Command::new("ldd").arg(&executable).env_clear().current_dir("/").stdin(Stdio::null()).output();
        let listing = listing.map_err(|error| io::Error::other(format!("cannot run ldd: {error}")))?.stdout;
        let listing = String::from_utf8_lossy(&listing);
        let linked =
            listing.lines().filter_map(|line| Some(Path::new(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
        // ggml looks beside the executable for the backends that it opens by itself.
        let folders = linked.filter(|path| is_own(path)).chain([&*executable]).filter_map(Path::parent);
        Ok(Self { server: server.to_owned(), folders: folders.map(Path::canonicalize).collect::<Result<_, _>>()? })
    }

    /// The executable, then every llama.cpp library now in those folders, under each of its names.
    pub fn files(&self) -> Vec<PathBuf> {
        let searched = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_type().is_dir() || has_prefix(entry.path(), &SUBFOLDER_PREFIXES)
        };
        let entries =
            self.folders.iter().flat_map(|folder| WalkDir::new(folder).max_depth(3).into_iter().filter_entry(searched));
        let paths = entries.flatten().map(DirEntry::into_path);
        let libraries: BTreeSet<_> = paths.filter(|path| is_own(path) && path.is_file()).collect();
        [self.server.clone()].into_iter().chain(libraries).collect()
    }

    /// The SHA-256 of the executable's digest and each library's name and digest, wherever the build lies. Blocks.
    pub fn digest(&self) -> io::Result<Sha256> {
        let mut lines = BTreeSet::new();
        for path in self.files() {
            let name = if path == self.server { "llama-server".into() } else { file_name(&path) };
            lines.insert(format!("{name} {}\n", digest::of_file(&path)?));
        }
        Ok(Sha256::of(String::from_iter(lines).as_bytes()))
    }
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn has_prefix(path: &Path, prefixes: &[&str]) -> bool {
    let name = file_name(path);
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn is_own(path: &Path) -> bool {
    has_prefix(path, &OWN_PREFIXES) && file_name(path).contains(".so")
}
