//! Exit statuses.

/// An error that ends the program with a status of its own, rather than 1.
#[derive(Debug, thiserror::Error)]
#[error("{error:#}")]
pub(super) struct Exit {
    pub(super) status: u8,
    pub(super) error: anyhow::Error,
}
