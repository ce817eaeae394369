//! The supervised actors.
