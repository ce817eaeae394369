//! Where the official build of llama.cpp is, and its digests.

use super::{Remote, Size};

const MAX_ARCHIVE_BYTES: u64 = 1 << 30;

/// The archive of the release that Mbongo's job specs pin.
#[derive(Debug, Clone)]
pub struct Release {
    pub archive: Remote,
    pub server_sha256: String,
}

impl Release {
    pub(super) fn pinned(github_url: &str) -> Option<Self> {
        cfg!(target_arch = "x86_64").then(|| Self {
            archive: Remote {
                url: format!(
                    "{github_url}/ggml-org/llama.cpp/releases/download/b11669/llama-b11669-bin-ubuntu-x64.tar.gz"
                ),
                sha256: "cf07c1c112d709bd67e522017471de57ed0ec8bea031d732c5422351c07f65ac".into(),
                size: Size::AtMost(MAX_ARCHIVE_BYTES),
            },
            server_sha256: "3f2b53013c2eb596c8aca87e4740240a41f95bcebf72e61084d6d5ba0db761cc".into(),
        })
    }
}
