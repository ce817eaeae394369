//! Spent nonces, in memory and in files that outlive the process: one file of 8-byte fingerprints
//! for each half minute. Nothing is synced. Where the files may have gaps, after a failed write or
//! a reboot, the next process instead refuses every request signed before the gap's end.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use super::refusal::require;
use crate::{
    files,
    ids::blake3_of,
    protocol::{CLOCK_SKEW_S, Credentials, ErrorCode},
};

/// A file is a run of 8-byte words, and this is the first.
const FORMAT: [u8; 8] = *b"replay1\n";
/// Holds the least timestamp that the next process may accept. It is overwritten in place, which
/// a full disk allows.
const FLOOR_FILE: &str = "floor";
const KEEP_S: u64 = 2 * CLOCK_SKEW_S;
const SPAN_S: u64 = 30;
/// More than the default overall rate admits while a nonce is kept.
const CAPACITY: usize = 1_000_000;

pub struct Replays {
    dir: PathBuf,
    /// By the time at which the span began, which also names its file.
    spans: BTreeMap<u64, Span>,
    floor_s: u64,
    next_floor_s: u64,
    floor_file: File,
}

#[derive(Default)]
struct Span {
    spent: BTreeSet<u64>,
    file: Option<File>,
    written_words: u64,
}

impl Replays {
    pub fn open(dir: &Path, now_s: u64) -> io::Result<Self> {
        files::private_dir(dir)?;
        files::sweep_staged(dir);
        let floor_path = dir.join(FLOOR_FILE);
        if !floor_path.exists() {
            files::write_atomic(&floor_path, &[FORMAT, [0; 8]].concat())?;
        }
        let booted_s = sysinfo::System::uptime().map_or(0, |uptime_s| now_s.saturating_sub(uptime_s));
        let floor_s = read_words(&floor_path)?.into_iter().fold(booted_s, u64::max);

        let mut spans = BTreeMap::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            if let Ok(start_s) = entry.file_name().to_string_lossy().parse() {
                let words = read_words(&entry.path())?;
                let written_words = words.len() as u64;
                spans.insert(start_s, Span { spent: words.into_iter().collect(), file: None, written_words });
            }
        }
        let floor_file = File::options().write(true).open(floor_path)?;
        let mut replays = Self { dir: dir.to_owned(), spans, floor_s, next_floor_s: floor_s, floor_file };
        replays.forget_old(now_s);
        Ok(replays)
    }

    pub fn check(&self, credentials: &Credentials) -> Result<(), ErrorCode> {
        let (fingerprint, spent) = (fingerprint(credentials), || self.spans.values().map(|span| &span.spent));
        require(!spent().any(|spent| spent.contains(&fingerprint)), ErrorCode::AuthReplayed)?;
        require(credentials.timestamp_s >= self.floor_s, ErrorCode::AuthStale)?;
        require(spent().map(BTreeSet::len).sum::<usize>() < CAPACITY, ErrorCode::AuthReplayStoreFull)
    }

    /// Never fails, so that clients can still read from a host whose disk is full.
    pub fn spend(&mut self, credentials: &Credentials, now_s: u64) {
        let start_s = now_s - now_s % SPAN_S;
        let path = self.dir.join(start_s.to_string());
        if let Err(error) = self.spans.entry(start_s).or_default().add(fingerprint(credentials), &path)
            && credentials.timestamp_s >= self.next_floor_s
        {
            self.next_floor_s = credentials.timestamp_s + 1;
            match self.floor_file.write_all_at(&self.next_floor_s.to_le_bytes(), FORMAT.len() as u64) {
                Ok(()) => tracing::debug!(%error, "a spent nonce is kept in memory only"),
                Err(error) => tracing::warn!(%error, "spent nonces cannot be recorded"),
            }
        }
    }

    pub fn forget_old(&mut self, now_s: u64) {
        // A floor further ahead was set under a clock that has since been put back.
        let highest_floor_s = now_s + CLOCK_SKEW_S + 1;
        self.floor_s = self.floor_s.min(highest_floor_s);
        self.next_floor_s = self.next_floor_s.min(highest_floor_s);
        let kept = self.spans.split_off(&now_s.saturating_sub(KEEP_S + SPAN_S - 1));
        for start_s in std::mem::replace(&mut self.spans, kept).into_keys() {
            // A file that stays is tried again at the next start.
            let _ = fs::remove_file(self.dir.join(start_s.to_string()));
        }
    }
}

