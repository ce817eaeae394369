//! The embedded single-node chain.
