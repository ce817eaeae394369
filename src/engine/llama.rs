//! A runtime, a model and the profiles that they serve, with the flags for their process.

use std::{
    collections::HashMap,
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use tokio::process::Command;

use super::{Preset, cores, prefix::Prefixes, server};
use crate::{
    contract::{Code, Failure},
    files,
    ids::{Hash, blake3_of},
    profile::{
        Profile,
        schema::{Schema, SchemaError},
    },
    provision::{Provisioner, Setup},
};

/// What Mbongo's worker gives the engine, and so what its profiles were measured with.
pub const MAX_CONTEXT_TOKENS: usize = 8192;
const TEMPLATE_TOKENS: usize = 256;
const PREFIXES: &str = "prefixes";

/// Everything that we depend on is stated, since the engine also reads a system-wide config file.
/// One slot and no cache in RAM keep clients apart. Prefill reports progress once a batch.
const FLAGS: &str = "--parallel 1 --cache-ram 0 --ctx-checkpoints 0 --no-context-shift --fit off --n-gpu-layers 0 \
    --batch-size 128 --ubatch-size 128 --no-webui --no-slots --offline --no-warmup --jinja \
    --threads-http 2 --log-verbosity 1";

/// Weights that are repacked for the CPU would be resident twice if the file were mapped, too. Builds name
/// that flag differently and refuse the other name, whereas they ignore a variable that they do not know.
const VARIABLES: [(&str, &str); 3] =
    [("LLAMA_ARG_MMAP", "false"), ("LLAMA_ARG_LOAD_MODE", "none"), ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")];

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// For each process. The default is its share of the performance cores that the host may use.
    pub threads: Option<NonZeroUsize>,
    /// How many processes share the cores, if more than one.
    pub side_by_side: usize,
    /// In place of the one that `tune` chose.
    pub preset: Option<Preset>,
    /// Where tunings and saved prompts go. The default is the user's cache folder.
    pub cache: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Llama(Arc<LlamaState>);

struct LlamaState {
    setup: Setup,
    threads: usize,
    cache: Option<PathBuf>,
    preset: OnceLock<Preset>,
    /// By the schema's text. None for one without a policy.
    schemas: Mutex<HashMap<Arc<str>, Option<Arc<Schema>>>>,
}

/// The context that a profile gets, unless the model was trained for less. A token has at least one byte,
/// and the model sees more of the answer than is delivered.
pub fn context_tokens(profile: &Profile) -> usize {
    let spec = &profile.job.spec;
    let variable = (spec.limits.max_input_bytes + 2 * spec.generation.max_tokens) as usize;
    (TEMPLATE_TOKENS + profile.prompt.len() + variable).next_multiple_of(256).min(MAX_CONTEXT_TOKENS)
}

impl Llama {
    pub fn new(setup: Setup, options: Options) -> Self {
        let cores = cores::usable();
        let preset = options.preset.map_or_else(OnceLock::new, OnceLock::from);
        let threads = options.threads.map_or((cores / options.side_by_side.max(1)).max(1), NonZeroUsize::get);
        let cache = options.cache.or_else(|| Some(Provisioner::for_user(None).ok()?.cache));
        Self(Arc::new(LlamaState { setup, threads, cache, preset, schemas: Mutex::default() }))
    }

    pub fn check_policies(&self, profiles: &[Profile]) -> Result<(), Failure> {
        profiles.iter().try_for_each(|profile| self.schema(profile).map(drop))
    }

    /// The same runtime, model and settings, for other profiles.
    pub(super) fn serving(&self, profiles: &[Profile]) -> Self {
        let LlamaState { setup, threads, cache, preset, .. } = &*self.0;
        let setup = Setup { runtime: setup.runtime.clone(), model: setup.model.clone(), profiles: profiles.to_vec() };
        let (threads, cache, preset) = (*threads, cache.clone(), preset.clone());
        Self(Arc::new(LlamaState { setup, threads, cache, preset, schemas: Mutex::default() }))
    }

    pub fn setup(&self) -> &Setup {
        &self.0.setup
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.0.setup.profiles
    }

    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Empty until a preset is given or settled.
    pub(super) fn chosen_preset(&self) -> &OnceLock<Preset> {
        &self.0.preset
    }

    pub(super) fn session_command(&self, preset: Preset) -> Command {
        let context = self.profiles().iter().map(context_tokens).max().unwrap_or(MAX_CONTEXT_TOKENS);
        let context = context.min(self.setup().model.context_tokens as usize);
        let mut command = self.command(&format!("{FLAGS} --ctx-size {context} {}", preset.flags(self.threads())));
        command.envs(VARIABLES);
        if let Some(dir) = self.cache_dir(PREFIXES) {
            command.arg("--slot-save-path").arg(dir);
        }
        command
    }

    pub(crate) fn command(&self, flags: &str) -> Command {
        server::command(&self.setup().runtime.server, &self.setup().model.path, flags)
    }

    pub(super) fn schema(&self, profile: &Profile) -> Result<Option<Arc<Schema>>, Failure> {
        let mut schemas = self.0.schemas.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = schemas.get(&profile.schema) {
            return Ok(known.clone());
        }
        let schema = match Schema::parse(&profile.schema) {
            Ok(schema) => Some(Arc::new(schema)),
            Err(SchemaError::NoPolicy) => None,
            Err(error) => return Err(Code::JobSpecInvalid.because(format!("{}: {error}", profile.name()))),
        };
        schemas.insert(profile.schema.clone(), schema.clone());
        Ok(schema)
    }

    /// Stands for all that decides the engine's arithmetic but its flags: CPU, threads, runtime and model.
    pub(super) fn machine(&self) -> Hash {
        static CPU: OnceLock<String> = OnceLock::new();
        let cpu = CPU.get_or_init(|| {
            let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
            let first = info.lines().take_while(|line| !line.is_empty());
            first.filter(|line| ["model name", "flags", "Features"].iter().any(|key| line.starts_with(key))).collect()
        });
        let Setup { runtime, model, .. } = self.setup();
        let parts = format!("{cpu} {} {} {}", self.threads(), runtime.spec.commit, model.spec.artifact_sha256);
        Hash(blake3_of(&[parts.as_bytes()]))
    }

    pub(super) fn prefixes(&self, preset: Preset) -> Prefixes {
        let flags = format!("{FLAGS} {}", preset.flags(self.threads()));
        Prefixes { dir: self.cache_dir(PREFIXES), settings: Hash(blake3_of(&[&self.machine().0, flags.as_bytes()])) }
    }

    /// A folder in the cache, if it can be had.
    pub(super) fn cache_dir(&self, name: &str) -> Option<PathBuf> {
        let dir = std::path::absolute(self.0.cache.as_ref()?.join(name)).ok()?;
        (dir.is_dir() || files::private_dir(&dir).is_ok()).then_some(dir)
    }
}
