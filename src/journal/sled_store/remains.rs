//! Reading a database that may be damaged or in use, without changing it. sled writes as it opens, and cuts its log
//! short at the first damage, so it gets a copy. What it then lacks may still lie in the files' bytes.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use nix::errno::Errno;
use walkdir::WalkDir;

use super::{
    SledStore,
    folder::{BLOBS, Folder, LOG, SEGMENT_BYTES, lock_file, witnessed_in},
};

/// The least that a disk loses at once.
const PAGE_BYTES: usize = 4096;

pub struct Remains(pub PathBuf);

impl Remains {
    /// Opens a copy that is made at `copy`, and says whether it holds every write that was acknowledged. `None` if the
    /// database is too damaged for that. An error, such as a lack of room or of permission, says nothing of damage.
    pub fn open_copy(&self, copy: &Path) -> io::Result<Option<(SledStore, bool)>> {
        let witnessed = File::open(lock_file(&self.0)).and_then(|lock| witnessed_in(&lock));
        let witnessed = unless_lost(witnessed)?.unwrap_or(0);
        if unless_lost(self.copy_to(copy))?.is_none() || !copy.join(LOG).exists() {
            return Ok(None);
        }
        // sled's own errors do not always tell a full disk from damage.
        Folder::lock(copy.to_owned())?.try_writing()?;
        let opened = SledStore::open(copy.to_owned()).and_then(|store| {
            let commits = store.read(|open| Ok(open.commits))?;
            Ok((store, witnessed > 0 && commits >= witnessed))
        });
        match opened {
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Err(error),
            opened => Ok(opened.ok()),
        }
    }

    fn copy_to(&self, copy: &Path) -> io::Result<()> {
        for entry in WalkDir::new(&self.0) {
            let entry = entry.map_err(|error| error.into_io_error().unwrap_or_else(|| Errno::ELOOP.into()))?;
            let target = copy.join(entry.path().strip_prefix(&self.0).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                fs::create_dir_all(target)?;
            } else {
                io::copy(&mut File::open(entry.path())?, &mut File::create(target)?)?;
            }
        }
        Ok(())
    }

    /// The segments of the log, and the side files. sled does not compress, and no value lies across two of them.
    pub fn pieces(&self) -> impl Iterator<Item = Vec<u8>> {
        let segments = File::open(self.0.join(LOG)).into_iter().flat_map(|log| {
            let log_bytes = log.metadata().map_or(0, |file| file.len());
            (0..log_bytes).step_by(SEGMENT_BYTES as usize).map(move |start| segment(&log, start, log_bytes))
        });
        let side_files = fs::read_dir(self.0.join(BLOBS)).into_iter().flatten().flatten();
        segments.chain(side_files.filter_map(|entry| fs::read(entry.path()).ok()))
    }
}

/// `None` if a file is gone, or its disk or file system cannot give it back.
fn unless_lost<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    let errno = read.as_ref().err().and_then(io::Error::raw_os_error).map(Errno::from_raw);
    let is_lost = matches!(errno, Some(Errno::ENOENT | Errno::EIO | Errno::EUCLEAN | Errno::EBADMSG));
    if is_lost { Ok(None) } else { read.map(Some) }
}

/// A page that the disk cannot read stays zero.
fn segment(log: &File, start: u64, log_bytes: u64) -> Vec<u8> {
    let mut bytes = vec![0; SEGMENT_BYTES.min(log_bytes - start) as usize];
    for (page, offset) in bytes.chunks_mut(PAGE_BYTES).zip((start..).step_by(PAGE_BYTES)) {
        _ = log.read_exact_at(page, offset);
    }
    bytes
}
