//! The gateway's folder, with one sealed file for each request.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};

use super::record::Record;
use crate::{blocking::blocking, files, ids::Hash, vault::SealKey};

/// The folder's name gives the format of its records, so that no release misreads another's.
const RECORDS: &str = "requests-1";
const SEAL_KEY: &str = "seal.key";

pub struct Store {
    records: PathBuf,
    secret: [u8; 32],
    seal: SealKey,
    _lock: Option<File>,
}

impl Store {
    /// Fails while another gateway has the folder.
    pub fn open(folder: &Path) -> anyhow::Result<Arc<Self>> {
        let records = folder.join(RECORDS);
        let made = files::private_dir(folder).and_then(|()| files::private_dir(&records));
        let lock =
            made.and_then(|()| File::open(folder)).with_context(|| format!("cannot use {}", folder.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another gateway is using {}", folder.display()),
            locked => locked.with_context(|| format!("cannot lock {}", folder.display()))?,
        }
        files::sweep_staged(folder);
        files::sweep_staged(&records);
        let secret = files::read_or_create_key(&folder.join(SEAL_KEY))?;
        Ok(Arc::new(Self { records, secret, seal: SealKey::new(secret), _lock: Some(lock) }))
    }

    /// The store of a gateway that may be running. `None` if there is none.
    pub fn visit(folder: &Path) -> anyhow::Result<Option<Self>> {
        let (records, key) = (folder.join(RECORDS), folder.join(SEAL_KEY));
        let exists = |path: &Path| path.try_exists().with_context(|| format!("cannot look for {}", path.display()));
        if !exists(&records)? || !exists(&key)? {
            return Ok(None);
        }
        let secret = files::read_key(&key)?;
        Ok(Some(Self { records, secret, seal: SealKey::new(secret), _lock: None }))
    }

    /// With them goes whatever a killed gateway left half-written.
    pub fn remove_all(&self, ids: impl Iterator<Item = Hash>) -> io::Result<()> {
        files::sweep_staged(&self.records);
        for id in ids {
            files::if_present(fs::remove_file(self.path(id)))?;
        }
        files::sync_dir(&self.records)
    }

    /// The id of the request that has this idempotency key. It does not give the key away, which may name a person.
    pub fn id_for(&self, key: &[u8]) -> Hash {
        let id_key = blake3::derive_key("mbongo-worker gateway request id v1", &self.secret);
        Hash(blake3::keyed_hash(&id_key, key).into())
    }

    /// Hands over each record. A file that is none, as a power cut can leave, is removed once it is older than `keep`.
    pub fn load(&self, keep: Duration, mut found: impl FnMut(Hash, Record)) -> io::Result<()> {
        for entry in fs::read_dir(&self.records)? {
            let entry = entry?;
            let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
            match self.read(id) {
                Ok(record) => found(id, record),
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    tracing::warn!(request = %id, "passing over a record: {error}");
                    if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > keep) {
                        fs::remove_file(entry.path())?;
                    }
                }
                // Another process has removed it meanwhile.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn read(&self, id: Hash) -> io::Result<Record> {
        let invalid = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
        let opened = self.seal.open(&id.to_string(), &fs::read(self.path(id))?);
        let json = opened.map_err(|error| invalid(error.to_string()))?;
        // The parser's own message may quote the text.
        serde_json::from_slice(&json).map_err(|_| invalid("not a request".into()))
    }

    fn sealed(&self, id: Hash, record: &Record) -> io::Result<Vec<u8>> {
        Ok(self.seal.seal(&id.to_string(), &serde_json::to_vec(record)?))
    }

    fn path(&self, id: Hash) -> PathBuf {
        self.records.join(id.to_string())
    }
}

/// The file of one request.
pub struct RecordFile {
    store: Arc<Store>,
    id: Hash,
    is_synced: bool,
    /// Its name may belong to a later request with the same key.
    is_removed: bool,
}

impl RecordFile {
    pub fn new(store: Arc<Store>, id: Hash) -> Self {
        Self { store, id, is_synced: false, is_removed: false }
    }

    /// The record outlives this process, and a power cut only after [`Self::sync`].
    pub async fn create(&mut self, record: Record) -> io::Result<()> {
        self.on_disk(move |store, id| {
            let mut file = files::stage_in(&store.records)?;
            file.write_all(&store.sealed(id, &record)?)?;
            file.persist(store.path(id))?;
            Ok(())
        })
        .await
    }

    pub async fn sync(&mut self) -> io::Result<()> {
        if !self.is_synced {
            let sync = |store: &Store, id| {
                File::open(store.path(id))?.sync_all()?;
                files::sync_dir(&store.records)
            };
            self.on_disk(sync).await?;
            self.is_synced = true;
        }
        Ok(())
    }

    /// After a power cut the file holds the old record or the new.
    pub async fn replace(&mut self, record: Record) -> io::Result<()> {
        self.on_disk(move |store, id| files::write_atomic(&store.path(id), &store.sealed(id, &record)?)).await?;
        self.is_synced = true;
        Ok(())
    }

    pub async fn read(&self) -> io::Result<Record> {
        self.on_disk(Store::read).await
    }

    pub async fn remove(&mut self) -> io::Result<()> {
        files::if_present(self.on_disk(|store, id| fs::remove_file(store.path(id))).await)?;
        self.is_removed = true;
        Ok(())
    }

    pub fn is_removed(&self) -> bool {
        self.is_removed
    }

    /// Whether it is gone, which may be the work of `forget`.
    pub async fn is_missing(&self) -> io::Result<bool> {
        Ok(files::if_present(self.on_disk(|store, id| fs::metadata(store.path(id))).await)?.is_none())
    }

    /// A file that was removed is not found.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, Hash) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        if self.is_removed {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (store, id) = (self.store.clone(), self.id);
        blocking(move || work(&store, id)).await
    }
}
