//! The flags that name a node and its chain.
