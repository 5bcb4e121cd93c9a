//! Talks to a Kubernetes API server.
//!
//! This crate is internal to the `netfit` binary and has no stable API.

mod connect;
mod error;
pub mod survey;

pub use connect::{Connection, Target};
pub use error::Error;
