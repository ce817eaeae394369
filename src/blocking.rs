//! Work that would hold up an async thread.

/// Runs `work` off the async threads. Its panic is the caller's.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Work is cancelled only at shutdown, which drops this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
