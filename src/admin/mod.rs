//! The operator's API, dashboard and metrics.
