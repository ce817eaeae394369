//! Scoring and linting profiles.