impl Span {
    fn add(&mut self, fingerprint: u64, path: &Path) -> io::Result<()> {
        self.spent.insert(fingerprint);
        let file = match &mut self.file {
            Some(file) => file,
            slot => {
                let file = File::options().write(true).create(true).truncate(false).open(path)?;
                file.write_all_at(&FORMAT, 0)?;
                slot.insert(file)
            }
        };
        file.write_all_at(&fingerprint.to_le_bytes(), (1 + self.written_words) * 8)?;
        self.written_words += 1;
        Ok(())
    }
}

/// In a full store, a fresh nonce is mistaken for a spent one about once in 10^13 requests.
fn fingerprint(credentials: &Credentials) -> u64 {
    u64::from_le_bytes(blake3_of(&[&credentials.address.0, &credentials.nonce]).as_chunks().0[0])
}

fn read_words(path: &Path) -> io::Result<Vec<u64>> {
    match fs::read(path)?.as_chunks().0 {
        // What a full disk or a power cut leaves of a new file.
        [] | [[0, 0, 0, 0, 0, 0, 0, 0], ..] => Ok(Vec::new()),
        [FORMAT, words @ ..] => Ok(words.iter().copied().map(u64::from_le_bytes).collect()),
        _ => Err(io::Error::new(
            ErrorKind::InvalidData,
            "it is damaged or of a newer version; delete it once the host has been down for four minutes",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{chain::Signature, ids::Address};

    const NOW_S: u64 = 1_800_000_029;

    fn signed(nonce: u8, timestamp_s: u64) -> Credentials {
        Credentials { address: Address([1; 32]), timestamp_s, nonce: [nonce; 16], signature: Signature::ZERO }
    }

    #[test]
    fn a_nonce_stays_spent_for_its_whole_window_across_restarts_and_then_leaves_the_disk() {
        let dir = tempfile::tempdir().unwrap();
        for nonce in [1, 2] {
            Replays::open(dir.path(), NOW_S).unwrap().spend(&signed(nonce, NOW_S), NOW_S);
        }
        let later_s = NOW_S + KEEP_S;
        let mut replays = Replays::open(dir.path(), later_s).unwrap();
        let spent = Err(ErrorCode::AuthReplayed);
        assert_eq!([1, 2, 3].map(|nonce| replays.check(&signed(nonce, later_s))), [spent, spent, Ok(())]);
        replays.forget_old(later_s + 1);
        assert_eq!(replays.check(&signed(1, later_s)), Ok(()));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_request_that_could_not_be_recorded_is_still_refused_after_a_restart() {
        let dir = tempfile::tempdir().unwrap();
        let mut replays = Replays::open(dir.path(), NOW_S).unwrap();
        let obstacle = dir.path().join((NOW_S - NOW_S % SPAN_S).to_string());
        fs::create_dir(&obstacle).unwrap();
        replays.spend(&signed(1, NOW_S), NOW_S);
        assert_eq!([1, 2].map(|nonce| replays.check(&signed(nonce, NOW_S))), [Err(ErrorCode::AuthReplayed), Ok(())]);

        fs::remove_dir(obstacle).unwrap();
        let replays = Replays::open(dir.path(), NOW_S).unwrap();
        assert_eq!(replays.check(&signed(1, NOW_S)), Err(ErrorCode::AuthStale));
        assert_eq!(replays.check(&signed(2, NOW_S + 1)), Ok(()));
    }

    #[test]
    fn a_clock_that_was_years_ahead_at_the_start_shuts_nobody_out_for_long() {
        let dir = tempfile::tempdir().unwrap();
        let mut replays = Replays::open(dir.path(), 2 * NOW_S).unwrap();
        replays.forget_old(NOW_S);
        assert_eq!(replays.check(&signed(1, NOW_S + CLOCK_SKEW_S + 1)), Ok(()));
    }

    #[test]
    fn a_torn_file_is_read_as_far_as_it_goes_and_a_foreign_one_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let whole = [FORMAT, 7u64.to_le_bytes(), 8u64.to_le_bytes()].concat();
        for length in 0..=whole.len() {
            fs::write(&file, &whole[..length]).unwrap();
            assert_eq!(read_words(file.path()).unwrap(), [7, 8][..(length / 8).saturating_sub(1)]);
        }
        fs::write(&file, "replay2\n").unwrap();
        assert_eq!(read_words(file.path()).unwrap_err().kind(), ErrorKind::InvalidData);
    }
}
