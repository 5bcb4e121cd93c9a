//! The ARM client and the sync loop.
//!
//! This crate is internal to the `netfit` binary and has no stable API.
