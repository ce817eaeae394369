//! The attempt journal.
