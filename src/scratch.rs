//! Folders in the temp folder that outlast their process only until the next one starts.

use std::{
    env,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

const PREFIX: &str = "mbongo-scratch-";
/// A socket's whole path must fit in 108 bytes.
const MAX_PARENT_BYTES: usize = 60;

/// An empty folder that only its owner can enter. It is removed when dropped. The kernel frees its lock when its
/// process dies, which is how the next one knows that it was left behind.
pub struct ScratchDir {
    dir: TempDir,
    _lock: File,
}

impl ScratchDir {
    /// Also removes the folders of processes that were killed.
    pub fn new() -> io::Result<Self> {
        let short_temp_dir = Some(env::temp_dir()).filter(|dir| dir.as_os_str().len() <= MAX_PARENT_BYTES);
        Self::new_in(&short_temp_dir.unwrap_or_else(|| PathBuf::from("/tmp")))
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        loop {
            let private = Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
            // Until it is locked, another process's sweep may take it.
            match File::open(dir.path()).and_then(|lock| lock.lock().map(|()| lock)) {
                Ok(lock) if dir.path().exists() => return Ok(Self { dir, _lock: lock }),
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

fn sweep(parent: &Path) {
    let user = nix::unistd::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_scratch = entry.file_name().to_string_lossy().starts_with(PREFIX);
        let is_ours = is_scratch && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user);
        if is_ours
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_scratch_folders_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = ScratchDir::new_in(parent.path()).unwrap();
        let (abandoned, unrelated) = (parent.path().join("mbongo-scratch-old"), parent.path().join("other"));
        for dir in [&abandoned, &unrelated] {
            fs::create_dir(dir).unwrap();
            fs::write(dir.join("file"), "text").unwrap();
        }
        std::os::unix::fs::symlink(&unrelated, parent.path().join("mbongo-scratch-link")).unwrap();

        let _next = ScratchDir::new_in(parent.path()).unwrap();
        assert!(!abandoned.exists());
        assert!(in_use.path().exists() && unrelated.join("file").exists());
    }
}
