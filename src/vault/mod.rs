//! Private payload files.
