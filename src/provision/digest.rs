//! SHA-256 of files, remembered for as long as a file's stamp stays the same.

use std::{
    collections::BTreeMap,
    fs::{File, Metadata},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, UNIX_EPOCH},
};

use sha2::Digest;

use crate::ids::Sha256;

/// Small enough to stay in the CPU's cache between the read and the hash.
const BUFFER_BYTES: usize = 128 << 10;
/// File times advance in ticks, so a write this soon after the last may leave the stamp as it was.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// What `stat` says of some files, with links followed. Any write, swap or removal changes it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stamp(Vec<(PathBuf, Option<FileStamp>)>);

impl Stamp {
    pub(super) fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let stamp = |path: &Path| path.metadata().ok().as_ref().map(FileStamp::from);
        Self(paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct FileStamp {
    id: FileId,
    size_bytes: u64,
    modified: (i64, i64),
    changed: Duration,
}

/// Device and inode.
type FileId = (u64, u64);

impl From<&Metadata> for FileStamp {
    fn from(stat: &Metadata) -> Self {
        Self {
            id: (stat.dev(), stat.ino()),
            size_bytes: stat.len(),
            modified: (stat.mtime(), stat.mtime_nsec()),
            changed: Duration::new(stat.ctime().unsigned_abs(), stat.ctime_nsec() as u32),
        }
    }
}

/// Locked while its file is hashed, so that a second caller waits for the answer.
type Memo = Arc<Mutex<Option<(FileStamp, Sha256)>>>;

static MEMOS: Mutex<BTreeMap<FileId, Memo>> = Mutex::new(BTreeMap::new());

/// Blocks while it hashes.
pub fn of_file(path: &Path) -> io::Result<Sha256> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    let stamp = FileStamp::from(&file.metadata()?);
    let memo = MEMOS.lock().unwrap_or_else(PoisonError::into_inner).entry(stamp.id).or_default().clone();
    let mut memo = memo.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, digest)) = memo.filter(|(known, _)| *known == stamp) {
        return Ok(digest);
    }
    let settled = (UNIX_EPOCH + stamp.changed).elapsed().is_ok_and(|age| age > CLOCK_TICK);
    let digest = hash(&file)?;
    if FileStamp::from(&file.metadata()?) != stamp {
        return Err(io::Error::other("it changed while it was read"));
    }
    *memo = settled.then_some((stamp, digest));
    Ok(digest)
}

fn hash(mut file: &File) -> io::Result<Sha256> {
    let (mut hasher, mut buffer) = (sha2::Sha256::new(), vec![0; BUFFER_BYTES]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(Sha256(hasher.finalize().into())),
            read => hasher.update(&buffer[..read]),
        }
    }
}
