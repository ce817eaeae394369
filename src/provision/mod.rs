//! Runtimes and models.
