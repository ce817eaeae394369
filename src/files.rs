//! Private folders, durable writes and key files.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use crate::ids;

/// Begins the name of a file that is still being written.
const STAGED_PREFIX: &str = ".mbongo-partial-";

/// Makes `path` a folder that only its owner can enter, whether or not it existed.
pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    sync_dir(parent(path))
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Replaces `path` with a 0600 file. After a crash it holds the old bytes or the new, whole.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged(path, bytes)?.persist(path)?;
    sync_dir(parent(path))
}

fn staged(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file = stage_in(parent(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// A 0600 file that is removed unless it is given its name. It is locked for as long as its writer lives.
pub fn stage_in(dir: &Path) -> io::Result<NamedTempFile> {
    loop {
        let file = tempfile::Builder::new().prefix(STAGED_PREFIX).tempfile_in(dir)?;
        // On a file system without locks, nothing is swept either.
        _ = file.as_file().lock();
        // Until it was locked, a sweep could take it.
        if file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Removes the staged files of writers that were killed. One that stays is tried again the next time.
pub fn sweep_staged(dir: &Path) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGED_PREFIX)
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// As [`sweep_staged`], in the folder that holds `path`.
pub fn sweep_staged_beside(path: &Path) {
    sweep_staged(parent(path));
}

/// `None` for a file that is not there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Reads a file that must be readable by its owner alone.
pub fn read_secret(path: &Path) -> anyhow::Result<String> {
    let shown = path.display();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read the key file {shown}"))?;
    let mode = fs::metadata(path)?.permissions().mode();
    ensure!(mode & 0o077 == 0, "other users can open the key file {shown}; run: chmod 600 {shown}");
    Ok(text)
}

/// Reads a key file: 64 hex digits.
pub fn read_key(path: &Path) -> anyhow::Result<[u8; 32]> {
    let text = read_secret(path)?;
    ids::parse_hex32(text.trim_start_matches('\u{feff}').trim())
        .with_context(|| format!("{} is no key file", path.display()))
}

/// Reads a key file, after making it if there is none. An existing key is never replaced.
pub fn read_or_create_key(path: &Path) -> anyhow::Result<[u8; 32]> {
    if !path.exists() {
        let text = format!("{}\n", hex::encode(ids::random::<32>()));
        let created = staged(path, text.as_bytes()).and_then(|file| Ok(file.persist_noclobber(path)?));
        match created {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            other => other
                .and_then(|_| sync_dir(parent(path)))
                .with_context(|| format!("cannot write the key file {}", path.display()))?,
        }
    }
    read_key(path)
}
