//! A profile's system prompt, evaluated once and reused. Its cache file holds public tokens only and is
//! disposable: whatever is wrong with it, the prompt is evaluated again and the answer is the same.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{
    Fault,
    api::{Api, Request, malformed},
};
use crate::{
    decode::TokenId,
    ids::{self, Hash, blake3_of},
};

/// Each takes about 200 kB a token with `smollm2-1.7b`.
const MAX_FILES: usize = 8;
/// Stands for the input while the template is applied.
const PLACEHOLDER: &str = "\u{f8ff}input\u{f8ff}";

/// The model's chat template around a profile's prompt, with a gap for the input.
pub struct Frame {
    pub prefix: Vec<TokenId>,
    pub suffix: Vec<TokenId>,
}

impl Frame {
    pub async fn new(api: &Api, prompt: &str) -> Result<Self, Fault> {
        let chat = api.apply_template(prompt, PLACEHOLDER).await?;
        let (before, after) = chat.rsplit_once(PLACEHOLDER).ok_or_else(malformed)?;
        let prefix = api.tokenize_template(before, true).await?;
        if prefix.is_empty() {
            return Err(malformed().into());
        }
        Ok(Self { prefix, suffix: api.tokenize_template(after, false).await? })
    }
}

/// The saved prefixes of one runtime, model and set of settings.
pub struct Prefixes {
    /// None if there is nowhere to save them.
    pub dir: Option<PathBuf>,
    pub settings: Hash,
}

impl Prefixes {
    /// Leaves the engine's cache with `prefix`, evaluated on its own, and nothing of any input.
    /// `held` says that the cache already starts with it.
    pub async fn load(&self, api: &Api, prefix: &[TokenId], held: bool, advanced: impl Fn()) -> Result<(), Fault> {
        let key = self.key(prefix);
        if (held || self.restore(api, key).await) && cut_back(api, prefix, &advanced).await? {
            return Ok(());
        }
        api.complete(&Request { prompt: prefix, n_predict: 1, ..Request::default() }, |_| advanced()).await?;
        if let Err(error) = self.save(api, key).await {
            tracing::warn!(%error, "cannot save a system prompt's cache, so it will be evaluated again");
        }
        Ok(())
    }

    pub fn has(&self, prefix: &[TokenId]) -> bool {
        self.dir.as_deref().and_then(|dir| find(dir, self.key(prefix))).is_some()
    }

    fn key(&self, prefix: &[TokenId]) -> Hash {
        let tokens: Vec<u8> = prefix.iter().flat_map(|token| token.to_le_bytes()).collect();
        Hash(blake3_of(&[b"mbongo-worker:prefix:v1", &self.settings.0, &tokens]))
    }

    async fn restore(&self, api: &Api, key: Hash) -> bool {
        let Some(path) = self.dir.as_deref().and_then(|dir| find(dir, key)) else { return false };
        let name = name_for(key, path.clone()).await.unwrap_or_default();
        if path.file_name() != Some(name.as_ref()) {
            tracing::warn!(file = %path.display(), "discarding a damaged prompt cache");
            _ = fs::remove_file(&path);
            return false;
        }
        _ = File::open(&path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
        api.slot("restore", &name).await.is_ok()
    }

    async fn save(&self, api: &Api, key: Hash) -> anyhow::Result<()> {
        let Some(dir) = &self.dir else { return Ok(()) };
        let draft_name = format!("draft-{}", hex::encode(ids::random::<8>()));
        let draft = tempfile::TempPath::try_from_path(dir.join(&draft_name))?;
        api.slot("save", &draft_name).await?;
        let name = name_for(key, draft.to_path_buf()).await?;
        draft.persist(dir.join(name))?;
        Ok(evict(dir)?)
    }
}

/// The engine reuses whatever start a prompt shares with the one before, which would let an earlier input
/// shape the batches of the next. So the cache is overwritten with a token that no input starts with.
/// Returns whether the whole prefix was really there.
async fn cut_back(api: &Api, prefix: &[TokenId], advanced: impl Fn()) -> Result<bool, Fault> {
    let prompt = [prefix, &prefix[..1]].concat();
    let request = Request { prompt: &prompt, n_predict: 1, cache_prompt: true, ..Request::default() };
    Ok(api.complete(&request, |_| advanced()).await?.timings.cache_n == prefix.len() as i64)
}

/// A file is named by its key and the hash of its bytes, so that one rename publishes both.
async fn name_for(key: Hash, file: PathBuf) -> io::Result<String> {
    let hash = move || Ok(format!("{key}-{}.v1", blake3::Hasher::new().update_reader(File::open(file)?)?.finalize()));
    tokio::task::spawn_blocking(hash).await?
}

fn find(dir: &Path, key: Hash) -> Option<PathBuf> {
    let key = key.to_string();
    let mut files = fs::read_dir(dir).ok()?.flatten();
    files.find(|file| file.file_name().to_string_lossy().starts_with(&key)).map(|file| file.path())
}

/// Keeps the files that were used last.
fn evict(dir: &Path) -> io::Result<()> {
    let mut files: Vec<_> = fs::read_dir(dir)?.flatten().collect();
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|metadata| metadata.modified()).ok()));
    // Another host may be evicting the same file.
    files.iter().skip(MAX_FILES).for_each(|file| _ = fs::remove_file(file.path()));
    Ok(())
}
