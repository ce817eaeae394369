//! Submitting tasks and verifying their results.
