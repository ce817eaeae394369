//! The settings by which every part of a set-up is found or fetched.

use std::{ffi::OsString, path::PathBuf};

use super::{Patience, Release};
use crate::contract::{ModelSpec, RuntimeSpec};

/// A cache, and the places from which it is filled.
#[derive(Debug, Clone)]
pub struct Provisioner {
    pub cache: PathBuf,
    pub hub_url: String,
    /// The official build, where there is one for this platform.
    pub release: Option<Release>,
    pub pinned_model: ModelSpec,
    /// Where Mbongo's profile assets are.
    pub assets_url: String,
    /// Where `llama-server` and conda are looked for, in the form of `PATH`.
    pub search_path: OsString,
    pub patience: Patience,
    /// The runtime that a data folder is pinned to. It is preferred to any other that is at hand.
    pub pinned_runtime: Option<RuntimeSpec>,
    /// Hash what is cached before returning it, replace what is damaged, and try the official release again.
    pub repair: bool,
}
