//! The `llama-server` process and everything that is said to it.

mod seam;

pub use seam::*;
