//! Mbongo's vectors and profiles, which are read where they lie.

use std::{env, path::PathBuf};

pub fn upstream(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("MBONGO_UPSTREAM").unwrap_or("../shared/upstream".into())).join(path)
}
