//! Reading a database that may be damaged or in use, without changing it. sled writes as it opens, and cuts its log
//! short at the first damage, so it gets a copy. What it then lacks may still lie in the files' bytes.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{
    SledStore,
    folder::{BLOBS, LOG, SEGMENT_BYTES, lock_file, witnessed_in},
};

/// The least that a disk loses at once.
const PAGE_BYTES: usize = 4096;

pub struct Remains(pub PathBuf);

impl Remains {
    /// Opens a copy that is made at `copy`. Also says whether it holds every write that was acknowledged.
    pub fn open_copy(&self, copy: &Path) -> io::Result<(SledStore, bool)> {
        let witnessed = File::open(lock_file(&self.0)).and_then(|lock| witnessed_in(&lock)).unwrap_or(0);
        for entry in WalkDir::new(&self.0) {
            let entry = entry?;
            let target = copy.join(entry.path().strip_prefix(&self.0).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                fs::create_dir_all(target)?;
            } else {
                io::copy(&mut File::open(entry.path())?, &mut File::create(target)?)?;
            }
        }
        let store = SledStore::open(copy.to_owned())?;
        let commits = store.read(|open| Ok(open.commits))?;
        Ok((store, witnessed > 0 && commits >= witnessed))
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

/// A page that the disk cannot read stays zero.
fn segment(log: &File, start: u64, log_bytes: u64) -> Vec<u8> {
    let mut bytes = vec![0; SEGMENT_BYTES.min(log_bytes - start) as usize];
    for (page, offset) in bytes.chunks_mut(PAGE_BYTES).zip((start..).step_by(PAGE_BYTES)) {
        _ = log.read_exact_at(page, offset);
    }
    bytes
}
