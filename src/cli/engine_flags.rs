//! The flags that choose profiles, a model and a runtime.
