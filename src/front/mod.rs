//! The HTTP front that clients call.
