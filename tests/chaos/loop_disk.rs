//! A small ext4 on a loop device. It can be filled, and its image holds only what has reached the device.

use std::{
    fs::{self, File},
    io::Write,
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::support::eventually;

const DISK_BYTES: u64 = 32 << 20;
/// ext4 would otherwise commit every 5 s: that would hide a missing fsync, and change the image as it is copied.
const MOUNT_OPTIONS: &str = "loop,commit=600,noauto_da_alloc";
const FORMAT_OPTIONS: &str = "-q -b 4096 -m 0 -E lazy_itable_init=0,lazy_journal_init=0";

pub struct LoopDisk {
    folder: TempDir,
}

impl LoopDisk {
    /// Takes root, a loop device and `mkfs.ext4`.
    pub fn new() -> anyhow::Result<Self> {
        let disk = Self { folder: TempDir::new()? };
        File::create(disk.image())?.set_len(DISK_BYTES)?;
        run(Command::new("mkfs.ext4").args(FORMAT_OPTIONS.split(' ')).arg(disk.image()))?;
        fs::create_dir(disk.path())?;
        disk.mount()?;
        Ok(disk)
    }

    /// Says why a test cannot have one, past the harness, which would hide the words of a test that passes.
    pub fn or_skip(what: &str) -> Option<Self> {
        let explain = |error: &anyhow::Error| {
            _ = writeln!(std::io::stderr(), "SKIPPED {what}, for lack of a loop device: {error:#}")
        };
        Self::new().inspect_err(explain).ok()
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("disk")
    }

    /// Goes on from a copy of the image, so all that was not synced is lost. No process may be writing.
    pub fn cut_power(&self) {
        let copy = self.folder.path().join("copy");
        fs::copy(self.image(), &copy).unwrap();
        self.unmount().unwrap();
        fs::rename(copy, self.image()).unwrap();
        self.mount().unwrap();
    }

    /// Waits until no file is open, and mounts the disk afresh. No block is then held that could come free later.
    pub async fn settle(&self) {
        eventually("the disk's files to close", async || run(Command::new("umount").arg(self.path())).ok()).await;
        self.mount().unwrap();
    }

    /// Leaves no free block, until the returned files drop.
    pub fn fill(&self) -> Vec<File> {
        let mut fillers = Vec::new();
        // A long file may be unable to take the last block, since it would need another for its index. A new one can.
        loop {
            // ext4 gives back what was deleted or reserved only when it commits.
            run(Command::new("sync").arg("--file-system").arg(self.path())).unwrap();
            let mut filler = tempfile::tempfile_in(self.path()).unwrap();
            for bytes in [1 << 20, 4 << 10] {
                while filler.write_all(&vec![1; bytes]).is_ok() {}
            }
            if filler.metadata().unwrap().len() == 0 {
                return fillers;
            }
            fillers.push(filler);
        }
    }

    fn image(&self) -> PathBuf {
        self.folder.path().join("image")
    }

    fn mount(&self) -> anyhow::Result<()> {
        run(Command::new("mount").args(["-t", "ext4", "-o", MOUNT_OPTIONS]).arg(self.image()).arg(self.path()))
    }

    /// Lazily, since a child that another test is starting holds our open files until its exec.
    fn unmount(&self) -> anyhow::Result<()> {
        run(Command::new("umount").arg("--lazy").arg(self.path()))
    }
}

impl Drop for LoopDisk {
    fn drop(&mut self) {
        _ = self.unmount();
    }
}

fn run(command: &mut Command) -> anyhow::Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

#[test]
#[ignore = "needs root and a loop device"]
fn a_power_cut_loses_what_was_not_synced_and_nothing_else() {
    let Some(disk) = LoopDisk::or_skip("the test of a power cut") else { return };
    let [synced, unsynced] = ["synced", "unsynced"].map(|name| disk.path().join(name));
    for path in [&unsynced, &synced] {
        fs::write(path, "text").unwrap();
    }
    File::open(&synced).unwrap().sync_all().unwrap();
    disk.cut_power();
    assert_eq!([synced, unsynced].map(|path| fs::read_to_string(path).unwrap_or_default()), ["text", ""]);
}
