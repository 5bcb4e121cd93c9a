//! Judging a change.
