//! Talks to a Kubernetes API server.
//!
//! This crate is internal to the `netfit` binary and has no stable API.
